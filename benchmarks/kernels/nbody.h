/* The data and the check of the n-body benchmarks. */
#pragma once
#include "bench.h"

/* Axis 3 is the mass. */
static inline float coordinate(int body, int axis) { return (body * (37 + 14 * axis) + axis) % 1009 / 100.0f; }

/* Whether `pull` is the pull on a body along an axis. */
static inline int is_pull(float pull, int body, int axis, int n) {
  double exact = 0, magnitude = 0;
  for (int other = 0; other < n; other++) {
    double distances[3], square = 0.01;
    for (int k = 0; k < 3; k++) distances[k] = coordinate(other, k) - coordinate(body, k), square += pow(distances[k], 2);
    double term = distances[axis] * coordinate(other, 3) / (square * sqrt(square));
    exact += term, magnitude += fabs(term);
  }
  return fabs(pull - exact) <= 1e-4 * magnitude;
}
