// Schedules give each iteration to the thread and team that they name, and every nest covers each point once.
// expect: static    0001112233
// expect: static 2  0011223300
// expect: runtime 3 0001112223
// expect: teams 2   0011220011
// expect: teams     0000011111
// expect: both      0101232345
// expect: once each: 1 1 1
// expect: far 6000000000 -3
#include <omp.h>
#include <stdio.h>

static void show(const char *name, const int *owner) {
  printf("%-9s ", name);
  for (int i = 0; i < 10; i++)
    printf("%d", owner[i]);
  printf("\n");
}

static int all_once(int *hits, int count) {
  int once = 1;
  for (int i = 0; i < count; i++)
    once &= hits[i] == 1, hits[i] = 0;
  return once;
}

int main(int argc, char **argv) {
  int owner[10];
#pragma omp target parallel for num_threads(4) schedule(static)
  for (int i = 0; i < 10; i++)
    owner[i] = omp_get_thread_num();
  show("static", owner);
#pragma omp target parallel for num_threads(4) schedule(static, 2)
  for (int i = 0; i < 10; i++)
    owner[i] = omp_get_thread_num();
  show("static 2", owner);
#pragma omp target
  {
    omp_set_schedule(omp_sched_static, 3);
#pragma omp parallel for num_threads(4) schedule(runtime)
    for (int i = 0; i < 10; i++)
      owner[i] = omp_get_thread_num();
  }
  show("runtime 3", owner);
#pragma omp target teams distribute num_teams(3) dist_schedule(static, 2)
  for (int i = 0; i < 10; i++)
    owner[i] = omp_get_team_num();
  show("teams 2", owner);
#pragma omp target teams distribute num_teams(2) dist_schedule(static)
  for (int i = 0; i < 10; i++)
    owner[i] = omp_get_team_num();
  show("teams", owner);
#pragma omp target teams distribute parallel for num_teams(3) num_threads(2) dist_schedule(static, 4) schedule(static, 1)
  for (int i = 0; i < 10; i++)
    owner[i] = 2 * omp_get_team_num() + omp_get_thread_num();
  show("both", owner);

  int hits[3 * 7 * 53] = {0}, rows = 6 + argc;
#pragma omp target teams distribute parallel for collapse(3)
  for (int i = 2; i >= 0; i--)
    for (unsigned char j = 0; j < rows; j++)
      for (long k = -53; k < 53; k += 2)
        hits[(i * rows + j) * 53 + (k + 53) / 2]++;
  int collapsed = all_once(hits, 3 * 7 * 53);
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(5) schedule(guided, 3)
  for (int i = 0; i < 1000; i++)
    hits[i]++;
  int guided = all_once(hits, 1000);
#pragma omp target teams distribute simd
  for (int i = 0; i < 1000; i++)
    hits[i]++;
  printf("once each: %d %d %d\n", collapsed, guided, all_once(hits, 1000));

  long far = 0, low = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : far) reduction(min : low)
  for (long i = 0; i <= 6000000000; i += 2000000000)
    for (signed char j = 0; j > -4; j--)
      far = i > far ? i : far, low = j < low ? j : low;
  printf("far %ld %ld\n", far, low);
}
