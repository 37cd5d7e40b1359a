// A wavefront of small tasks, each of which depends on those above it and to its left. The time is for one task.
#include "bench.h"

enum { SIDE = 128 };
static unsigned cells[SIDE + 1][SIDE + 1], serial[SIDE + 1][SIDE + 1];

static unsigned blend(unsigned above, unsigned left) {
  for (int step = 0; step < 100; step++) above = above * 1664525 + left + 1 ^ above >> 13;
  return above;
}

int main(void) {
  int n = sized(SIDE, SIDE);
  while (timing()) {
#pragma omp parallel
#pragma omp single
    for (int i = 1; i <= n; i++)
      for (int j = 1; j <= n; j++) {
#pragma omp task depend(in : cells[i - 1][j], cells[i][j - 1]) depend(out : cells[i][j])
        cells[i][j] = blend(cells[i - 1][j] + repeats, cells[i][j - 1]);
      }
  }
  for (int i = 1; i <= n; i++)
    for (int j = 1; j <= n; j++) serial[i][j] = blend(serial[i - 1][j] + repeats, serial[i][j - 1]);
  return finish(n * n, cells[n][n] == serial[n][n]);
}
