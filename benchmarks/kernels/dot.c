// The dot product of two present arrays of 256 MB: memory bandwidth and a floating-point reduction.
// spellings: plain simd split openacc
#include "bench.h"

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
#else
#pragma acc parallel loop present(a[:n], b[:n]) reduction(+ : sum)
#endif
  for (long i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

int main(void) {
  long n = opaque(1 << 25), exact = 0;
  double *a = doubles(n), *b = doubles(n), best = INFINITY, sum = 0;
  // Small whole numbers, so that every order of addition gives the same sum.
  for (long i = 0; i < n; i++) a[i] = i % 5, b[i] = i % 7, exact += i % 5 * (i % 7);
#if SPELLING == OPENACC
#pragma acc data copyin(a[:n], b[:n])
#else
#pragma omp target data map(to : a[:n], b[:n])
#endif
  TIME(best, 20, sum = dot(a, b, n));
  return finish(best, sum == exact);
}
