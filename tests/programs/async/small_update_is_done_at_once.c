// A small update that has nothing to wait for has read the host's data when the directive returns, so a buffer that is
// reused too early, as halo buffers are, still arrives whole.
// not-on host: with one memory, the kernel would see the later write
// expect: 0 wrong
#include <stdio.h>

int main(void) {
  int halo = 0, wrong = 0;
#pragma omp target data map(alloc : halo) map(wrong)
  for (int step = 0; step < 100; step++) {
    halo = step;
#pragma omp target update to(halo) depend(inout : wrong) nowait
    halo = -1;
#pragma omp target map(halo, wrong) depend(inout : wrong) nowait
    wrong += halo != step;
#pragma omp taskwait
  }
  printf("%d wrong\n", wrong);
}
