// Each thread keeps its own copy from one region to the next, and copyin and copyprivate assign to it.
// expect: kept 4, copied 4, broadcast 4, constructed 4, primary 100
#include <cstdio>
#include <omp.h>
#include <string>

int counter = 7;
#pragma omp threadprivate(counter)
struct Names {
  static std::string current;
#pragma omp threadprivate(current)
};
std::string Names::current = "initial";

static int calls() {
  static int count = 0;
#pragma omp threadprivate(count)
  return ++count;
}

int main() {
  int kept = 0, copied = 0, broadcast = 0, constructed = 0;
#pragma omp parallel num_threads(4) reduction(+ : constructed)
  {
    constructed += counter == 7 && Names::current == "initial" && calls() == 1;
    counter = 100 + omp_get_thread_num();
  }
  int primary = counter;
#pragma omp parallel num_threads(4) reduction(+ : kept)
  kept += counter == 100 + omp_get_thread_num() && calls() == 2;

  counter = 5, Names::current = "a name too long to be stored within the string";
#pragma omp parallel num_threads(4) copyin(counter, Names::current) reduction(+ : copied, broadcast)
  {
    // The primary thread may change its copy at once.
    copied += counter++ == 5 && Names::current.size() == 46;
#pragma omp single copyprivate(counter)
    counter = 9;
    broadcast += counter == 9;
  }
  std::printf("kept %d, copied %d, broadcast %d, constructed %d, primary %d\n", kept, copied, broadcast, constructed, primary);
}
