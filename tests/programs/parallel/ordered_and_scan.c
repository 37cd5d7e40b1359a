// Iterations that wait for earlier ones: ordered regions, doacross nests and scans.
// expect: host
// expect: kernel
#include <assert.h>
#include <stdio.h>

enum { N = 50, SIDE = 9 };

static void append(int *log, int *length, int value) {
#pragma omp ordered
  log[(*length)++] = value;
}

static void ordered(void) {
  int log[2][N], length[2] = {0};
#pragma omp parallel num_threads(4)
  {
#pragma omp for ordered schedule(dynamic, 3) nowait
    for (int i = 2 * N; i > 0; i -= 2) {
      if (i % 3 == 0) continue;
      append(log[0], &length[0], i);
    }
#pragma omp for ordered collapse(2) schedule(static, 1)
    for (int i = 0; i < 5; i++)
      for (int j = 0; j < 10; j++) append(log[1], &length[1], 10 * i + j);
  }
  assert(length[0] == 34 && length[1] == N);
  for (int i = 1; i < 34; i++) assert(log[0][i] < log[0][i - 1]);
  for (int i = 0; i < N; i++) assert(log[1][i] == i);
}

static void doacross(void) {
  long paths[SIDE][SIDE], sums[N] = {0};
#pragma omp parallel num_threads(3)
  {
#pragma omp for ordered(2) schedule(static, 1) nowait
    for (int i = 0; i < SIDE; i++)
      for (int j = 0; j < SIDE; j++) {
#pragma omp ordered doacross(sink : i - 1, j) doacross(sink : i, j - 1)
        paths[i][j] = i && j ? paths[i - 1][j] + paths[i][j - 1] : 1;
#pragma omp ordered doacross(source :)
      }
#pragma omp for ordered schedule(dynamic)
    for (int i = N - 4; i >= 0; i -= 2) {
#pragma omp ordered depend(sink : i + 2)
      sums[i] = sums[i + 2] + i;
#pragma omp ordered depend(source)
    }
  }
  assert(paths[SIDE - 1][SIDE - 1] == 12870 && sums[0] == 552);
}

static void scans(void) {
  int up_to[N], below[N], peaks[N], sum = 5, count = 0, peak = 0;
#pragma omp parallel for num_threads(4) reduction(inscan, + : sum) reduction(inscan, max : peak)
  for (int i = 0; i < N; i++) {
    sum += i;
    peak = i % 20 > peak ? i % 20 : peak;
#pragma omp scan inclusive(sum, peak)
    up_to[i] = sum, peaks[i] = peak;
  }
#pragma omp simd reduction(inscan, + : count)
  for (int i = 0; i < N; i++) {
    below[i] = count;
#pragma omp scan exclusive(count)
    count += i % 2;
  }
  for (int i = 0; i < N; i++) assert(up_to[i] == 5 + i * (i + 1) / 2 && below[i] == i / 2 && peaks[i] == (i < 19 ? i : 19));
  assert(sum == 1230 && count == N / 2);
}

static void all(void) { ordered(), doacross(), scans(); }

int main(void) {
  all();
  puts("host");
#pragma omp target thread_limit(8)
  all();
  puts("kernel");
}
