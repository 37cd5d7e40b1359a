// A program that needs what no GPU has still builds, and says where it runs.
// flags: --offload-arch=simt
// says: this program will not use one
// says: running on the host
// expect: 1
#include <omp.h>
#include <stdio.h>
#pragma omp requires reverse_offload

int main(void) {
  int on_host = 0;
#pragma omp target map(on_host)
#pragma omp target device(ancestor : 1) map(on_host)
  on_host = omp_is_initial_device();
  printf("%d\n", on_host);
}
