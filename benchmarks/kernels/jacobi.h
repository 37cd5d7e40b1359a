/* The data and the check of the Jacobi benchmarks. Whole numbers keep the arithmetic exact. */
#pragma once
#include "bench.h"

static inline float height(int at) { return at % 7 + (at == 12345 ? 100 : 0); }

static inline int is_relaxed(const float *to, int n, float change) {
  int right = 1;
  float most = 0;
  for (int i = 1; i < n - 1; i++)
    for (int at = i * n + 1; at < i * n + n - 1; at++) {
      right &= 4 * to[at] == height(at - n) + height(at - 1) + height(at + 1) + height(at + n);
      most = fmaxf(most, fabsf(to[at] - height(at)));
    }
  return right && change == most;
}
