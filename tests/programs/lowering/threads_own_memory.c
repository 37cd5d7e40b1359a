// The iterations that one thread or team runs may pass values through memory of its own, however they reach it.
// not-on gpu: this is about how the CPU vectorises
// env: OMP_NUM_THREADS=2
// expect: 0 0 0 0 0
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 512 };
#pragma omp declare target
static double g[N];
static int key[N], width;
#pragma omp end declare target

// Perturbs, sums and restores an array of zeroes.
#define PERTURB(x) for (int i = 0; i < width; i++) { \
    double keep = x[i], s = 0; \
    x[i] = keep + 1; \
    for (int j = 0; j < width; j++) s += x[j] * x[j]; \
    g[i] = s, x[i] = keep; \
  }
// Passes a 1 through a pair.
#define PASS(t) for (int i = 0; i < width; i++) t[0] = i, t[1] = -i, g[i] = t[key[i]] + (key[i] ? i : -i) + 1;

static void orphan(double *t) {
#pragma omp loop bind(parallel)
  PASS(t)
}

static int wrong(void) {
  int count = 0;
#pragma omp target map(count)
  for (int i = 0; i < N; i++) count += g[i] != 1, g[i] = 0;
  return count;
}

int main(void) {
  static double scratch[2 * N];
  width = N;
  for (int i = 0; i < N; i++) key[i] = i % 3 == 0;
#pragma omp target update to(width, key)

#pragma omp target parallel num_threads(2)
  {
    double *x = calloc(N, sizeof *x);
#pragma omp for
    PERTURB(x)
    free(x);
  }
  printf("%d", wrong());

#pragma omp target parallel num_threads(2)
  {
    double *x = scratch;
    if (omp_get_thread_num()) x += N;
#pragma omp loop
    PERTURB(x)
  }
  printf(" %d", wrong());

#pragma omp target teams num_teams(2) thread_limit(1)
  {
    double x[N] = {0};
#pragma omp distribute parallel for
    PERTURB(x)
  }
  printf(" %d", wrong());

#pragma omp target parallel num_threads(2)
  {
    double t[2];
    orphan(t);
  }
  printf(" %d", wrong());

  int next = 0;
#pragma omp target parallel num_threads(2) map(next)
  {
    int mine;
#pragma omp critical
    mine = next++;
    double *t = scratch + 2 * mine;
#pragma omp for order(concurrent)
    PASS(t)
  }
  printf(" %d\n", wrong());
}
