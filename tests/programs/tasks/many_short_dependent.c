// Enough short tasks that their creator changes between deferring them and running them at once, with long ones between.
// expect: same 1
#include <stdio.h>
#include <unistd.h>

enum { CELLS = 61, TASKS = 40000 };

int main(void) {
  unsigned cells[CELLS] = {1}, serial[CELLS] = {1}, same = 1;
#pragma omp parallel masked num_threads(3)
  for (int k = 0; k < TASKS; k++) {
    int to = k * 7 % CELLS, from = k * 11 % CELLS;
    serial[to] = serial[to] * 31 + serial[from] + k;
#pragma omp task depend(inout : cells[to]) depend(in : cells[from])
    {
      if (k % 9000 == 8999) usleep(500);
      cells[to] = cells[to] * 31 + cells[from] + k;
    }
  }
  for (int i = 0; i < CELLS; i++) same &= cells[i] == serial[i];
  printf("same %d\n", same);
}
