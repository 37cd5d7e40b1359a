// A loop's variable may be declared in the region, apart from the loop.
// expect: 45 45 45
#include <stdio.h>
int main(void) {
  int first = 0, second = 0, third = 0, n = 10;
#pragma acc parallel reduction(+ : first)
  {
    int i;
#pragma acc loop gang
    for (i = 0; i < n; i++) first += i;
  }
#pragma acc kernels
  {
    long j;
    for (j = 0; j < n; j++) second += j;
  }
#pragma omp target teams reduction(+ : third)
  {
    int k;
#pragma omp distribute parallel for reduction(+ : third)
    for (k = 0; k < n; k++) third += k;
  }
  printf("%d %d %d\n", first, second, third);
}
