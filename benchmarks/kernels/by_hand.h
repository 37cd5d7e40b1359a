/* The compute-bound kernels in explicit vectors, as the limit of what a compiler could reach. Each assumes the sizes
 * and the alignment that its benchmark has. Only the reductions change the order of any arithmetic. */
#include <immintrin.h>
#include <string.h>

#include "bench.h"

#ifdef __AVX512F__
#define BYTES 64
#define INTRINSIC(name) _mm512_##name
#define LIBMVEC(name) _ZGVeN8v_##name
#else
#define BYTES 32
#define INTRINSIC(name) _mm256_##name
#define LIBMVEC(name) _ZGVdN4v_##name
#endif

typedef double Doubles __attribute__((vector_size(BYTES), aligned(8), may_alias));
typedef float Floats __attribute__((vector_size(BYTES), aligned(4), may_alias));
typedef unsigned Words __attribute__((vector_size(BYTES)));
enum { DOUBLES = BYTES / 8, FLOATS = BYTES / 4 };

Doubles LIBMVEC(exp)(Doubles), LIBMVEC(log)(Doubles), LIBMVEC(sin)(Doubles);

static inline double sum_of(Doubles lanes) {
  double sum = 0;
  for (int lane = 0; lane < DOUBLES; lane++) sum += lanes[lane];
  return sum;
}

static inline double serial_dot(const double *a, const double *b, long n) {
  const Doubles *x = (const Doubles *)a, *y = (const Doubles *)b;
  Doubles sums[4] = {{0}};
  for (long i = 0; i < n / DOUBLES; i += 4)
    for (int part = 0; part < 4; part++) sums[part] += x[i + part] * y[i + part];
  return sum_of(sums[0] + sums[1] + (sums[2] + sums[3]));
}

static inline double dot(const double *a, const double *b, long n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (long i = 0; i < n; i += 4096) sum += serial_dot(a + i, b + i, 4096);
  return sum;
}

static inline void row_sums(double *sums, const double *matrix, const double *weights, int rows, int columns) {
#pragma omp parallel for
  for (long i = 0; i < rows; i++) sums[i] = serial_dot(matrix + i * columns, weights, columns);
}

static inline float relax(float *to, const float *from, int n) {
  float change = 0;
#pragma omp parallel for reduction(max : change)
  for (int i = 1; i < n - 1; i++) {
    Floats most = {0};
    for (int j = 1; j < n - 1; j += FLOATS) {
      // The last vector overlaps the one before it.
      int at = i * n + (j < n - 1 - FLOATS ? j : n - 1 - FLOATS);
#define NEAR(offset) (*(const Floats *)(from + at + (offset)))
      Floats mean = 0.25f * (NEAR(-n) + NEAR(-1) + NEAR(1) + NEAR(n));
      *(Floats *)(to + at) = mean;
      most = INTRINSIC(max_ps)(most, (Floats)((Words)(mean - NEAR(0)) & 0x7fffffff));
    }
    for (int lane = 0; lane < FLOATS; lane++) change = most[lane] > change ? most[lane] : change;
  }
  return change;
}

static inline void functions(double *y, const double *x, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i += DOUBLES) {
    Doubles value = *(const Doubles *)(x + i);
    *(Doubles *)(y + i) = LIBMVEC(exp)(-value) + LIBMVEC(log)(1 + value) * LIBMVEC(sin)(value);
  }
}

static inline void attract(float *pull, const float *x, const float *y, const float *z, const float *mass, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i += FLOATS) {
    Floats own_x = *(const Floats *)(x + i), own_y = *(const Floats *)(y + i), own_z = *(const Floats *)(z + i);
    Floats ax = {0}, ay = {0}, az = {0};
    for (int j = 0; j < n; j++) {
      Floats dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
      Floats square = dx * dx + dy * dy + dz * dz + 0.01f;
      Floats scale = mass[j] / (square * (Floats)INTRINSIC(sqrt_ps)(square));
      ax += dx * scale, ay += dy * scale, az += dz * scale;
    }
    *(Floats *)(pull + i) = ax, *(Floats *)(pull + n + i) = ay, *(Floats *)(pull + 2 * n + i) = az;
  }
}

// It divides in every iteration, as the source does, and widens the sum once for each block.
static inline long modulo_sum(int n) {
  enum { BLOCK = 1 << 12 };
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int first = 0; first < n; first += BLOCK) {
    Words index, part = {0};
    for (int lane = 0; lane < FLOATS; lane++) index[lane] = first + lane;
    for (int step = 0; step < BLOCK; step += FLOATS, index += FLOATS) part += index % 11;
    for (int lane = 0; lane < FLOATS; lane++) sum += part[lane];
  }
  return sum;
}

// Four rows by two vectors of the product stay in registers.
static inline void multiply(double *c, const double *a, const double *b, int n) {
#pragma omp parallel for collapse(2)
  for (int j = 0; j < n; j += 2 * DOUBLES)
    for (int i = 0; i < n; i += 4) {
      Doubles sums[4][2] = {{{0}}};
      for (int k = 0; k < n; k++)
        for (int row = 0; row < 4; row++)
          for (int part = 0; part < 2; part++)
            sums[row][part] += a[(i + row) * n + k] * ((const Doubles *)(b + k * n + j))[part];
      for (int row = 0; row < 4; row++) memcpy(c + (i + row) * n + j, sums[row], sizeof sums[row]);
    }
}
