// A device has its own globals and statics, runs their initialisers, and its pointers to them are its own.
// not-on host: with one memory, the host's writes would show
// expect: 30 7 14 5 2
// expect: 1
#include <cstdio>

#pragma omp begin declare target
int table[4] = {10, 20, 30, 40};
int *third = &table[2];
int *const pinned[] = {&table[0], &table[3]};
int seven() { return 7; }
int computed = seven();
struct Twice {
  int value;
  explicit Twice(int half) : value(2 * half) {}
} built(computed);
int count_calls() {
  static int calls;
  return ++calls;
}
#pragma omp end declare target

int main(int argc, char **) {
  table[2] = table[3] = computed = built.value = -1;
  int got[5];
#pragma omp target
  count_calls(), table[3] = 5;
#pragma omp target map(from : got)
  got[0] = *third, got[1] = computed, got[2] = built.value, got[3] = *pinned[argc], got[4] = count_calls();
  std::printf("%d %d %d %d %d\n%d\n", got[0], got[1], got[2], got[3], got[4], count_calls());
}
