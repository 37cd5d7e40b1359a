// Steady heat flow in a plate by Jacobi iteration, in OpenACC. The grids stay on the device for the whole solve, and
// only the largest change comes back at each step. Build with -Rpass=offload to see how the loops are spread.
//
// One edge is held at 100 degrees and three at 0, so by symmetry the centre settles at 25.
//
// expect: centre: 25.0 degrees
#include <math.h>
#include <stdio.h>

enum { N = 15 };
static double grid[N][N], next[N][N];

int main(void) {
  for (int j = 0; j < N; j++) grid[0][j] = 100;

  double change = INFINITY;
#pragma acc data copy(grid) create(next)
  while (change > 1e-3) {
    change = 0;
#pragma acc parallel loop collapse(2) reduction(max : change)
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++) {
        next[i][j] = (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]) / 4;
        change = fmax(change, fabs(next[i][j] - grid[i][j]));
      }

#pragma acc parallel loop collapse(2)
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++) grid[i][j] = next[i][j];
  }

  printf("centre: %.1f degrees\n", grid[N / 2][N / 2]);
}
