// flags: -Rpass=offload --offload-arch=none
#include <math.h>
double grid[100][100], last;
struct point { double x, y; union { int whole; float real; }; };
static double twice(double x) { return 2 * x; }
void unknown(int);

void parallel(int n, int m, int pitch, double *restrict r, double *restrict s, double *a, double *b, int *index,
              struct point *restrict p) {
  double t, sum = 0;
  int i, j;
#pragma acc kernels deviceptr(r, s, a, b, index, p)
  {
    for (i = 0; i < n; i++) for (j = 0; j < m; j++) r[i * m + j] = twice(s[j * n + i]);
    for (i = 0; i < n; i++) for (j = 0; j < m; j++) r[j * n + i] = sqrt(s[i]);
    for (i = 0; i < n; i++) for (j = 0; j < m; j++) r[i * pitch + j] = 0;
    for (i = 0; i < n; i++) { double *row = r + i * n; for (j = 0; j < i; j++) row[j] = 1; }
    for (i = 0; i < n; i++) r[i] = r[n + i] + s[index[i]];
    for (i = 0; i < n; i++) a[i] = b[i - 1] + b[i + 1];
    for (i = 1; i < n; i++) p[i].x = p[i - 1].y;
    for (i = 0; i < n; i++) { t = a[i]; sum = sum + t * t - 1; }
  }
  last = sum;
}

void sequential(int n, double *restrict r, double *restrict s, double *a, double *b, int *index, double **rows,
                struct point *restrict p) {
  double t = 0;
  int count = 0;
#pragma acc kernels deviceptr(r, s, a, b, index, rows, p)
  {
    for (int i = 1; i < 100; i++) for (int j = 0; j < 100; j++) grid[i][j] = grid[i - 1][j];
    for (int i = 0; i < n; i++) r[index[i]] = 0;
    for (int i = 0; i < n; i++) a[i] = b[index[i]];
    for (int i = 0; i < n; i++) rows[i][0] = 0;
    for (int i = 0; i < n; i++) { if (s[i] > 0) t = s[i]; r[i] = t; }
    for (int i = 0; i < n; i++) last = s[i];
    for (int i = 0; i < n; i++) count += s[i];
    for (int i = 0; i < n; i++) r[(unsigned char)i] = i;
    for (int i = 0; i < n; i++) if (s[i] < 0) break;
    for (int i = 0; i < n; i++) unknown(i);
    for (int i = 1; i < n; i++) p[i].whole = p[i - 1].real;
    for (int i = 0; i < index[0]; i++) index[i] = 0;
  }
}
