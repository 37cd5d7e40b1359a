// The less usual statements and expressions of C inside regions, and `cache` before a loop's body.
// expect: 999 45 255 10 6 3 21 4 16 45 0
#include <stdio.h>
#include <stdarg.h>
#include <stdint.h>
typedef float v4 __attribute__((vector_size(16)));
struct P { int a[4]; struct { int x, y; }; };
__attribute__((noinline)) static int off(void *p) { volatile uintptr_t a = (uintptr_t)p; return a % 4096 != 0; }
static int vla(int n, int m, double g[n][m]) {
  double (*h)[m] = g; int s = 0;
#pragma acc kernels copy(h[:n])
  { typedef double Row[m]; for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) h[i][j] = sizeof(h[0]) / sizeof(double) - 2; }
#pragma omp target teams distribute parallel for map(g[:n]) reduction(+ : s)
  for (int i = 0; i < n; i++) { double t[m]; for (int j = 0; j < m; j++) t[j] = g[i][j], s += t[j]; }
  return s;
}
int main(int argc, char **argv) {
  const int n = 1000; int r[256], a[10] = {0}, i, s = 0, k = 0;
#pragma acc kernels
  for (int i = 0; i < n; i++) r[(unsigned char)i] = i;
  for (i = 0; i < 10; i++)
#pragma acc cache(a[i:1])
    a[i] = i;
#pragma acc kernels
  { i = 0; again: s += a[i]; if (++i < 10) goto again; }
  unsigned char c = 0;
#pragma acc kernels
  for (i = 0; i < 255; i++) c++;
  v4 v = {1, 2, 3, 4}; float t = 0;
#pragma acc kernels
  { v[0] = 0; v[1] += 1; for (int j = 0; j < 4; j++) t += v[j]; }
  double g[2][3];
  struct P p = {0};
#pragma acc serial
  { p.x = 1; p = (struct P){.a = {p.x}, .y = 2}; p.x = _Generic(k, int: 3, default: 0); }
  int w = 0;
#pragma omp parallel sections reduction(+ : w)
  { { typedef int T; T z = 1; w += z; }
#pragma omp section
    w += 2; w += 3;
#pragma omp section
    switch (argc) { case 1: w += 15; break; default: ; } }
  int z = 0;
#pragma acc kernels
  { z = argc ?: 7; z += ({ int q = 3; q; }); }
  int e = 0;
#pragma omp task shared(e)
  e = n / 62;
#pragma omp taskwait
  int d = 0;
#pragma acc parallel loop reduction(+ : d)
  for (i = 0; i < 10; i++) { do { d += i[a]; } while (0); }
  _Alignas(4096) int page[4] = {0}, mapped[4]; int bad = 0;
#pragma omp target firstprivate(page) map(bad)
  bad = off(page) + 2 * off(mapped);
  printf("%d %d %d %g %d %d %d %d %d %d %d\n", r[999 % 256], s, c, t, vla(2, 3, g), p.x, w, z, e, d, bad);
}
