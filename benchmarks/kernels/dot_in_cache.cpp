// `dot_in_cache.c` as a class template over a standard container.
#include <vector>

#include "bench.h"

template <class T> class Field {
  std::vector<T> values;

public:
  template <class Value> Field(size_t n, Value value) {
    for (size_t i = 0; i < n; i++) values.push_back(value(i));
    (void)PRESENT(values.data(), n);
  }

  ~Field() { RELEASE(values.data(), values.size()); }

  T dot(const Field &other) const {
    const T *a = values.data(), *b = other.values.data();
    size_t n = values.size();
    T sum{};
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (size_t i = 0; i < n; ++i) sum += a[i] * b[i];
    return sum;
  }
};

int main() {
  long n = sized(1 << 16, 1 << 20), exact = 0;
  Field<double> a(n, [](size_t i) { return i % 5; }), b(n, [](size_t i) { return i % 7; });
  for (long i = 0; i < n; i++) exact += i % 5 * (i % 7);
  double sum = 0;
  while (timing())
    for (int run = 0; run < 100; run++) sum = a.dot(b);
  return finish(100, sum == exact);
}
