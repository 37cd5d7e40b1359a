// A number that names no device falls back to the host, and says so; `omp_invalid_device` is an error.
// flags: --offload-arch=cpu
// run-fails
// expect: on host 1
// says: no device 7
// says: omp_invalid_device
#include <omp.h>
#include <stdio.h>
int main(void) {
  int on_host = 0;
#pragma omp target device(7) map(from : on_host) // <- reported
  on_host = omp_is_initial_device();
  printf("on host %d\n", on_host);
  omp_set_default_device(omp_invalid_device);
#pragma omp target update to(on_host) // <- reported
}
