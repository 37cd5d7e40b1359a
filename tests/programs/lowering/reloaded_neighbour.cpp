// A stencil that loads after it stores is vectorised, and stays exact where its stores change what it loads next.
// only-on cpu: this is how the CPU device vectorises
// flags: -ffp-contract=off -Rpass=offload
// says: it is vectorised with
// expect: 1 1
#include <stdio.h>
#include <string.h>

struct View {
  float *data;
  size_t n;
  float &operator()(size_t i, size_t j) const { return data[i * n + j]; }
};

#define RELAX                                                                                                          \
  for (size_t i = 1; i < n - 1; i++)                                                                                   \
    for (size_t j = 0; j < n - 2; j++) {                                                                               \
      View u{from, n}, v{to, n};                                                                                       \
      float mean = (u(i, j + 2) + u(i, j) + u(i - 1, j + 1) + u(i + 1, j + 1)) / 4;                                    \
      v(i, j + 1) = mean;                                                                                              \
      most = __builtin_fmaxf(most, mean - u(i, j + 1));                                                                \
    }

static float in_order(float *to, float *from, size_t n) {
  float most = 0;
  RELAX
  return most;
}

static float offloaded(float *to, float *from, size_t n) {
  float most = 0;
#pragma omp target parallel for collapse(2) reduction(max : most) if (parallel : to != from)
  RELAX
  return most;
}

static bool is_exact(size_t apart) {
  enum { N = 99 };
  static float data[2 * N * N], exact[2 * N * N];
  volatile size_t n = N;
  for (int at = 0; at < 2 * N * N; at++) data[at] = exact[at] = at % 17;
  float most;
#pragma omp target data map(data)
  most = offloaded(data + apart * N * N, data, n);
  return most == in_order(exact + apart * N * N, exact, n) && !memcmp(data, exact, sizeof data);
}

int main() { printf("%d %d\n", is_exact(1), is_exact(0)); }
