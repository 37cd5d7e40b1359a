// Scalars and scratch memory that parallel loops change with no clause. Each line is what the serial program prints.
// env: OMP_NUM_THREADS=4
// expect: 95974 8 2000 0 16
// expect: 2874657
// expect: 6026566 1999
// expect: 3025923
// expect: 6000 2000
// expect: 42554973
// expect: 5997000
#include <stdio.h>
#include <stdlib.h>

enum { N = 2000 };
int i, j, k;
long t, a[N], b[N], c[8][N];
typedef struct { long x, y; } Pair;

static long total(const long *v, int n) {
  long sum = 0;
  for (int at = 0; at < n; at++) sum += v[at] * (at % 5 + 1);
  return sum;
}

#pragma acc routine seq
static void halve(long value, long *result) { *result = value / 2; }

#pragma acc routine gang
static void work(long *scratch, const long *x, long *y) {
#pragma acc loop gang
  for (int m = 0; m < N; m++) {
    scratch[0] = x[m], scratch[1] = m;
    y[m] = scratch[x[m] % 2];
  }
}

static void global_counters(int rows, int none) {
#pragma acc kernels
  for (i = 0; i < rows; i++)
    for (j = 0; j < N; j++) {
      t = a[j] + i;
      c[i][j] = t;
      for (k = 0; k < none; k++) c[i][j] = 0;
    }
  printf("%ld %d %d %d %ld\n", total(c[rows - 1], N), i, j, k, t);
}

int main(void) {
  long w[2], half, seen = 0, hits = 0, r[8];
  Pair pair = {0, 0};
  for (int m = 0; m < N; m++) a[m] = m * 7 % 19;
  global_counters(8, 0);

#pragma acc parallel num_gangs(2) private(w)
  work(w, a, b);
  printf("%ld\n", total(b, N));

#pragma acc parallel loop copy(pair)
  for (int m = 0; m < N; m++) {
    halve(a[m], &half);
    pair = (Pair){half, m};
    b[m] = pair.x + pair.y;
  }
  printf("%ld %ld\n", total(b, N), pair.y);

#pragma acc parallel
  {
    long own[2], *view = own, sum = 0, *alias = &sum;
#pragma acc loop gang
    for (int m = 0; m < N; m++) {
      view[0] = m, view[1] = a[m];
      sum = own[m % 2];
      b[m] = *alias;
    }
  }
  printf("%ld\n", total(b, N));

#pragma acc parallel loop copy(hits)
  for (int m = 0; m < N; m++) {
#pragma acc atomic capture
    seen = hits++;
    b[seen] = 1;
  }
  printf("%ld %ld\n", total(b, N), hits);

#pragma acc parallel loop gang
  for (int row = 0; row < 8; row++) {
    long last = -1, sum = 0, *line = c[row];
#pragma acc loop auto
    for (int m = 0; m < N; m++) { last = line[m] + m; sum += last; }
    r[row] = last + sum;
  }
  printf("%ld\n", total(r, 8));

  long *p = malloc(N * sizeof *p), *q = calloc(N, sizeof *q);
  size_t count = N;
#pragma acc kernels
  for (size_t m = count - 1; m > 0; m--) p[m] = q[m - 1] + m;
  printf("%ld\n", total(p + 1, N - 1));
  free(p), free(q);
}
