// A static schedule deals out the iterations of the whole nest, also with code between its loops.
// expect: between 0 three deep 0 ranges 0 sum 276 last 3 8
// expect: teams 0
#include <omp.h>
#include <stdio.h>

static int strays(const int *threads, int count) {
  int wrong = 0;
  for (int k = 0; k < 24; k++) wrong += threads[k] != k % count;
  return wrong;
}

int main() {
  int between[24], deep[24], ranges[24], rows[3] = {0, 8, 16}, count = 0, sum = 0, i, j;
#pragma omp parallel num_threads(4)
  {
#pragma omp masked
    count = omp_get_num_threads();
#pragma omp for collapse(2) schedule(static, 1) reduction(+ : sum) lastprivate(i, j) nowait
    for (i = 0; i < 3; i++) {
      int row = 8 * i;
      for (j = 0; j < 8; j++) {
        between[row + j] = omp_get_thread_num();
        if (row + j == 0) continue;
        sum += row + j;
      }
    }
#pragma omp for collapse(3) schedule(static, 1) nowait
    for (int a = 0; a < 2; a++) {
      const int plane = 12 * a;
      for (int b = 0; b < 3; b++) {
        const int row = plane + 4 * b;
        for (int c = 0; c < 8; c += 2) deep[row + c / 2] = omp_get_thread_num();
      }
    }
#pragma omp for collapse(2) schedule(static, 1)
    for (int row : rows)
      for (int c = 0; c < 8; c++) ranges[row + c] = omp_get_thread_num();
  }
  printf("between %d three deep %d ranges %d sum %d last %d %d\n", strays(between, count), strays(deep, count),
         strays(ranges, count), sum, i, j);

#pragma omp target teams distribute collapse(2) dist_schedule(static, 1) num_teams(4) map(from : between, count)
  for (int a = 0; a < 3; a++) {
    int row = 8 * a;
    for (int b = 0; b < 8; b++) {
      between[row + b] = omp_get_team_num();
      if (row + b == 0) count = omp_get_num_teams();
    }
  }
  printf("teams %d\n", strays(between, count));
}
