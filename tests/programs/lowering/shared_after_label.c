// After a label, Clang does not mark where a variable's life begins. It is shared all the same.
// expect: 3
#include <stdio.h>

int main(void) {
again:;
  int arrived;
#pragma omp parallel num_threads(3)
  {
#pragma omp single
    arrived = 0;
#pragma omp atomic
    arrived++;
#pragma omp barrier
#pragma omp single
    printf("%d\n", arrived);
  }
}
