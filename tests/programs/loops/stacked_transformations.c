// A transformation of a transformed loop still runs each iteration once, in the order that the standard gives.
// expect: 0 1 2 3 4 5 6 7 8 9 10
// expect: 00 01 02 10 11 12 20 21 22 03 13 23
// expect: 4950 4950
#include <stdio.h>
int main(int argc, char **argv) {
  const char *gap = "";
#pragma omp tile sizes(2)
#pragma omp tile sizes(2)
#pragma omp tile sizes(3)
  for (int i = 0; i < 10 + argc; i++) printf("%s%d", i ? " " : "", i);
  puts("");

#pragma omp tile sizes(2, 1)
#pragma omp tile sizes(2, 3)
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 4; j++) {
      printf("%s%d%d", gap, i, j), gap = " ";
    }
  puts("");

  int first = 0, second = 0;
#pragma omp target teams distribute parallel for reduction(+ : first)
#pragma omp tile sizes(3)
#pragma omp unroll partial(4)
  for (int i = 0; i < 100; i++) first += i;
#pragma omp parallel for reduction(+ : second)
#pragma omp unroll partial(2)
#pragma omp tile sizes(7)
  for (int i = 99; i >= 0; i--) second += i;
  printf("%d %d\n", first, second);
}
