// Prints "20 30 16". Each number is another if its code ran on the host.
#include <stdio.h>

#include "scale.h"

int main(void) {
  factor = 3;
  int before = total(4), squares[4] = {0};
#pragma omp target update to(factor)
  factor = 100;
#pragma acc enter data create(squares)
#pragma acc parallel loop present(squares)
  for (int i = 0; i < 4; i++) squares[i] = (i + 1) * (i + 1);
#pragma acc update self(squares[3 : 1])
  printf("%d %d %d\n", before, total(4), squares[2] + squares[3]);
}
