// References, constants, members, templates and lambdas in and around kernels.
// expect: reference 5 constant 8 decltype 1
// expect: members 20 7 3 static 4
// expect: template 3 13 23 33
// expect: closures 4 14 24 counted 3
// expect: nested 24
// expect: bindings 3 enclosing 9
// expect: copied 11 original 1
#include <array>
#include <cstdio>

namespace outer { int level[2] = {1, 2}; }
constexpr int width = 4;

struct Base { int offset = 7; };
struct Grid : Base {
  int count = 2, *cells, &tally;
  static int shared[1];
  Grid(int *cells, int &tally) : cells(cells), tally(tally) {}
  int twice(int value) const { return 2 * value; }
  void fill() {
#pragma omp target teams distribute parallel for map(tofrom : cells[0:count])
    for (int i = 0; i < this->count; i++) cells[i] = i ? offset : twice(10);
#pragma omp target map(tofrom : tally)
    tally = count + 1, shared[0] = 4;
  }
};
int Grid::shared[1];

// Only the instantiation knows whether `source` is a number, a pointer, an array or a class.
int first(int value) { return value; }
int first(const int *values) { return values[0]; }
int first(const std::array<int, 2> &values) { return values[0]; }
template <class T> int read(T &source) {
  int result;
#pragma omp target map(from : result)
  result = first(source) + 3;
  return result;
}

template <class F> void each(int n, F body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) body(i);
}

struct Counted {
  int value = 1;
  Counted() = default;
  Counted(const Counted &other) : value(other.value + 10) {}
};

int main() {
  int value = 2, &alias = value, size = 0, unchanged = 0;
  const int depth = 2;
#pragma omp target map(tofrom : alias, size, unchanged)
  {
    std::array<char, width * depth> local;
    alias += outer::level[0] + outer::level[1];
    size = local.size();
    unchanged = 1;
    decltype(unchanged) copy = unchanged;
    copy++;
  }
  std::printf("reference %d constant %d decltype %d\n", value, size, unchanged);

  int cells[3] = {}, tally = 0;
  Grid(cells, tally).fill();
  std::printf("members %d %d %d static %d\n", cells[0], cells[1], tally, Grid::shared[0]);

  int number = 0, buffer[1] = {10}, *pointer = buffer, array[2] = {20};
  std::array<int, 2> object{30};
#pragma omp target data map(to : pointer[0:1])
  std::printf("template %d %d %d %d\n", read(number), read(pointer), read(array), read(object));

  int *out = cells, steps[3] = {0, 10, 20}, counted[1] = {0};
#pragma omp target data map(from : out[0:3])
  each(3, [=](int i) { out[i] = steps[i] + 4; });
  each(1, [&](int) { counted[0] = tally; });
  std::printf("closures %d %d %d counted %d\n", cells[0], cells[1], cells[2], counted[0]);

  // A closure inside a closure, passed by value.
  int fetched = 0;
  auto fetch = [&fetched, out](int i) { fetched = out[i]; };
  auto forward = [fetch](int i) { fetch(i); };
#pragma omp target map(to : out[0:3]) firstprivate(forward)
  forward(2);
  std::printf("nested %d\n", fetched);

  auto [low, high] = outer::level;
  int sum = 0, product = 1;
#pragma omp target map(from : sum)
  sum = low + high;
  [&] {
#pragma omp target teams distribute parallel for reduction(* : product)
    for (int i = 0; i < 2; i++) product *= sum;
  }();
  std::printf("bindings %d enclosing %d\n", sum, product);

  Counted original;
  int copied = 0;
#pragma omp target firstprivate(original) map(from : copied)
  copied = original.value;
  std::printf("copied %d original %d\n", copied, original.value);
}
