// `target nowait` with `in_reduction` is deferred: these kernels wait for an event that their creator fulfils later.
// expect: sum 106, bins 0 4 8 0, whole 4 4, kept 2
#include <cstdio>
#include <omp.h>

template <class T> static void add_later(T &sum, T value, char &gate) {
#pragma omp target in_reduction(+ : sum) nowait depend(in : gate)
  sum += value;
}

// It cannot be moved as bytes, so its directive waits.
struct Count {
  int value = 0;
  Count() = default;
  Count(const Count &other) : value(other.value) {}
  Count &operator=(const Count &) = default;
};
#pragma omp declare reduction(+ : Count : omp_out.value += omp_in.value)

int main() {
  long sum = 100;
  int storage[4] = {}, *bins = storage, length = 2, whole[2] = {};
  Count kept;
  char gate;
#pragma omp taskgroup task_reduction(+ : sum, bins[1:length], whole, kept)
  {
#pragma omp target in_reduction(+ : kept) nowait
    kept.value += 2;
    omp_event_handle_t opened;
#pragma omp task detach(opened) depend(out : gate)
    ;
    for (long i = 0; i < 4; i++) {
      add_later(sum, i, gate);
#pragma omp target in_reduction(+ : bins[1:length], whole) nowait depend(in : gate)
      bins[1] += 1, bins[2] += 2, whole[0]++, whole[1]++;
    }
    omp_fulfill_event(opened);
  }
  std::printf("sum %ld, bins %d %d %d %d, whole %d %d, kept %d\n", sum, bins[0], bins[1], bins[2], bins[3], whole[0],
              whole[1], kept.value);
}
