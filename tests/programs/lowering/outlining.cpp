// Regions inside and around exception handling, with cleanups, early exits and variable arrays.
// expect: caught=400 skipped=100 alive=0
// expect: 4 55
#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <string>

static std::atomic<int> alive;
struct Guard {
  Guard() { alive++; }
  ~Guard() { alive--; }
};

int main(int argc, char **) {
  int caught = 0, skipped = 0;
  try {
    Guard outside;
#pragma omp parallel for num_threads(4) reduction(+ : caught, skipped)
    for (int i = 0; i < 300; i++) {
      Guard inside;
      if (i % 3 == 0) {
        skipped++;
        continue;
      }
      for (int round = 0;; round++) {
        std::string text(40, 'x');
        if (round == 2) break;
        try {
          throw std::runtime_error(text);
        } catch (const std::runtime_error &) {
          caught++;
        }
      }
    }
    throw 1;
  } catch (int) {
    std::printf("caught=%d skipped=%d alive=%d\n", caught, skipped, alive.load());
  }

  // `arrived` is shared, although only the region mentions it.
  int arrived, n = argc + 9;
#pragma omp parallel num_threads(4)
  {
    int sum = 0;
#pragma omp single
    arrived = 0;
    for (int round = 0; round < 100000; round++) {
      int terms[n];
      for (int i = 0; i < n; i++) terms[i] = i + 1;
      sum = 0;
      for (int i = 0; i < n; i++) sum += terms[i];
    }
#pragma omp atomic
    arrived++;
#pragma omp barrier
#pragma omp single
    std::printf("%d %d\n", arrived, sum);
  }
}
