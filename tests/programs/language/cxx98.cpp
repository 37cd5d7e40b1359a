// Members of a dependent base and constants in tasks, in C++98.
// flags: -std=c++98
// expect: 6 3 45
#include <cstdio>
template <class T> struct B { T *p; T k; };
template <class T> struct D : B<T> { T go() { T s = 0; const int n = sizeof(T) - 1;
#pragma omp target teams distribute parallel for map(this->p[:3]) reduction(+ : s)
  for (int i = 0; i < n; i++) s += this->p[i];
#pragma omp task
  { int a[n]; this->k = sizeof a / sizeof *a; }
#pragma omp taskwait
  return s; } };
int main() { int a[3] = {1, 2, 3}, s = 0; D<int> d; d.p = a; int r = d.go();
#pragma omp taskloop reduction(+ : s)
  for (int i = 0; i < 10; i++) s += i;
  std::printf("%d %d %d\n", r, d.k, s); }
