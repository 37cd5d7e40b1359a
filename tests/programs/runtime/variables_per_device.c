// A kernel starts from its device's own settings, whatever region launched it.
// only-on cpu: these are the CPU device's defaults
// env: FERRY_CPU_DEVICES=2
// env: OMP_NUM_THREADS=3
// env: OMP_NUM_THREADS_DEV_1=6
// env: OMP_NUM_TEAMS_DEV_1=2
// expect: device 0: level 0, threads 3, 3 teams of 1
// expect: device 1: level 0, threads 6, 2 teams of 3
#include <omp.h>
#include <stdio.h>
int main(void) {
  omp_set_num_threads(2);
#pragma omp parallel masked
  for (int device = 0; device < 2; device++) {
#pragma omp target device(device)
    printf("device %d: level %d, threads %d", omp_get_device_num(), omp_get_level(), omp_get_max_threads());
#pragma omp target teams device(device)
    if (omp_get_team_num() == 0) {
#pragma omp parallel masked
      printf(", %d teams of %d\n", omp_get_num_teams(), omp_get_num_threads());
    }
  }
}
