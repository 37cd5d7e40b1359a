// Each transformation of the CPU device's loops gives the serial result, at the edges of where it applies.
// only-on cpu: these are the CPU device's transformations
// env: OMP_NUM_THREADS=3
// flags: -ffp-contract=off
// expect: 0 mismatches
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define KERNEL(...) PRAGMA(omp target teams distribute parallel for __VA_ARGS__)
#define CHECK(...) (void)((__VA_ARGS__) || (mismatches++ < 9 && printf("line %d\n", __LINE__)))
static int mismatches;

// Hides a value, and so also which pointers are equal.
#define OPAQUE(value) ({ __typeof__(value) volatile hidden = value; hidden; })

static void division_by_multiplying(void) {
  enum { N = 300 };
  int edges[] = {1, 2, 3, 7, 64, 641, 65537, 1 << 30, INT_MAX - 1, INT_MAX, -1, -2, -7, -65536, INT_MIN + 1, INT_MIN};
  int a[N], quotients[N], rests[N];
  unsigned both[N];
  for (int e = 0; e < 16; e++) {
    int d = OPAQUE(edges[e]), none = OPAQUE(0);
    for (int i = 0; i < N; i++) a[i] = i < 48 ? edges[i / 3] - 1u + i % 3 : i < 99 ? (i / 3 - 24u) * d + i % 3 - 1 : i * 2654435761u;
    for (int i = 0; i < N; i++) a[i] += d == -1 && a[i] == INT_MIN;
    KERNEL()
    for (int i = 0; i < N; i++) {
      quotients[i] = a[i] / d, rests[i] = none ? a[i] % none : a[i] % d;
      both[i] = (unsigned)a[i] / d * 31 + (unsigned)a[i] % d;
    }
    for (int i = 0; i < N; i++)
      CHECK(quotients[i] == a[i] / d && rests[i] == a[i] % d && both[i] == (unsigned)a[i] / d * 31 + (unsigned)a[i] % d);
  }
}

static void narrow_indices(void) {
  long starts[] = {0, -3000, (1L << 31) - 3000, (1L << 32) - 9000, (1L << 32) - 3000, 1L << 40};
  for (int s = 0; s < 6; s++) {
    long first = OPAQUE(starts[s]), sum = 0;
    KERNEL(reduction(+ : sum))
    for (long i = first; i < first + 9000; i += 3) sum += i % 11 + i / 7;
    for (long i = first; i < first + 9000; i += 3) sum -= i % 11 + i / 7;
    CHECK(sum == 0);
  }
}

// Bins lie before, in and past the window, and some iterations read and write bins of their own.
static void private_tallies(void) {
  enum { N = 60000, BINS = 40000, OWN = 700 };
  static int keys[N], bins[BINS], exact[BINS];
  long total = 0;
  for (int i = 0; i < N; i++) keys[i] = i % 100 == 99 ? OWN + i / 100 : i % 3 ? i % 601 - 9 : i * 7 % 30000 + 2000;
  for (int i = 0; i < N; i++) exact[keys[i] + 9] += i % 5, exact[keys[i] + 9] *= i % 100 == 99 ? 3 : 1;
#pragma omp target data map(bins, keys)
  {
    int *counted = OPAQUE(bins + 9), *same = OPAQUE(bins + 9);
    KERNEL()
    for (int i = 0; i < N; i++) {
#pragma omp atomic
      counted[keys[i]] += i % 5;
      if (i % 100 == 99) same[keys[i]] *= 3;
    }
    KERNEL(map(total))
    for (int i = 0; i < N; i++) {
#pragma omp atomic
      total -= keys[i];
    }
  }
  for (int i = 0; i < N; i++) total += keys[i];
  CHECK(!memcmp(bins, exact, sizeof bins) && total == 0);
}

// The first round streams. In the second, the stores are not aligned.
static void streaming_stores(void) {
  long n = OPAQUE((8 << 20) + 5), wrong = 0;
  double *a = malloc(2 * n * sizeof *a), *b = a + n + 3;
#pragma omp target data map(alloc : a[:2 * n])
  for (int shift = 0; shift < 2; shift++) {
    double sum = 0;
    KERNEL(reduction(+ : sum))
    for (long i = 0; i < n - 4; i++) a[i + shift] = i + shift, b[i] = -i, sum += 1;
    KERNEL(reduction(+ : wrong))
    for (long i = 0; i < n - 4; i++) wrong += a[i + shift] != i + shift || b[i] != -i;
    CHECK(!wrong && sum == n - 4);
  }
  free(a);
}

// A row of a tile stays a loop. Where its arrays overlap, it must still run in order.
static void tile_rows(void) {
  enum { ROWS = 6, WIDTH = 80 };
  double data[ROWS * WIDTH], exact[ROWS * WIDTH];
  for (int apart = 1; apart < 41; apart += 39) {
    for (int i = 0; i < ROWS * WIDTH; i++) data[i] = exact[i] = i % 9;
#pragma omp target data map(data)
    {
      double *from = OPAQUE(&data[0]), *to = OPAQUE(data + apart);
      KERNEL()
      for (int row = 0; row < ROWS; row++)
        for (int j = 0; j < 32; j++) to[row * WIDTH + j] += from[row * WIDTH + j];
    }
    for (int i = 0; i < ROWS * WIDTH; i++)
      if (i % WIDTH < 32) exact[i + apart] += exact[i];
    CHECK(!memcmp(data, exact, sizeof data));
  }
}

static void mixed_precision(void) {
  float sum = 0, rest = 0, most = -1;
  int n = OPAQUE(3000);
  KERNEL(reduction(+ : sum, rest) reduction(max : most) schedule(static, 1))
  for (int i = 0; i < n; i++) sum += 0.5 * i, rest -= sqrt(i * i), most = fmax(most, i % 1000 / 3.0);
  CHECK(sum == 2999 * 750 && rest == -2999 * 1500 && most == 333);
}

// Iterations do depend on each other here, through memory that belongs to their thread or team.
static void owned_memory(void) {
  enum { N = 240, M = 40 };
  float scratch[3 * M], by_thread[N], by_team[N];
  int m = OPAQUE(M);
#define THROUGH(own, result) { \
    for (int j = 0; j < m; j++) own[j] = i + j; \
    float sum = 0; \
    for (int j = 0; j < m; j++) sum = sum / 2 + own[m - 1 - j]; \
    result[i] = sum; \
  }
#pragma omp target parallel num_threads(3)
  {
    float *own = scratch + M * omp_get_thread_num();
#pragma omp for
    for (int i = 0; i < N; i++) THROUGH(own, by_thread)
  }
#pragma omp target teams thread_limit(1)
  {
    float own[M];
#pragma omp distribute parallel for
    for (int i = 0; i < N; i++) THROUGH(own, by_team)
  }
  for (int i = 0; i < N; i++) {
    float exact[N];
    THROUGH(scratch, exact)
    CHECK(by_thread[i] == exact[i] && by_team[i] == exact[i]);
  }
}

static void vector_library(void) {
  enum { N = 500 };
  double y[N];
  float z[N];
#define DOUBLE(x) tanh(x) + atan2(x, 2) + pow(2, x) + cbrt(x) + erf(x) + log1p(x)
#define FLOAT(x) tanf(x) + hypotf(x, 2) + log10f(1 + x) + asinf(x)
  KERNEL()
  for (int i = 0; i < N; i++) y[i] = DOUBLE(i / 500.0), z[i] = FLOAT(i / 500.0f);
  for (int i = 0; i < N; i++) CHECK(fabs(y[i] / (DOUBLE(i / 500.0)) - 1) < 2e-15 && fabs(z[i] / (FLOAT(i / 500.0f)) - 1) < 1e-6);
}

// Some vectors have no lane that needs the function, and the idle lanes lie outside its domain.
static void conditional_library(void) {
  enum { N = 500 };
  double x[N], y[N], z[N];
  for (int i = 0; i < N; i++) x[i] = i % 37 == 5 || i > 400 ? 1 + i / 8.0 : -i;
#define GUARDED(x) (x > 0 ? log(x) + pow(x, 1.5) + acosh(x) : x - 1)
#define REPEATED(x, z) z = 1; for (int j = 1; j < 20; j++) if (x > j) z = z / 2 + log(x - j + 1)
  KERNEL()
  for (int i = 0; i < N; i++) y[i] = GUARDED(x[i]);
  KERNEL()
  for (int i = 0; i < N; i++) { REPEATED(x[i], z[i]); }
  for (int i = 0; i < N; i++) {
    double REPEATED(x[i], exact);
    CHECK(fabs(y[i] / GUARDED(x[i]) - 1) < 2e-15 && fabs(z[i] / exact - 1) < 2e-15);
  }
}

// Ranges begin and end within rows, and cover whole rows across the ends of the loops around them.
static void short_rows(void) {
  enum { N = 7, M = 5 };
  int n = OPAQUE(N), m = OPAQUE(M), counts[N][M][3] = {0};
  double halves[] = {-2.5, -0.5, 0.49999999999999994, 0.5, 1.5, 4503599627370495.5};
#define COUNT for (int i = 0; i < n; i++) for (int j = m - 1; j >= 0; j--) for (int k = 2; k < 8; k += 2) counts[i][j][k / 2 - 1] += i + j + k;
  KERNEL(collapse(3)) COUNT
  KERNEL(collapse(3) dist_schedule(static, 37) schedule(dynamic, 8)) COUNT
  KERNEL(collapse(3) schedule(static, 1)) COUNT
  for (int at = 0; at < N * M * 3; at++)
    CHECK(counts[at / 15][at / 3 % M][at % 3] == 3 * (at / 15 + at / 3 % M + at % 3 * 2 + 2));
  long rounded[60][2];
  KERNEL(collapse(2))
  for (int i = 0; i < 60; i++)
    for (int k = 0; k < 2; k++) rounded[i][k] = k ? lround(halves[i % 6]) : lroundf(i - 30.5f);
  for (int i = 0; i < 60; i++) CHECK(rounded[i][1] == lround(halves[i % 6]) && rounded[i][0] == i - 30 - (i <= 30));
}

int main(void) {
  division_by_multiplying(), narrow_indices(), private_tallies(), streaming_stores();
  tile_rows(), mixed_precision(), owned_memory(), vector_library(), conditional_library(), short_rows();
  printf("%d mismatches\n", mismatches);
}
