// The elements that a loop reaches through a pointer are copied with no clause, also when its bound is a global.
// expect: 9
#include <stdio.h>
#include <stdlib.h>
int count = 10;
int main(void) {
  int *cells = calloc(10, sizeof *cells);
#pragma acc kernels
  for (int i = 0; i < count; i++) cells[i] = i;
  printf("%d\n", cells[9]);
}
