// A limit meant for a GPU does not let a team start more threads than a GPU's would have.
// expect: 1 1
#include <omp.h>
#include <stdio.h>
int main(void) {
  int of_teams = 0, of_target = 0, most = omp_get_num_procs() > 1024 ? omp_get_num_procs() : 1024;
#pragma omp target teams num_teams(1) thread_limit(100000) map(from : of_teams)
#pragma omp parallel num_threads(1)
  of_teams = omp_get_thread_limit();
#pragma omp target thread_limit(100000) map(from : of_target)
  of_target = omp_get_thread_limit();
  printf("%d %d\n", of_teams <= most, of_target <= most);
}
