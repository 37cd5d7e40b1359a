// `jacobi.c` with standard containers, a lambda, `size_t` and `std::max`.
#include <algorithm>
#include <cmath>
#include <vector>

#include "jacobi.h"

static float relax(std::vector<float> &next, const std::vector<float> &last, size_t n) {
  float *to = next.data(), change = 0;
  const float *from = last.data();
#pragma omp target teams distribute parallel for collapse(2) reduction(max : change)
  for (size_t i = 1; i < n - 1; ++i)
    for (size_t j = 1; j < n - 1; ++j) {
      auto old = [&](size_t row, size_t column) { return from[row * n + column]; };
      float mean = 0.25f * (old(i - 1, j) + old(i, j - 1) + old(i, j + 1) + old(i + 1, j));
      to[i * n + j] = mean;
      change = std::max(change, std::abs(mean - old(i, j)));
    }
  return change;
}

int main() {
  size_t n = sized(1024, 8192);
  std::vector<float> from(n * n), to(n * n);
  for (size_t at = 0; at < n * n; at++) from[at] = height(at);
  float *result = PRESENT(to.data(), n * n), change = 0;
  (void)PRESENT(from.data(), n * n);
  while (timing()) change = relax(to, from, n);
  FETCH(to.data(), result, n * n);
  RELEASE(to.data(), n * n), RELEASE(from.data(), n * n);
  return finish(1, is_relaxed(to.data(), n, change));
}
