// flags: --offload-arch=cpu
// env: OMP_TARGET_OFFLOAD=Disabled
// expect: 0 devices, 2 3
// silent
#include <omp.h>
#include <stdio.h>
int main(void) {
  int x[2] = {1, 1};
#pragma omp target map(to : x) device(5)
  x[0] = 2;
#pragma acc serial copyin(x)
  x[1] = 3;
  printf("%d devices, %d %d\n", omp_get_num_devices(), x[0], x[1]);
}
