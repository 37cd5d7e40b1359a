// Whatever `kernels` makes parallel, it computes what the same code does in order.
// expect: apart same
// expect: overlapping same
// expect: narrow rows same
// expect: 1 2 3 4
// silent
#include <math.h>
#include <stdio.h>
#include <string.h>
enum { N = 24, CELLS = 3 * N * N };

#define WORK                                                                                                           \
  {                                                                                                                    \
    int i, j;                                                                                                          \
    const int last = n - 1;                                                                                            \
    double t;                                                                                                          \
    for (i = 0; i < n; i++)                                                                                            \
      for (j = 0; j < n; j++) a[i * pitch + j] = b[i * pitch + j] + i;                                                 \
    scale = a[last] + 1;                                                                                               \
    for (i = 1; i < n; i++) a[i] += a[i - 1];                                                                          \
    for (i = last; i >= 0; i--) {                                                                                      \
      t = a[i] * scale;                                                                                                \
      sum += t;                                                                                                        \
      top = fmax(top, t);                                                                                              \
      if (t < low) low = t;                                                                                            \
    }                                                                                                                  \
    for (i = 1; i < n; i++)                                                                                            \
      for (j = 0; j < n; j++) b[i * n + j] += b[(i - 1) * n + j];                                                      \
    double first = b[n];                                                                                               \
    for (i = 0; i < n; i++) b[2 * i] = b[2 * i + 1] + first;                                                           \
    for (i = 0; i < n; i++) kept = b[i];                                                                               \
    for (i = 0; i < n; i++) a[(int)b[i] % 4] += 1;                                                                     \
  }
#define RESULT (sum + 3 * top + 5 * low + 7 * kept + scale)

static double in_order(double *a, double *b, int n, int pitch) {
  double sum = 1, top = 0, low = 1e9, kept = 0, scale;
  WORK return RESULT;
}

static double offloaded(double *a, double *b, int n, int pitch) {
  double sum = 1, top = 0, low = 1e9, kept = 0, scale;
#pragma acc kernels
  WORK return RESULT;
}

static void compare(const char *name, int distance, int pitch) {
  static double want[CELLS], got[CELLS];
  for (int i = 0; i < CELLS; i++) want[i] = got[i] = i % 7;
  double expected = in_order(want + distance, want, N, pitch), result;
#pragma acc data copy(got)
  result = offloaded(got + distance, got, N, pitch);
  printf("%s %s\n", name, result == expected && !memcmp(want, got, sizeof got) ? "same" : "differs");
}

// No clause says how long these are.
static void add(int n, const float *restrict x, float *restrict y) {
#pragma acc kernels
  for (int i = 0; i < n; i++) {
    float step = 0;
    if (x[i] >= 0) step = 1;
    y[i] += step * x[i + 1];
  }
}

int main(void) {
  compare("apart", N * N + 8, N);
  compare("overlapping", 1, N);
  compare("narrow rows", N * N + 8, 3);
  float x[5] = {0, 1, 2, 3, 4}, y[4] = {0};
  add(4, x, y);
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
}
