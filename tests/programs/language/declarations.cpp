// `declare target` on overloads, templates and namespaces; the attribute spelling; `allocate`.
// not-on host: it tells the device's variables from the host's
// expect: 3 2.5 4 device 10 host 11 linked 6
// expect: attributes 10 aligned 1
#include <cstdio>
#include <omp.h>

namespace physics {
int scale(int x) { return 3 * x; }
double scale(double x) { return 2.5 * x; }
template <class T> T square(T x) { return x * x; }
int steps = 10, linked[2] = {1, 2};
#pragma omp declare target enter(scale, square)
} // namespace physics
#pragma omp declare target(physics::steps)
#pragma omp declare target link(physics::linked)

int triple_linked() { return physics::linked[1] *= 3; }

int main() {
  int whole, squared, seen;
  double real;
  physics::steps++;
#pragma omp target map(from : whole, real, squared, seen) map(physics::linked)
  {
    whole = physics::scale(1), real = physics::scale(1.0), squared = physics::square(2);
    seen = physics::steps;
    triple_linked();
  }
  std::printf("%d %.1f %d device %d host %d linked %d\n", whole, real, squared, seen, physics::steps, physics::linked[1]);

  int total = 0;
  [[omp::sequence(directive(target map(total)), omp::directive(parallel for, reduction(+ : total)))]]
  for (int i = 0; i < 5; i++) total += i;
  [[using omp: directive(taskwait)]];
  char bytes[3] = {1};
#pragma omp allocate(bytes) align(256) allocator(omp_default_mem_alloc)
  std::printf("attributes %d aligned %d\n", total, bytes[0] == 1 && (unsigned long)bytes % 256 == 0);
}
