// Loops that `kernels` may or may not run in parallel. Each line is what the serial program prints.
// env: OMP_NUM_THREADS=4
// expect: start 0
// expect: overlapping 63033
// expect: apart 69556
// expect: scalars 95594
// expect: declarations 13442
// expect: jumps 58825
// expect: tiles 89193
#include <algorithm>
#include <cstdio>

constexpr int N = 3000;
long a[2 * N + 8], b[2 * N + 8], last, counter;
int key[N];

static void report(const char *name, long more = 0) {
  unsigned long hash = more;
  for (int i = 0; i < 2 * N + 8; i++) hash = hash * 31 + a[i] + 7 * b[i], a[i] = i % 13, b[i] = i % 7;
  std::printf("%s %lu\n", name, hash % 100000);
}

static long twice(long x) { return 2 * x; }
static void bump(long &x) { x += 1; }

static void aliases(long *p, long *q, long (&r)[2 * N + 8], int n, int step, unsigned back) {
#pragma acc data copy(a, b)
  {
#pragma acc kernels
    for (int i = 0; i < n; i++) p[i] = q[i] + 1;
#pragma acc kernels
    for (int i = 0; i < n; i += step) r[i + 1] += a[i];
#pragma acc kernels
    for (unsigned i = 1; i < unsigned(n); i++) p[i] += q[i + back];
#pragma acc kernels
    for (int i = 0; i < n; i++) b[static_cast<unsigned char>(i)] += i;
  }
}

struct Grid { long *cells; int width; };

static void through_null(Grid *grid, int n) {
#pragma acc kernels
  for (int i = 0; i < n; i++) a[i] = grid->cells[i * grid->width];
}

static void scalars(int n) {
  long t = 0, found = -1, least = 99, sum = 5;
  int i, j = 0, all = 7;
  short narrow = 0;
#pragma acc kernels
  {
    for (i = 0; i < n; i++) { t = twice(a[i]) + i; b[i] = t; last = t + 1; }
    for (int k = 0; k < n; k++) { if (a[k] != 12) continue; found = k; }
    for (int k = 0; k < n; k++) if (b[k] + 3 < least) least = b[k] + 3;
    for (int k = 0; k < n; k++) { sum = sum - a[k] + b[k]; narrow += k; }
    for (int k = 0; k < n; k++) if (key[k] < 0) all = all && a[k];
    for (int k = 0; k < n / 10; k++) for (j = 0; j < k % 10; j++) a[10 * k + j] = j;
    for (int k = 0; k < n; k++) { bump(counter); b[k] += counter; }
    for (int k = 0; k < n; k++) a[k] = std::max(a[k], t);
  }
  report("scalars", t + 3 * found + 5 * least + 7 * sum + 11 * i + 13 * j + 17 * all + narrow + last);
}

static void declarations(int n) {
  long scale = 3;
#pragma acc kernels
  {
    typedef long Wide;
    const int half = n / 2;
    long *upper = a + half, before = scale;
    for (int i = 0; i < half; i++) upper[i] = Wide(i) * before;
    scale = 4;
    long total = 0;
    for (int i = 0; i < n; i++) total += a[i];
    for (int i = 0; i < half; i++) b[i] = total + before + scale;
  }
#pragma acc kernels
  {
    int i;
    long total, window[4];
    total = 0;
    for (i = 0; i < 4; i++) window[i] = i + 1;
    for (i = 0; i < n; i++) total += a[i] * window[i % 4];
    { for (i = 0; i < n; i++) b[i] += total; }
  }
  report("declarations");
}

static void jumps(int n) {
  int rounds = 0;
#pragma acc kernels
  {
  again:
    for (int i = 0; i < n; i++) {
      long t;
      switch (key[i] % 3) {
      case 0: t = 1; break;
      case 1: t = a[i]; break;
      default: continue;
      }
      b[i] += t;
    }
    for (int i = 0; i < n; i++) { if (b[i] > 30) break; a[i]++; }
    if (++rounds < 3) goto again;
  }
  report("jumps", rounds);
}

template <int Side> static void tiles(int rows, int columns) {
  long t = 0, sum = 0;
#pragma acc parallel loop tile(Side, rows / 5) copy(t) reduction(+ : sum)
  for (int i = rows - 1; i >= 0; i--)
    for (int j = 0; j < columns; j += 2) { t = i * j + 1; a[i * columns + j] += t; sum += t; }
#pragma acc parallel
  {
#pragma acc loop collapse(Side / 2)
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++) b[i * columns + j] += i - j;
  }
  report("tiles", t + sum);
}

int main() {
  for (int i = 0; i < N; i++) key[i] = i * 7 % 11;
  report("start");
  aliases(a + 1, a, a, N, 1, -1u), report("overlapping");
  aliases(a, b, b, N, 3, 2), report("apart");
  through_null(nullptr, 0);
  scalars(N);
  declarations(N);
  jumps(N);
  tiles<4>(37, 61);
}
