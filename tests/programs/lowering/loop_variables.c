// Loop variables of every width and direction, near their limits, alone and collapsed, under each kind of schedule.
// expect: 0 mismatches
#include <limits.h>
#include <stdio.h>

static int mismatches;
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SAME(clauses, loops, term) { \
    unsigned long serial = 0, spread = 0; \
    loops serial += (unsigned long)(term) * (term) + (term); \
    PRAGMA(omp target teams distribute parallel for clauses num_threads(3) reduction(+ : spread)) \
    loops spread += (unsigned long)(term) * (term) + (term); \
    if (serial != spread) mismatches++, printf("line %d\n", __LINE__); \
  }

int main(int argc, char **argv) {
  int three = argc + 2, none = argc - 1;
  SAME(, for (signed char i = -120; i < 100; i += 7), i)
  SAME(, for (unsigned short i = 65000; i > 300; i -= 211), i)
  SAME(, for (int i = INT_MAX - 100; i < INT_MAX; i++), i)
  SAME(, for (int i = 50; i >= -50; i -= three), i)
  SAME(, for (unsigned i = INT_MAX - 40u; i < INT_MAX + 400u; i += 3), i)
  SAME(, for (unsigned i = UINT_MAX; i > UINT_MAX - 99; i--), i)
  SAME(, for (long i = -(1L << 40); i < 1L << 40; i += 1L << 33), i)
  SAME(, for (unsigned long i = ULONG_MAX - 200; i < ULONG_MAX - 3; i += three), i)
  SAME(collapse(2), for (int i = 0; i < 5; i++) for (int j = 0; j < none; j++), i + j)
  SAME(collapse(3), for (int i = 7; i > 0; i--) for (long j = -2; j < three; j++) for (char k = 1; k < 30; k += 4),
       i * 10000 + j * 100 + k)
  SAME(collapse(3) schedule(static, 5) dist_schedule(static, 13),
       for (int i = 0; i < 4; i++) for (int j = 0; j < three; j++) for (int k = 0; k < 7; k++), i * 10000 + j * 100 + k)
  SAME(collapse(2) schedule(dynamic, 4), for (int i = 0; i < 33; i++) for (int j = 0; j < 1; j++), i * 100 + j)
  printf("%d mismatches\n", mismatches);
}
