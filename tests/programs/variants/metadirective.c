// A metadirective is resolved for each copy of the code and, with a dynamic condition, each time it is met.
// not-on host: it tells the device from the host
// expect: teams 3 sum 4950, on the host 2
// expect: routine 2 3
// expect: dynamic 1 3, offloaded 1 0
// expect: block 2, inner 2, standalone 1, left early 4
// silent
#include <omp.h>
#include <stdio.h>

static int team_size(void) {
  int threads = 0;
#pragma omp metadirective when(construct = {target} : parallel num_threads(3)) otherwise(parallel num_threads(2))
#pragma omp atomic write
  threads = omp_get_num_threads();
  return threads;
}

static int spread(int offload, int *teams, int *threads) {
  int sum = 0;
#pragma omp target if (offload) map(tofrom : sum, teams[:1], threads[:1])
#pragma omp metadirective \
    when(device = {kind(nohost)} : teams distribute parallel for num_teams(3) reduction(+ : sum)) \
    default(parallel for num_threads(2) reduction(+ : sum))
  for (int i = 0; i < 100; i++) {
    sum += i;
    if (i == 0) *teams = omp_get_num_teams(), *threads = omp_get_num_threads();
  }
  return sum;
}

int main(void) {
  int teams, threads, unused, sum = spread(1, &teams, &unused), away;
  spread(0, &unused, &threads);
  printf("teams %d sum %d, on the host %d\n", teams, sum, threads);

#pragma omp target map(from : away)
  away = team_size();
  printf("routine %d %d\n", team_size(), away);

  int sizes[2], offloaded[2], device = omp_get_default_device();
  for (int big = 0; big < 2; big++) {
#pragma omp metadirective when(user = {condition(big)} : parallel num_threads(3)) when(user = {condition(0)} : error)
#pragma omp masked
    sizes[big] = omp_get_num_threads();

    int is_away = -1;
#pragma omp metadirective when(target_device = {device_num(device), kind(nohost)} : target map(from : is_away))
    is_away = !omp_is_initial_device();
    offloaded[big] = is_away;
    device = omp_get_initial_device();
  }
  printf("dynamic %d %d, offloaded %d %d\n", sizes[0], sizes[1], offloaded[0], offloaded[1]);

  int entered = 0, inner = 0, ran = 0, i;
#pragma omp begin metadirective when(implementation = {vendor(ferry)} : parallel num_threads(2))
#pragma omp atomic
  entered++;
#pragma omp metadirective when(construct = {parallel} : critical) otherwise(error)
  inner++;
#pragma omp end metadirective

#pragma omp metadirective when(user = {condition(entered)} : taskwait) otherwise(parallel num_threads(2))
  ran++;

  for (i = 0;; i++) {
#pragma omp metadirective when(device = {kind(fpga)} : parallel) otherwise(nothing)
    if (i == 4) break;
  }
  printf("block %d, inner %d, standalone %d, left early %d\n", entered, inner, ran, i);
}
