// Dependent bases, lambdas in members, parameter packs, and exceptions that stay inside their region.
// flags: -std=c++20
// expect: members 6 6.5 9
// expect: packs 0 6 7 10
// expect: caught 2 collapsed 12 12
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>

template <class T> struct Base {
  T base = 2;
  T get() const { return base; }
};

template <class T, int N> struct Derived : Base<T> {
  using Base<T>::base;
  static constexpr int size = N;
  T cells[N];

  void run() {
    [this] {
#pragma omp target teams distribute parallel for simd simdlen(N) num_teams(N)
      for (int i = 0; i < size; i++) cells[i] = this->get() + base + this->base;
    }();
    auto plus = [*this](auto term) {
      decltype(term) sum = 0;
#pragma omp target map(sum)
      sum = cells[0] + term;
      return sum;
    };
    std::printf("members %d %g", int(cells[1]), plus(0.5));
#pragma omp target enter data map(to : this[0:1])
#pragma omp target map(this->cells[0:N])
    cells[0] = 9;
#pragma omp target exit data map(from : this->cells) map(release : this[0:1])
    std::printf(" %d\n", int(cells[0]));
  }
};

template <class... A> int sum(A... terms) {
  int total;
#pragma omp target map(from : total)
  total = (terms + ... + 0);
  return total;
}

template <class F, class... A> void launch(int n, F kernel, A &&...arguments) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) kernel(i, std::forward<decltype(arguments)>(arguments)...);
}

template <int depth> int count_cells() {
  int cells = 0;
#pragma omp target teams distribute parallel for collapse(depth) reduction(+ : cells)
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 4; j++) cells++;
  return cells;
}

struct Scale { int by; };

int main() {
  Derived<int, 4>().run();

  int storage[2], *out = storage;
#pragma omp target data map(from : out[0:2])
  launch(2, [](int i, int *to, const Scale &scale, float shift) { to[i] = scale.by * i + shift; }, out, Scale{3}, 7.0f);
  std::printf("packs %d %d %d %d\n", sum(), sum(1, 2L, char(3)), storage[0], storage[1]);

  int caught = 0;
  std::string text = "fault";
#pragma omp parallel num_threads(2) firstprivate(text) reduction(+ : caught)
  try {
    throw std::runtime_error(text);
  } catch (const std::exception &error) {
    caught += error.what() == text;
  }
  std::printf("caught %d collapsed %d %d\n", caught, count_cells<1>(), count_cells<2>());
}
