// A Fibonacci number by two tasks and a `taskwait` in each call, with no cut-off. The time is for one task.
#include "bench.h"

static long fibonacci(int n) {
  long a, b;
  if (n < 2) return n;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

int main(void) {
  int n = sized(22, 22), right = 1;
  while (timing()) {
#pragma omp parallel
#pragma omp single
    right &= fibonacci(n) == 17711;
  }
  return finish(2 * 28657 - 2, right);
}
