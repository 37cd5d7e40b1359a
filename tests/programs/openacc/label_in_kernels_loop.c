// A loop in `kernels` that is written twice, under a test for overlap, may hold a label.
// expect: 3
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  int *a = calloc(8, sizeof *a), *b = calloc(8, sizeof *b);
#pragma acc kernels copy(a[0:8]) copyin(b[0:8])
  for (int i = 0; i < 8; i++) {
    if (i == 2) goto past;
    a[i] = b[i] + i;
  past:;
  }
  printf("%d\n", a[3]);
}
