// The emulator has no way back to the host, so only the CPU device is left, and it shares the host's memory.
// flags: --offload-arch=simt,cpu
// expect: 1 device, accessible 1
// expect: 2 3, on host 0
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#pragma omp requires unified_shared_memory, reverse_offload
int shared = 1;
#pragma omp declare target enter(shared)
int main(void) {
  int *heap = malloc(sizeof *heap), on_host;
  printf("%d device, accessible %d\n", omp_get_num_devices(), omp_target_is_accessible(heap, sizeof *heap, 0));
  shared = 2;
#pragma omp target map(from : on_host)
  *heap = shared++, on_host = omp_is_initial_device();
  printf("%d %d, on host %d\n", *heap, shared, on_host);
}
