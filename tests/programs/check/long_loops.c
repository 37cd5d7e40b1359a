// Without the race check, whole loops are checked before they run. Each fault here is in one iteration of a long one.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue,no-races
// run-fails
// says: faults at 8 lines
// says: `a[4096]`, which is outside
// says: `a[-1]`, which is outside
// says: `a[2049]`, but the host has a newer value
// says: `b[4095]`, which nothing has initialised
// says: `b[77]`, but the device has a newer value
// says: `b[1001]`, which came back from the device uninitialised
// says: `b[500]`, which came back from the device uninitialised
// says: `text[301]`, but the device has a newer value
#include <stdio.h>
#include <stdlib.h>

#include "either.h"

static volatile int side = 64;
static volatile double sink;

int main(void) {
  int m = side, n = m * m;
  double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b), sum = 0;
#pragma omp target teams distribute parallel for map(to : a[0:n]) reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i + EITHER(1, 0)] > 0; // <- reported
#pragma omp target map(to : a[0:n])
  for (int i = n; i > 0; i -= 2) a[i - EITHER(3, 2)] = 0; // <- reported

#pragma omp target data map(to : a[0:n]) map(alloc : b[0:n])
  {
    for (int i = 2049; i < n; i += 64) a[i] = 1; // <- reported
    FIX(_Pragma("omp target update to(a[0:n])"))
#pragma omp target map(sum)
    for (int column = 0; column < m; column++)
      for (int row = 0; row < m; row++) sum += a[row * m + column]; // <- reported
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n - EITHER(1, 0); i++) b[i] = i == 77; // <- reported
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum)
    for (int row = 0; row < m; row++)
      for (int column = 0; column < m; column++) sum += b[row * m + column] > 0; // <- reported
    FIX(_Pragma("omp target update from(b[0:n])"))
    for (int i = 0; i < n - 1; i++) sum += b[i]; // <- reported
  }

#pragma omp target teams distribute parallel for map(EITHER(from, tofrom) : b[0:n])
  for (int i = 0; i < n; i++)
    if (i != 1001) b[i] = 1;
  for (int i = 0; i < n; i++) sum += b[i] > 0; // <- reported
  b[1001] = 0;
#pragma omp target map(EITHER(from, tofrom) : b[0:n])
  for (int i = 0; i < n; i++) {
    if (i * i > 499 * 499) break;
    b[i] = 2;
  }
  for (int i = 0; i < n; i++) sum += b[i] > 0; // <- reported

  char text[1000] = {0};
#pragma omp target map(EITHER(to, tofrom) : text)
  for (int i = 301; i < 1000; i += 3) text[i] = 1; // <- reported
  for (int i = 0; i < 1000; i += 3) sum += text[i] + text[i + (i < 999) * 2];
  for (int i = 0; i < 1000; i++) sum += text[i]; // <- reported
  sink = sum;
  FIX(printf("%g\n", sum);)
}
