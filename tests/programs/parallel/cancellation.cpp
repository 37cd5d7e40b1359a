// Each kind of cancellation stops its construct, destroys its copies, and leaves the team fit for what follows.
// env: OMP_CANCELLATION=true
// expect: enabled 1
// expect: loop: finished 0, next loop 100
// expect: sections: finished 0
// expect: parallel: passed 0, alive 0, next region 3
// expect: taskgroup: ran 0, alive 0, outside 1
#include <atomic>
#include <cstdio>
#include <omp.h>

static std::atomic<int> alive;
struct Guard {
  Guard() { alive++; }
  Guard(const Guard &) { alive++; }
  ~Guard() { alive--; }
};

int main() {
  std::printf("enabled %d\n", omp_get_cancellation());
  std::atomic<int> finished(0), next(0);
#pragma omp parallel num_threads(3)
  for (int round = 0; round < 10; round++) {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 1000; i++) {
#pragma omp cancel for if (i == 0)
      // Only a cancellation gets a thread out of here.
      while (finished == 0) {
#pragma omp cancellation point for
      }
      finished++;
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 10; i++) next++;
  }
  std::printf("loop: finished %d, next loop %d\n", +finished, +next);

#pragma omp parallel num_threads(2)
#pragma omp sections
  {
    {
#pragma omp cancel sections
      finished++;
    }
#pragma omp section
    while (finished == 0) {
#pragma omp cancellation point sections
    }
  }
  std::printf("sections: finished %d\n", +finished);

  next = 0;
#pragma omp parallel num_threads(3)
  {
    Guard guard;
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
    finished++;
  }
#pragma omp parallel num_threads(3)
  {
#pragma omp barrier
    next++;
  }
  std::printf("parallel: passed %d, alive %d, next region %d\n", +finished, +alive, +next);

  int gate, outside = 0;
#pragma omp parallel masked num_threads(3)
  {
    Guard guard;
#pragma omp taskgroup
    {
#pragma omp task depend(out : gate)
      {
#pragma omp cancel taskgroup
        finished++;
      }
      for (int i = 0; i < 20; i++)
#pragma omp task depend(in : gate) firstprivate(guard)
        finished++;
    }
#pragma omp task
    outside++;
  }
  std::printf("taskgroup: ran %d, alive %d, outside %d\n", +finished, +alive, outside);
}
