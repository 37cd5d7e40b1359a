// Deep copy and asynchrony. A mapper says once how a sparse matrix moves, arrays and all. `nowait` and `depend` then
// queue a chain of products on the device while the host is free to go on.
//
// The matrix shifts a vector by one place and doubles it, so four products move the 1 at index 0 to a 16 at index 4.
//
// expect: x[4] = 16
#include <stdio.h>

typedef struct {
  int rows, entries;
  int *row_start, *column;
  double *value;
} Matrix;

#pragma omp declare mapper(Matrix m) map(m, m.row_start[:m.rows + 1], m.column[:m.entries], m.value[:m.entries])

// y = a x, started once x is ready.
static void multiply(const Matrix *a, const double *x, double *y) {
  int rows = a->rows;
#pragma omp target teams distribute parallel for nowait depend(in : x[0]) depend(out : y[0])
  for (int row = 0; row < rows; row++) {
    double sum = 0;
    for (int k = a->row_start[row]; k < a->row_start[row + 1]; k++) sum += a->value[k] * x[a->column[k]];
    y[row] = sum;
  }
}

int main(void) {
  enum { N = 256 };
  int row_start[N + 1], column[N];
  double value[N], x[N] = {1}, y[N];
  for (int row = 0; row < N; row++) row_start[row] = row, column[row] = (row + N - 1) % N, value[row] = 2;
  row_start[N] = N;
  Matrix a = {N, N, row_start, column, value};

#pragma omp target data map(to : a) map(tofrom : x) map(alloc : y)
  {
    for (int round = 0; round < 2; round++) {
      multiply(&a, x, y);
      multiply(&a, y, x);
    }
#pragma omp taskwait
  }
  printf("x[4] = %g\n", x[4]);
}
