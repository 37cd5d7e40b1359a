// Outer iterations that share a vector give exactly the serial results: with branches, inner loops of different
// lengths and with several exits, stores in them, strides, gathers, divisions that some lanes must not do,
// reductions, columns, and iterations left over.
// only-on cpu: this is how the CPU device vectorises
// env: OMP_NUM_THREADS=2
// env: OMP_NUM_TEAMS=2
// flags: -ffp-contract=off -Rpass=offload
// says: around the loops inside it
// expect: 0 mismatches
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 150 };
struct body { float x, y, pull, push; };
static int mismatches;

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SAME(directive, ...) for (int n = 64; n <= N; n += 43) { \
    struct body b[N], expected[N]; \
    double total = 0, totals[2]; \
    for (int spread = 0; spread < 2; totals[spread++] = total) { \
      memcpy(expected, b, spread * sizeof b), memcpy(b, start, sizeof b), total = 0; \
      if (!spread) for (int i = 0; i < n; i++) { __VA_ARGS__ } \
      else { \
        PRAGMA(omp target teams directive reduction(+ : total) map(b, total)) \
        for (int i = 0; i < n; i++) { __VA_ARGS__ } \
      } \
    } \
    if (memcmp(expected, b, sizeof b) || totals[0] != totals[1]) mismatches++, printf("line %d\n", __LINE__); \
  }

int main(void) {
  struct body start[N];
  float grid[N * N];
  int order[N];
  for (int i = 0; i < N; i++) start[i] = (struct body){i * 0.37f, i % 13 * 0.11f}, order[i] = i * 7 % N;
  for (int i = 0; i < N * N; i++) grid[i] = 1.0f / (1 + i % 97);

  SAME(distribute parallel for, float pull = 0, push = 0;
       for (int j = 0; j < n; j++) if (j != i) {
         float dx = b[j].x - b[i].x, dy = b[j].y - b[i].y, r = sqrtf(dx * dx + dy * dy);
         pull += dx / r, push -= dy / r;
       }
       b[i].pull = pull, b[i].push = push;)
  SAME(loop, double x = 0, y = 0; int steps = 0;
       do { double t = x * x - y * y + b[i].x / 30 - 1.5; y = 2 * x * y + b[i].y, x = t; }
       while (++steps < 50 & x * x + y * y < 4);
       b[i].pull = x, total += steps;)
  SAME(distribute, float row = 0, column = 0;
       for (int j = 0; j < n; j++) row += grid[i * n + j], column += grid[j * n + i];
       if (row > column) b[i].pull = row;)
  SAME(loop, float sum = grid[order[i]];
       if (i % 5) for (int j = i; j < n; j += 1 + i % 3) sum = sum * 0.5f + 1000 / (i % 5);
       b[order[i]].push = sum;)
  SAME(distribute parallel for, unsigned seed = i;
       for (int j = 0; j < n; j++) for (int k = 0; k < j; k++) seed = seed * 1664525u + k;
       total += seed >> 20;)
  SAME(distribute parallel for schedule(static, 1), float x = b[i].y; int steps = 0;
       for (; steps < n; steps++) {
         if (x > 40) { b[i].push = x; break; }
         x = x * x * 0.75f + b[i].y * 0.3f;
         if (steps == i) { x = -x; break; }
       }
       b[i].pull = x, total += steps;)
  SAME(distribute parallel for, __label__ found; float x = 0;
       for (int j = 0; j < n; j++) {
         for (int k = j; k < n; k++) { x = x * 0.99f + b[i].y * grid[k]; if (x > 0.9f + j) goto found; if (k > i) break; }
         x -= 0.01f;
       }
       x += 100; found: b[i].pull = x;)
  // The reduction is updated in the inner loops, and around them.
  SAME(distribute parallel for, unsigned seed = i; total -= 1;
       for (int j = 0; j < n - i; j++) { seed = seed * 1664525u + 1; if (seed >> 31) total += j; }
       if (i % 3) total += 0.5;)
  SAME(loop, float x = b[i].y;
       for (int j = 0; j < n; j++) { x = x * 0.9f + 1; if (x > 9 + b[i].y) break; total += (int)x; })

  // Each iteration sweeps down its own column and up again, and counts in an integer.
  float swept[2][N * N];
  int exact = 0, width = *(volatile int *)&order[21];
#define SWEEP(u, large) for (int i = 0; i < width; i++) { \
    u[i] = i; \
    for (int k = 1; k < 9; k++) u[k * width + i] = grid[k * width + i] - u[(k - 1) * width + i] / 3; \
    for (int k = width % 8 + 4; k >= 0; k--) large += (u[k * width + i] += u[(k + 1) * width + i]) > 0.1f; \
  }
  float *u = swept[0];
  int counted = 0;
#pragma omp target teams distribute parallel for map(from : u[:9 * width]) reduction(+ : counted)
  SWEEP(u, counted)
  SWEEP(swept[1], exact)
  mismatches += memcmp(u, swept[1], 9 * width * sizeof *u) || counted != exact;

  // Short bodies take several registers. The sums stay in memory, and the inner region runs inline.
  float product[2][N * 8] = {{0}}, *to = product[0], *from = grid;
  volatile int hidden = N;
  int size = hidden;
#pragma omp target teams distribute map(to[:N * 8], from[:N * N])
  for (int row = 0; row < 4; row++)
#pragma omp parallel for
    for (int i = 0; i < size; i++)
      for (int k = 0; k < size; k++) to[row * size + i] += from[k * size + i], to[(row + 4) * size + i] -= from[row + k];
  for (int at = 0; at < 4 * N; at++)
    for (int k = 0; k < N; k++) product[1][at] += grid[k * N + at % N], product[1][at + 4 * N] -= grid[at / N + k];
  mismatches += memcmp(product[0], product[1], sizeof product[0]) != 0;
  printf("%d mismatches\n", mismatches);
}
