// Every kind of copy has the alignment that its variable's declaration or type asks for.
// expect: 0 0 0 0 0
#include <cstdint>
#include <cstdio>

__attribute__((noinline)) static int off(const void *p) {
  volatile uintptr_t at = (uintptr_t)p;
  return at % 256 != 0;
}
struct alignas(256) Line { float x[4]; };
struct Counted {
  int uses = 0;
  Counted() {}
  Counted(const Counted &other) : uses(other.uses + 1) {}
};

template <class T> int dependent() {
  alignas(256) T value{}, array[3] = {};
  int wrong = 0;
#pragma omp target firstprivate(value, array) map(wrong)
  wrong |= off(&value) | off(array);
#pragma omp parallel num_threads(2) firstprivate(value) private(array) reduction(| : wrong)
  wrong |= off(&value) | off(array);
  return wrong;
}

int main() {
  alignas(256) float first[8] = {1}, fresh[8], mapped[8] = {}, sums[8] = {}, part[8] = {}, scalar = 0, total = 0;
  alignas(256) Counted counted;
  Line line{};
  int kernel = 0, threads = 0, tasks = 0, openacc = 0;
#define ALL (off(first) | off(fresh) | off(mapped) | off(&scalar) | off(&counted) | off(&line))
#define REDUCED (off(sums) | off(part) | off(&total))
#pragma omp target firstprivate(first, scalar, counted, line) private(fresh) map(kernel)
  kernel |= ALL;
#pragma omp target teams distribute parallel for firstprivate(first, scalar, counted, line) lastprivate(fresh) \
    reduction(+ : sums, part[:4], total) reduction(| : kernel)
  for (int i = 0; i < 8; i++) kernel |= ALL | REDUCED;
#pragma omp parallel num_threads(2) firstprivate(first, scalar, counted, line) private(fresh) allocate(first) \
    reduction(+ : sums, part[:4], total) reduction(| : threads)
  threads |= ALL | REDUCED;
#pragma omp task firstprivate(first, scalar, counted, line) private(fresh) shared(tasks, mapped)
#pragma omp parallel num_threads(1) firstprivate(first, mapped)
  tasks |= ALL;
#pragma omp taskwait
#pragma omp taskloop firstprivate(first, scalar, counted, line) private(fresh) shared(mapped) reduction(| : tasks)
  for (int i = 0; i < 8; i++) tasks |= ALL;
#pragma acc parallel loop firstprivate(first[:4], counted, line) private(fresh) reduction(+ : sums, part[:4], total) \
    reduction(| : openacc)
  for (int i = 0; i < 8; i++) openacc |= ALL | REDUCED;
  std::printf("%d %d %d %d %d\n", kernel, threads, tasks, openacc, dependent<double>() | dependent<Line>());
}
