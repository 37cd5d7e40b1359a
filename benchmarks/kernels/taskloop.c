// A `taskloop` with one task for each of 2,000 short iterations. The time is for one task.
#include "bench.h"

int main(void) {
  int n = sized(2000, 2000), right = 1;
  unsigned *states = (unsigned *)calloc(n, sizeof(unsigned));
#pragma omp parallel
#pragma omp single
  while (timing()) {
#pragma omp taskloop grainsize(1)
    for (int i = 0; i < n; i++)
      for (int step = 0; step < 20; step++) states[i] = states[i] * 1664525 + 1 ^ states[i] >> 13;
  }
  unsigned serial = 0;
  for (long step = 0; step < 20 * repeats; step++) serial = serial * 1664525 + 1 ^ serial >> 13;
  for (int i = 0; i < n; i++) right &= states[i] == serial;
  return finish(n, right);
}
