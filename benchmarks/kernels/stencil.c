// A five-point average over a present 8192 x 8192 grid of floats: a collapsed nest, and reuse of neighbours.
// spellings: plain openacc
#include "bench.h"

static void average(float *to, const float *from, int n) {
#if SPELLING == PLAIN
#pragma omp target teams distribute parallel for collapse(2)
#else
#pragma acc parallel loop collapse(2) present(to[:n * n], from[:n * n])
#endif
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      to[at] = 0.5f * from[at] + 0.125f * (from[at - n] + from[at - 1] + from[at + 1] + from[at + n]);
    }
}

int main(void) {
  int n = opaque(8192);
  float *from = (float *)doubles(n * n / 2), *to = (float *)doubles(n * n / 2);
  double best = INFINITY;
  for (int at = 0; at < n * n; at++) from[at] = at % 7;
#if SPELLING == OPENACC
#pragma acc data copyout(to[:n * n]) copyin(from[:n * n])
#else
#pragma omp target data map(from : to[:n * n]) map(to : from[:n * n])
#endif
  TIME(best, 20, average(to, from, n));
  int right = 1;
  for (int i = 1; i < n - 1; i++)
    for (int at = i * n + 1; at < i * n + n - 1; at++)
      right &= 8 * to[at] == 4 * (at % 7) + (at - n) % 7 + (at - 1) % 7 + (at + 1) % 7 + (at + n) % 7;
  return finish(best, right);
}
