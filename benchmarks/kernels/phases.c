// A host region of two short loops with a barrier between them. The time is for one region, and is a mean over many,
// so that it shows what waiting costs when there are more threads or processes than cores.
#include "bench.h"

enum { LENGTH = 4096, REGIONS = 200 };
static double field[LENGTH], next[LENGTH];

int main(void) {
  int n = sized(LENGTH, LENGTH), right = 1;
  while (timing())
    for (int region = 0; region < REGIONS; region++) {
#pragma omp parallel
      {
#pragma omp for
        for (int i = 0; i < n; i++) next[i] = field[i] + 1;
#pragma omp for nowait
        for (int i = 0; i < n; i++) field[i] = next[i];
      }
    }
  for (int i = 0; i < n; i++) right &= field[i] == repeats * REGIONS;
  best_seconds = (now() - first_start) / repeats;
  return finish(REGIONS, right);
}
