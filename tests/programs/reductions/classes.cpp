// Reductions on class types, on members, and in templates.
// expect: 100 200 4950 4950.0
// expect: 100 50 50
// expect: 100
// expect: 100 99 0
#include <algorithm>
#include <complex>
#include <cstdio>
#include <vector>

template <class T> T sum_below(int n) {
  T total{};
#pragma omp target teams distribute parallel for reduction(+ : total)
  for (int i = 0; i < n; i++) total += T(i);
  return total;
}

struct Census {
  int people = 0, kinds[2] = {};
  void count() {
#pragma omp target teams distribute parallel for reduction(+ : people, kinds[0:2])
    for (int i = 0; i < 100; i++) people++, this->kinds[i % 2]++;
  }
};

#pragma omp declare reduction(append : std::vector<int> : omp_out.insert(omp_out.end(), omp_in.begin(), omp_in.end()))
struct Span {
  int low, high;
  explicit Span(int at) : low(at), high(at) {}
};
#pragma omp declare reduction(+ : Span : omp_out.low = std::min(omp_out.low, omp_in.low), \
    omp_out.high = std::max(omp_out.high, omp_in.high)) initializer(omp_priv(omp_orig))

namespace algebra {
inline int plus(int a, int b) { return a + b; }
#pragma omp declare reduction(sum : int : omp_out = plus(omp_out, omp_in))
} // namespace algebra

template <class T> T gather() {
  T found;
#pragma omp parallel for reduction(append : found)
  for (int i = 0; i < 100; i++) found.push_back(i);
  return found;
}

int main() {
  std::complex<double> z;
#pragma omp target teams distribute parallel for reduction(+ : z)
  for (int i = 0; i < 100; i++) z += std::complex<double>(1, 2);
  std::printf("%.0f %.0f %d %.1f\n", z.real(), z.imag(), sum_below<int>(100), sum_below<std::complex<float>>(100).real());

  Census census;
  census.count();
  std::printf("%d %d %d\n", census.people, census.kinds[0], census.kinds[1]);

  int plus = 0;
#pragma omp target teams distribute parallel for reduction(algebra::sum : plus)
  for (int i = 0; i < 100; i++) plus++;
  std::printf("%d\n", plus);

  Span span(50);
#pragma omp target parallel for reduction(+ : span)
  for (int i = 0; i < 100; i++) span.low = std::min(span.low, i), span.high = std::max(span.high, i);
  std::printf("%zu %d %d\n", gather<std::vector<int>>().size(), span.high, span.low);
}
