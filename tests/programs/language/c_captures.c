// Every kind of C variable reaches a kernel: variable-length arrays, array parameters, statics, registers and enums.
// expect: vla 66 rows 4 param 10
// expect: global 7 static 8 const 6 register 5
// expect: copies 1 2 seen 103
// expect: macro 45 pragma 45
// expect: members 3 30 9
// expect: wide 3.0 1.0
// expect: registers 7 28 9
#include <complex.h>
#include <stdio.h>

#define STRING(text) #text
#define OFFLOAD(...) _Pragma(STRING(omp target teams distribute parallel for __VA_ARGS__))
#define WHOLE(a) a[0:COUNT]
#define COUNT 10

int table[4] = {1, 2, 3, 4};
static const int weights[3] = {1, 2, 3};
enum colour { RED = 5 };
struct pair { int first, second; };
struct holder { int length; int *cells; int spare[100]; unsigned flag : 3; };

static int sum_parameter(int n, const int values[n]) {
  int total = 0;
#pragma omp target map(to : values[:n]) map(tofrom : total)
  for (int i = 0; i < n; i++) total += values[i];
  return total;
}

static void variable_arrays(int n, int m) {
  int grid[n][m], total = 0, rows = 0;
  int(*view)[m] = grid;
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) grid[i][j] = i * m + j;
#pragma omp target map(to : view[0:n]) map(tofrom : total, rows)
  {
    int scratch[m];
    rows = sizeof view[0] / sizeof scratch[0];
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) total += view[i][j];
  }
  printf("vla %d rows %d param %d\n", total, rows, sum_parameter(4, table));
}

int main(void) {
  variable_arrays(3, 4);

  static int calls = 7;
  register int fast = RED;
  int constant = 0, held = 0;
#pragma omp target map(tofrom : calls, constant, held)
  {
    table[0] = calls++;
    for (int i = 0; i < 3; i++) constant += weights[i];
    held = fast;
  }
  printf("global %d static %d const %d register %d\n", table[0], calls, constant, held);

  struct pair pair = {1, 0};
  int list[2] = {2, 100}, seen = 0;
#pragma omp target firstprivate(pair, list) map(from : seen)
  {
    seen = pair.first + list[0] + list[1];
    pair.first = list[0] = -1;
  }
  printf("copies %d %d seen %d\n", pair.first, list[0], seen);

  int storage[COUNT], *numbers = storage, sum = 0, check = 0;
  OFFLOAD(map(from : WHOLE(numbers))) for (int i = 0; i < COUNT; i++) numbers[i] = i;
  OFFLOAD(map(to : WHOLE(numbers)) reduction(+ : sum)) for (int i = 0; i < COUNT; i++) sum += numbers[i];
  for (int i = 0; i < COUNT; i++) check += storage[i];
  printf("macro %d pragma %d\n", check, sum);

  // Clauses name one member and a buffer; the region reads two more.
  struct holder holder = {3, numbers, {9}, 6};
#pragma omp target map(to : holder.length) map(tofrom : holder.cells[0:holder.length])
  holder.cells[1] = holder.length * (holder.flag + 4), holder.cells[2] = holder.spare[0];
  printf("members %d %d %d\n", holder.length, numbers[1], numbers[2]);

  double complex z = 3 + I, out;
  _BitInt(40) odd = 1;
#pragma omp target map(from : out)
  out = z * (int)odd;
  printf("wide %.1f %.1f\n", creal(out), cimag(out));

  register int last, total = 0, mapped = 4;
  register long pinned __asm__("rbx") = 5;
  OFFLOAD(lastprivate(last) reduction(+ : total)) for (register int i = 0; i < 8; i++) last = i, total += i;
#pragma omp target map(mapped)
  mapped += 5;
  printf("registers %d %d %ld\n", last, total, mapped + pinned - 5);
}
