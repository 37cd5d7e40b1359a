// Atomic accesses keep C's conversions for every scalar type, and evaluate each operand once.
// expect: 1 4 8 8 6 4 4 16 4 4
// expect: calls 2, seen 5 3 7, equal 0, zero became 2
#include <complex.h>
#include <stdbool.h>
#include <stdio.h>

static int calls;
static int next(void) { return calls++; }

int main(void) {
  struct { int low : 5, high : 7; } bits = {0};
  struct __attribute__((packed)) { char gap; int odd; } packed = {0};
  bool flag = false;
  long double wide = 0;
  double complex turn = 0;
  __int128 huge = 0;
  short shifted = 1;
  int truncated = 0, cells[4] = {0}, *cursor = cells;
#pragma omp parallel num_threads(4)
  {
#pragma omp atomic
    flag += 1;
#pragma omp atomic
    bits.low++;
#pragma omp atomic
    bits.high += 2;
#pragma omp atomic
    packed.odd += 2;
#pragma omp atomic
    wide += 1.5;
#pragma omp atomic
    turn += I;
#pragma omp atomic
    huge++;
#pragma omp atomic
    shifted <<= 1;
#pragma omp atomic
    truncated += 1.5;
#pragma omp atomic
    cursor++;
  }
  printf("%d %d %d %d %Lg %g %d %d %d %td\n", *(char *)&flag, bits.low, bits.high, packed.odd, wide, cimag(turn), (int)huge,
         shifted, truncated, cursor - cells);

  int x = 5, seen[3], equal;
  double zero = -0.0;
#pragma omp atomic
  cells[next()] += next();
#pragma omp atomic compare capture fail(acquire) seq_cst
  if (x == 4) { x = 1; } else { seen[0] = x; }
#pragma omp atomic compare weak
  x = x > 3 ? 3 : x;
#pragma omp atomic compare capture
  { equal = x == 9; if (equal) { x = 1; } else { seen[1] = x; } }
#pragma omp atomic capture
  seen[2] = x = 10 - x;
#pragma omp atomic compare
  if (zero == 0.0) { zero = 2; }
  printf("calls %d, seen %d %d %d, equal %d, zero became %g\n", calls, seen[0], seen[1], seen[2], equal, zero);
}
