/* The dot product that two benchmarks time at different sizes. */
#include "bench.h"

#if SPELLING != BY_HAND
static double dot(const double *a, const double *b, long n) {
  double sum = 0;
#if SPELLING == PLAIN
#pragma omp target teams distribute parallel for reduction(+ : sum)
#elif SPELLING == SIMD
#pragma omp target teams distribute parallel for simd reduction(+ : sum)
#elif SPELLING == SPLIT
#pragma omp target map(tofrom : sum)
#pragma omp teams reduction(+ : sum)
#pragma omp distribute parallel for reduction(+ : sum)
#elif SPELLING == LOOP
#pragma omp target teams loop reduction(+ : sum)
#else
#pragma acc parallel loop present(a[:n], b[:n]) reduction(+ : sum)
#endif
  for (long i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}
#endif

static int time_dot(long n, int runs) {
  double *a = NEW(double, n), *b = NEW(double, n), sum = 0;
  long exact = 0;
  // Small whole numbers, so that every order of addition gives the same sum.
  for (long i = 0; i < n; i++) a[i] = i % 5, b[i] = i % 7, exact += i % 5 * (i % 7);
  a = PRESENT(a, n), b = PRESENT(b, n);
  while (timing())
    for (int run = 0; run < runs; run++) sum = dot(a, b, n);
  return finish(runs, sum == exact);
}
