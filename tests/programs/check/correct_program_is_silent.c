// Partial updates, a copied-back array that the kernel only half writes, and memcpy are all legal.
// flags: -fsanitize=offload --offload-arch=cpu
// expect: 5 9 1
// silent
#include <stdio.h>
#include <string.h>
int main(void) {
  int a[16] = {0}, half[16], copy[8];
#pragma omp target data map(to : a) map(from : half)
  {
    a[3] = 4;
#pragma omp target update to(a[3:1])
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 8; i++) { a[i] += 1; half[i] = 9; }
#pragma omp target update from(a[0:8])
    memcpy(copy, a, sizeof copy);
  }
  printf("%d %d %d\n", copy[3], half[7], a[0] + a[15]);
}
