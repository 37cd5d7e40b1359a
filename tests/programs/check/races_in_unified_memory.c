// With unified shared memory nothing is mapped, but kernels can still race on the host's objects.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// run-fails
// says: faults at 5 lines
// says: `bins[0]`, and another iteration
// says: `sum`, and another iteration
// says: the host reads `bins[1]` while an unfinished `nowait` operation may be writing it
// says: may be reading it
#include <stdio.h>
#include <stdlib.h>

#include "either.h"
#pragma omp requires unified_shared_memory

int chain[8];

int main(void) {
  int *bins = calloc(2, sizeof *bins), sum = 0;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 8; i++) {
    FIX(_Pragma("omp atomic"))
    bins[i / 8] += i; // <- reported
  }
#pragma omp target teams loop map(sum) FIX(reduction(+ : sum))
  for (int i = 0; i < 8; i++) sum += bins[0]; // <- reported
#pragma omp target parallel for
  for (int i = 1; i < 8; i++) chain[i] = chain[EITHER(i - 1, 0)] + i; // <- reported
#pragma omp target nowait
  bins[1] = chain[1];
  chain[2] = bins[0] + chain[1];
  FIX(_Pragma("omp taskwait"))
  sum += bins[1]; // <- reported
  chain[1] = 0;   // <- reported
#pragma omp taskwait
  FIX(printf("%d %d\n", sum, chain[7]);)
  free(bins);
}
