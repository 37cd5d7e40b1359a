// Under unified shared memory a kernel uses the host's own globals, declared for the device or not.
// expect: 12 34 56 ferry
#include <cstdio>
#include <string>
#pragma omp requires unified_shared_memory

int declared = 1, linked = 3;
extern int elsewhere;
std::string name = "terry";
#pragma omp declare target enter(declared, name) link(linked)

static void append(int &number, int digit) { number = 10 * number + digit; }
static void through_a_routine() { append(elsewhere, 6); }
int elsewhere = 0;

int main() {
  elsewhere = 5;
#pragma omp target map(linked)
  {
    append(declared, 2), append(linked, 4), through_a_routine();
    name[0] = 'f';
  }
  std::printf("%d %d %d %s\n", declared, linked, elsewhere, name.c_str());
}
