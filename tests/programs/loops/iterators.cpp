// Iterators, range-based loops, and counters whose type is a template argument.
// expect: 15 9 30 15
// expect: 10 15 15
#include <array>
#include <cstdio>
#include <vector>

template <class T, class F> long sum_between(T first, T last, F term) {
  long total = 0;
#pragma omp parallel for reduction(+ : total)
  for (T at = first; at != last; ++at) total += term(at);
  return total;
}

int main() {
  std::vector<int> values{1, 2, 3, 4, 5};
  std::array<int, 5> fixed{1, 2, 3, 4, 5};
  int all = 0, odd = 0, doubled = 0, offloaded = 0;
#pragma omp parallel for reduction(+ : all)
  for (auto at = values.begin(); at < values.end(); at++) all += *at;
#pragma omp parallel for reduction(+ : odd)
  for (std::vector<int>::iterator at = values.begin(); at <= values.end() - 1; at += 2) odd += *at;
  std::vector<int> copy = values;
#pragma omp parallel for
  for (int &value : copy) value *= 2;
  for (int value : copy) doubled += value;
#pragma omp target teams distribute parallel for reduction(+ : offloaded)
  for (int value : fixed) offloaded += value;
  std::printf("%d %d %d %d\n", all, odd, doubled, offloaded);

  auto dereference = [](auto at) { return *at; };
  std::printf("%ld %ld %ld\n", sum_between(0, 5, [](int k) { return k; }),
              sum_between(values.data(), values.data() + 5, dereference),
              sum_between(values.begin(), values.end(), dereference));
}
