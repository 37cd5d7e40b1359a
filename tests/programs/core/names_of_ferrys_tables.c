// The user's globals may have the names that Ferry would give to its own tables, or that the C library has.
// expect: 30 2 3 4 5 6 7 8 1.5
#include <stdio.h>
#pragma omp begin declare target
int table[4] = {1, 2, 3, 4}, program = 2, hook = 3, image = 4, template = 5, instances = 6, critical = 7, signgam = 0;
static const double fmod[2] = {5.5, 2};
int team(void) { return critical; }
int missing(void) { return signgam; }
#pragma omp end declare target
int main(void) {
  int r[8];
  double rest;
  table[2] = 30, signgam = 8;
#pragma omp target update to(table, program, hook, image, instances, critical, signgam)
#pragma omp target teams num_teams(1) map(from : r, rest)
#pragma omp parallel num_threads(2)
#pragma omp critical
  {
    r[0] = table[2], r[1] = program, r[2] = hook, r[3] = image, r[4] = template, r[5] = instances;
    r[6] = team(), r[7] = missing(), rest = fmod[table[0] - 1] - fmod[table[0]] * 2;
  }
  for (int i = 0; i < 8; i++) printf("%d ", r[i]);
  printf("%.1f\n", rest);
}
