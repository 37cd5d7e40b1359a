// Each form of loop runs exactly the iterations that it runs with no directive.
// expect: 17 forms agree
// expect: last 10 -2 collapsed 3 4 pyramid 234
// expect: tiles 0 1 4 5 2 3 6 7 8 9 10 11 ends 3 4
// expect: tiled 66 unrolled 55 imperfect 60
#include <limits.h>
#include <stdio.h>

static int agreed;
#define STRING(text) #text
#define FORM(header, term) \
  { \
    long serial = 0, shared = 0; \
    for header serial += 1000003L + (term); \
    _Pragma(STRING(omp target teams distribute parallel for reduction(+ : shared) map(to : data))) \
    for header shared += 1000003L + (term); \
    if (serial == shared) agreed++; else printf("%s: %ld, not %ld\n", #header, shared, serial); \
  }

int main(void) {
  volatile int opaque = 7;
  int n = opaque, data[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, i, j;
  FORM((int k = 0; k < n; k++), k)
  FORM((int k = -5; k <= n; k += 3), k)
  FORM((int k = n; k > -n; k -= 4), k)
  FORM((int k = n; k >= 0; --k), k)
  FORM((int k = 0; n > k; k = k + 2), k)
  FORM((int k = 0; k != n; ++k), k)
  FORM((int k = n; k != 2; k--), k)
  FORM((int k = n; k < 0; k++), k)
  FORM((int k = 0; k < 100; k = n + k), k)
  FORM((int k = 100; k > 0; k += -n), k)
  FORM((int k = 0; k < n / 2.0; k++), k)
  FORM((int k = INT_MIN + 1; k < 1000000000; k += 1000000000), k)
  FORM((unsigned k = UINT_MAX - 20; k < UINT_MAX - 4; k += 4), k % 97)
  FORM((unsigned long k = n; k > 0; k--), k)
  FORM((signed char k = -100; k < 100; k += 9), k)
  FORM((int *p = data + 1; p < data + n; p += 2), *p)
  FORM((i = 3; i < n * n; i++), i)

  int first, second, corner = 0;
#pragma omp target teams distribute parallel for lastprivate(i)
  for (i = 1; i < 8; i += 3) {}
  first = i;
#pragma omp parallel for lastprivate(i)
  for (i = n; i > 0; i -= 3) {}
  second = i;
#pragma omp target parallel for collapse(2) lastprivate(i, j)
  for (i = 0; i < 3; i++)
    for (j = 0; j < 4; j++) {}
  // The last rows of this pyramid are empty.
#pragma omp target teams distribute parallel for collapse(3) lastprivate(corner)
  for (int row = 0; row < 5; row++)
    for (int column = row + 1; column < 5; column++)
      for (int layer = column + 1; layer < 5; layer++) corner = 100 * row + 10 * column + layer;
  printf("%d forms agree\nlast %d %d collapsed %d %d pyramid %d\ntiles", agreed, first, second, i, j, corner);

#pragma omp tile sizes(2, 2)
  for (i = 0; i < 3; i++)
    for (j = 0; j < 4; j++) printf(" %d", 4 * i + j);
  printf(" ends %d %d\n", i, j);

  int tiled = 0, unrolled = 0, imperfect = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : tiled)
#pragma omp tile sizes(2, 3)
  for (int row = 0; row < 3; row++)
    for (int column = 0; column < 4; column++) tiled += 4 * row + column;
#pragma omp target parallel for reduction(+ : unrolled)
#pragma omp unroll partial(4)
  for (int k = 0; k <= 10; k++) unrolled += k;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : imperfect)
  for (int row = 0; row < 4; row++) {
    int weight = row + 1;
    for (j = 0; j < 7; j++) {
      if (j == 3) continue;
      imperfect += weight;
    }
  }
  printf("tiled %d unrolled %d imperfect %d\n", tiled, unrolled, imperfect);
}
