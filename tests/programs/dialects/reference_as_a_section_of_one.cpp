// expect: 1 3 6 10 | 4
#include <cstdio>
#define ONE 1
struct Grid {
  int size;
  int *cells;
};

static void accumulate(const Grid &grid, int &count) {
#pragma acc parallel loop gang present(grid[:1], grid.cells[:grid.size]) copy(count[0:ONE])
  for (int once = 0; once < 1; once++) {
#pragma acc loop seq independent
    for (int i = 1; i < grid.size; i++) grid.cells[i] += grid.cells[i - 1];
#pragma acc loop independent seq
    for (int i = 0; i < grid.size; i++) count++;
  }
}

int main() {
  int cells[4] = {1, 2, 3, 4}, count = 0, *counter = &count;
  Grid whole{4, cells}, &grid = whole;
#pragma acc data copyin(grid[:1]) copy(grid.cells[:4], counter[:1])
  accumulate(grid, count);
  printf("%d %d %d %d | %d\n", cells[0], cells[1], cells[2], cells[3], count);
}
