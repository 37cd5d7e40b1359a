// flags: -fsanitize=offload --offload-arch=cpu
// run-fails
// says: grid
#include <stdlib.h>
int main(void) {
  int n = 16;
  float *grid = calloc(n * n, sizeof *grid);
#pragma omp target teams distribute parallel for map(tofrom : grid[0:n]) // <- reported
  for (int i = 0; i < n * n; i++)
    grid[i] += 1; // <- reported
}
