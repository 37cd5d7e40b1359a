// expect: -200 350 100 4950
#include <stdio.h>
int main(void) {
  double real = 0;
  long whole = 50, seen = 0, next = 0;
  unsigned one = 1, three = 3;
#pragma omp target teams distribute parallel for map(real, whole, next) reduction(+ : seen)
  for (int i = 0; i < 100; i++) {
    long before;
#pragma omp atomic
    real = real + one - three;
#pragma omp atomic update
    whole = whole - one + 2 * one + 2;
#pragma omp atomic capture
    {
      before = next;
      next = next + 2 - 1;
    }
    seen += before;
  }
  printf("%g %ld %ld %ld\n", real, whole, next, seen);
}
