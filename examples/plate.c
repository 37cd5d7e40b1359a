// Heat spreading through a plate, with two mistakes and much waste. docs/guide.md finds and mends them.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 32;
  double *grid = calloc(n * n, sizeof *grid), *next = calloc(n * n, sizeof *next);
  for (int i = 0; i < n * n; i++) grid[i] = i % 7 + (i < n ? 100 : 0);

  for (int step = 1; step <= 40; step++) {
    double change = 0;
#pragma omp target teams loop collapse(2) map(to: grid[:n*n]) map(next[:n*n])
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        int at = i * n + j;
        next[at] = (grid[at - n] + grid[at - 1] + grid[at + 1] + grid[at + n]) / 4;
      }
#pragma omp target teams loop collapse(2) map(to: next[:n*n]) map(from: grid[:n*n]) map(change)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        change = fmax(change, fabs(next[i * n + j] - grid[i * n + j]));
        grid[i * n + j] = next[i * n + j];
      }
    if (step % 20 == 0) {
      printf("step %d: change %.3f, probe %.3f\n", step, change, grid[n + n / 2]);
    }
  }
  free(grid);
  free(next);
}

// flags: -fsanitize=offload --offload-arch=cpu
// run-fails
// says: nothing has initialised
