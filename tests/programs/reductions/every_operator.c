// Each operator on each kind of type, from an original that is not the identity.
// expect: 5057 -5043 2048 16 255 101 0 1
// expect: min -100 1 -1.5 1 max -1 200 -0.5 1
// expect: infinite 1 complex 101.0 200.0 -4.0 0.0
// expect: rows 0 0 25 25 25 25 element 100 matrix 25 1275
// expect: declared 100 99
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

struct best { int value, index; };
static void better(struct best *out, const struct best *in) { if (in->value > out->value) *out = *in; }
#pragma omp declare reduction(argmax : struct best : better(&omp_out, &omp_in)) initializer(omp_priv = {-1, -1})
#define LOOP for (int i = 1; i <= 100; i++)

int main(void) {
  int sum = 7, difference = 7, masked = 0x30, flipped = 1;
  long product = 2;
  unsigned char joined = 128;
  bool all = true, any = false;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(- : difference) reduction(* : product) \
    reduction(& : masked) reduction(| : joined) reduction(^ : flipped) reduction(&& : all) reduction(|| : any)
  LOOP {
    sum += i, difference -= i, product *= i % 10 ? 1 : 2;
    masked &= i | 16, joined |= i, flipped ^= i;
    all = all && i != 50, any = any || i == 50;
  }
  printf("%d %d %ld %d %d %d %d %d\n", sum, difference, product, masked, joined, flipped, all, any);

  signed char low = 0, high = -120;
  unsigned least = 9, most = 0;
  float smallest = 5;
  double largest = -9, bottom = -INFINITY;
  bool every = true, some = false;
#pragma omp target teams distribute parallel for reduction(min : low, least, smallest, every) \
    reduction(max : high, most, largest, some, bottom)
  LOOP {
    low = -i < low ? -i : low, high = -i > high ? -i : high;
    least = i < least ? i : least, most = 2 * i > most ? 2 * i : most;
    smallest = fminf(smallest, i - 2.5f), largest = fmax(largest, 0.5 - i);
    some = some > (i == 3) ? some : i == 3;
  }
  printf("min %d %u %.1f %d max %d %u %.1f %d\n", low, least, smallest, every, high, most, largest, some);

  double complex total = 1;
  float complex turned = 1;
#pragma omp target teams distribute parallel for reduction(+ : total) reduction(* : turned)
  LOOP total += 1 + 2 * I, turned *= i <= 4 ? 1 + I : 1;
  printf("infinite %d complex %.1f %.1f %.1f %.1f\n", isinf(bottom) != 0, creal(total), cimag(total), crealf(turned),
         fabsf(cimagf(turned)));

  int rows[3][2] = {{0}}, list[4] = {0}, matrix[2][2] = {{0}};
#pragma omp target teams distribute parallel for reduction(+ : rows[1:2][:], list[2], matrix)
  LOOP rows[1 + i % 2][i / 2 % 2]++, list[2]++, matrix[0][0] += i % 4 == 0, matrix[1][1] += i <= 50 ? i : 0;
  printf("rows %d %d %d %d %d %d element %d matrix %d %d\n", rows[0][0], rows[0][1], rows[1][0], rows[1][1], rows[2][0],
         rows[2][1], list[2], matrix[0][0], matrix[1][1]);

  struct best best = {0, 0};
#pragma omp target teams distribute parallel for reduction(argmax : best)
  LOOP better(&best, &(struct best){i, i - 1});
  printf("declared %d %d\n", best.value, best.index);
}
