// a = b + scale * c on three present arrays of 256 MB: memory bandwidth.
// spellings: plain simd split openacc
#include "bench.h"

static void triad(double *a, const double *b, const double *c, double scale, long n) {
#if SPELLING == PLAIN
#pragma omp target teams distribute parallel for
#elif SPELLING == SIMD
#pragma omp target teams distribute parallel for simd
#elif SPELLING == SPLIT
#pragma omp target
#pragma omp teams
#pragma omp distribute parallel for
#else
#pragma acc parallel loop present(a[:n], b[:n], c[:n])
#endif
  for (long i = 0; i < n; i++) a[i] = b[i] + scale * c[i];
}

int main(void) {
  long n = opaque(1 << 25);
  double *a = doubles(n), *b = doubles(n), *c = doubles(n), best = INFINITY;
  for (long i = 0; i < n; i++) b[i] = i % 5, c[i] = i % 7;
#if SPELLING == OPENACC
#pragma acc data copyout(a[:n]) copyin(b[:n], c[:n])
#else
#pragma omp target data map(from : a[:n]) map(to : b[:n], c[:n])
#endif
  TIME(best, 20, triad(a, b, c, 3, n));
  int right = 1;
  for (long i = 0; i < n; i++) right &= a[i] == i % 5 + 3 * (i % 7);
  return finish(best, right);
}
