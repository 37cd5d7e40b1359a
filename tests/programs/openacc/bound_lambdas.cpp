// not-on host: the host calls each function itself, not the one that it is bound to
// expect: host 1 2 device 30 40
// silent
#include <cstdio>

#pragma acc routine seq bind(third)
auto first = [](int) { return 1; };
#pragma acc routine seq bind(fourth)
int second(int) { return 2; }
int third(int x) { return 3 * x; }
auto fourth = [](int x) { return 4 * x; };

int main() {
  int a, b;
#pragma acc serial copyout(a, b)
  a = first(10), b = second(10);
  std::printf("host %d %d device %d %d\n", first(0), second(0), a, b);
}
