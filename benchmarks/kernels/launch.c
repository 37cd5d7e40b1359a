// One tiny kernel on three present arrays, launched and awaited: the cost of a launch.
// spellings: plain openacc
#include "bench.h"

enum { LAUNCHES = 1000, REPEATS = 10 };

static void add(double *a, const double *b, const double *c, int n) {
#if SPELLING == PLAIN
#pragma omp target teams distribute parallel for map(a[:n]) map(to : b[:n], c[:n])
#else
#pragma acc parallel loop present(a[:n], b[:n], c[:n])
#endif
  for (int i = 0; i < n; i++) a[i] += b[i] * c[i];
}

int main(void) {
  int n = opaque(32);
  double *a = doubles(n), *b = doubles(n), *c = doubles(n), best = INFINITY;
  for (int i = 0; i < n; i++) a[i] = 0, b[i] = i, c[i] = 2;
#if SPELLING == OPENACC
#pragma acc data copy(a[:n]) copyin(b[:n], c[:n])
#else
#pragma omp target data map(a[:n]) map(to : b[:n], c[:n])
#endif
  TIME(best, REPEATS, for (int launch = 0; launch < LAUNCHES; launch++) add(a, b, c, n));
  int right = 1;
  for (int i = 0; i < n; i++) right &= a[i] == 2 * i * LAUNCHES * REPEATS;
  return finish(best / LAUNCHES, right);
}
