// Directives in the less usual places of C++, and with its less usual kinds of variable.
// expect: 6 10 3 4 24 5 9 7 12 2 499500 8
#include <cstdio>
#include <vector>
#include <array>
#include <utility>
namespace ns { int g = 1; namespace in { double w[2] = {1, 2}; } }
struct A { int x = 1; union { int u; float f; }; int &r; static int count; const int k = 3; unsigned bits : 3; A(int &r) : u(2), r(r), bits(3) {} };
int A::count = 0;
struct B : A { using A::A;
  int run() { int s = 0;
#pragma omp target teams distribute parallel for reduction(+ : s)
    for (unsigned i = 0; i < bits; i++) s += A::x + u - 1 + r * 0 + k - 3;
    return s; }
  void task() {
#pragma omp task
    r = 10;
#pragma omp taskwait
  }
  static int stat(int n) { int s = 0;
#pragma omp parallel for reduction(+ : s) default(none) shared(n)
    for (int i = 0; i < n; i++) s++;
    return s; }
};
template <class... T> int packs(T... v) { int s = 0;
#pragma omp target map(s)
  s = (v + ...);
  return s; }
template <int N> int nest() { int s = 0;
#pragma omp parallel for collapse(N) reduction(+ : s)
  for (int i = 0; i < 2; i++) for (int j = 0; j < 3; j++) for (int k = 0; k < 4; k++) s++;
  return s; }
auto global_lambda = [](int n) { int s = 0;
#pragma acc parallel loop reduction(+ : s)
  for (int i = 0; i < n; i++) s++;
  return s; };
struct Ctor { int v; Ctor(int n) try : v([n] { int s = 0;
#pragma omp target map(s)
  s = n;
  return s; }()) {
#pragma omp target
  v += 2;
} catch (...) {} };
int local_class() {
  int out = 0;
#pragma omp target map(out)
  { struct L { int a = 3; int get() const { return a * 4; } }; out = L().get(); }
  struct M { int z = 0; void go() {
#pragma omp target
    z = 2; } } m;
  m.go();
  return out + m.z - 2;
}
int main() {
  int held = 0; B b(held);
  int r0 = b.run(); b.task();
  int nn = 0;
  { using namespace ns;
#pragma omp target map(nn) firstprivate(g)
  nn = in::w[1] + ::ns::g + g; }
  std::vector<std::vector<int>> rows(2, std::vector<int>(1, 1));
  int cells = 0;
#pragma omp parallel for collapse(2) reduction(+ : cells)
  for (auto &row : rows) for (int &c : row) cells += c;
  std::vector<int> v(1000); long sum = 0;
#pragma omp taskloop shared(v)
  for (auto it = v.begin(); it < v.end(); it += 1) *it = it - v.begin();
#pragma omp taskloop reduction(+ : sum) shared(v)
  for (int x : v) sum += x;
  int caught = 0;
#pragma omp parallel num_threads(2) reduction(+ : caught)
  try { throw 4; } catch (int e) { caught += e; }
  std::printf("%d %d %d %d %d %d %d %d %d %d %ld %d\n", r0, held, B::stat(3), nn, nest<2>(), packs(2, 3), global_lambda(9), Ctor(5).v, local_class(), cells, sum, caught);
}
