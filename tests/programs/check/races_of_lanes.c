// Races between iterations that one thread runs: `simd`, `loop`, and OpenACC's inner loops, at any depth.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// run-fails
// says: faults at 12 lines
// says: the kernel reads `s`, and another iteration writes it
// says: `simd` runs them in parallel
// says: `reduction(+: s)`
// says: `private(t)`
// says: the kernel reads `line[1]`, and another iteration
// says: `reduction(+: total)`
#include <stdio.h>

#include "either.h"

enum { N = 8 };

static void weigh(const int *row, int *sum) {
#pragma omp simd FIX(reduction(+ : sum[ : 1]))
  for (int j = 0; j < N; j++) *sum += row[j]; // <- reported
}

int main(void) {
  int a[N][N], b[N][N] = {0}, cube[N][N][N], rows[N] = {0}, total = 0, kept = 0;
  for (int i = 0; i < N * N; i++) a[i / N][i % N] = i;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) {
    int s = 0, t, through = 0, line[N] = {0};
#pragma omp simd FIX(reduction(+ : s))
    for (int j = 0; j < N; j++) s += a[i][j]; // <- reported
#pragma omp simd FIX(private(t))
    for (int j = 0; j < N; j++) t = a[i][j], b[i][j] = t * t; // <- reported
#pragma omp simd safelen(EITHER(3, 2))
    for (int j = 2; j < N; j++) b[i][j] = b[i][j - 2] + 1; // <- reported
#pragma omp loop bind(thread)
    for (int j = 0; j < N - 1; j++) line[j + 1] = EITHER(line, a[i])[j] + 1; // <- reported
#pragma omp simd FIX(reduction(+ : s))
    for (int j = 0; j < N; j++) {
#pragma omp simd reduction(+ : s) // <- reported
      for (int k = 0; k < 2; k++) s += k;
    }
    weigh(a[i], &through);
    rows[i] = s + through + line[N - 1];
  }
#pragma omp target parallel map(total)
  {
    int part = 0;
#pragma omp for simd FIX(reduction(+ : total))
    for (int i = 0; i < 4096; i++) EITHER(part, total) += i; // <- reported
  }

#pragma acc parallel loop gang
  for (int i = 0; i < N; i++) {
#pragma acc loop worker
    for (int j = 0; j < N; j++) {
      int s = 0, work[2];
#pragma acc loop vector FIX(reduction(+ : s))
      for (int k = 0; k < N; k++) s += a[j][k]; // <- reported
#pragma acc loop vector FIX(private(work))
      for (int k = 0; k < N; k++) work[0] = a[j][k], cube[i][j][k] = work[0] + s; // <- reported
    }
  }
#pragma acc parallel loop FIX(reduction(+ : total)) copy(total)
  for (int i = 0; i < N; i++) total += rows[i]; // <- reported
#pragma acc parallel loop copy(kept) FIX(private(kept))
  for (int i = 0; i < N; i++) kept = a[i][0], rows[i] = kept + 1; // <- reported
#pragma acc parallel loop gang worker
  for (int i = 0; i < N; i++) {
#pragma acc loop EITHER(vector, seq)
    for (int j = 1; j < N; j++) a[i][j] += a[i][j - 1]; // <- reported
  }

  // None of these is a race.
  int c[N + 1] = {0}, d[N] = {0}, step = 0, last = 0, order = 0, prefix = 0;
#pragma omp target map(step, last, order, prefix)
  {
    int scratch[2];
#pragma omp simd
    for (int j = 0; j < N; j++) {
      c[j + 1] = j;
      d[j] = c[j];
    }
#pragma omp simd
    for (int j = 0; j < N; j++) c[j] = c[j + 1];
#pragma omp simd linear(step : 2) lastprivate(last) private(scratch)
    for (int j = 0; j < N; j++) {
      int inner = 0, pair[2] = {j, step};
#pragma omp simd
      for (int k = 0; k < 2; k++) scratch[k] = pair[k], pair[k] = k;
      for (int k = 0; k < 2; k++) inner += scratch[k];
      last = inner, step += 2;
#pragma omp ordered simd
      order = 2 * order + j;
#pragma omp atomic
      d[0] += 1;
    }
#pragma omp simd reduction(inscan, + : prefix)
    for (int j = 0; j < N; j++) {
      prefix += j;
#pragma omp scan inclusive(prefix)
      d[j] += prefix;
    }
  }
  int gangs = 0, spare[2];
#pragma acc parallel reduction(+ : gangs) private(spare)
  {
#pragma acc loop
    for (int i = 0; i < N; i++) spare[0] = i, gangs += spare[0];
  }
  FIX(printf("%d %d %d %d %d %d\n", total, a[7][7], last, order, d[N - 1], gangs);)
}
