// An inner loop that lists the outer loop's variable in `private` sees the outer loop's value.
// expect: 23 23
#include <stdio.h>

int main(void) {
  int a[3][4], b[3][4], j, k;
#pragma acc parallel loop copyout(a)
  for (k = 0; k < 3; k++)
#pragma acc loop private(j, k)
    for (j = 0; j < 4; j++) a[k][j] = 10 * k + j;
#pragma acc kernels copyout(b)
#pragma acc loop independent
  for (k = 0; k < 3; k++)
#pragma acc loop independent private(j, k)
    for (j = 0; j < 4; j++) b[k][j] = 10 * k + j;
  printf("%d %d\n", a[2][3], b[2][3]);
}
