// One host thread makes 20,000 tasks of a hundred multiplications each. The time is for one task.
#include "bench.h"

static unsigned scramble(unsigned state) {
  for (int step = 0; step < 100; step++) state = state * 1664525 ^ state >> 13;
  return state;
}

int main(void) {
  int n = sized(20000, 20000), right = 1;
  unsigned *sums = (unsigned *)calloc(n, sizeof(unsigned));
  while (timing()) {
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < n; i++) {
#pragma omp task firstprivate(i)
      sums[i] += scramble(i);
    }
  }
  for (int i = 0; i < n; i++) right &= sums[i] == (unsigned)(scramble(i) * repeats);
  return finish(n, right);
}
