// The operand of an atomic update may hold a lambda, also before C++20.
// expect: 5
#include <cstdio>
int main() {
  int a[2] = {0, 0}, k = 1;
#pragma acc parallel loop copy(a)
  for (int i = 0; i < 5; i++) {
#pragma acc atomic update
    a[([&] { return k; }())] += 1;
  }
  std::printf("%d\n", a[1]);
}
