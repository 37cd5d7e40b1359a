// Variants of overloads, templates and members, through namespaces, default arguments and lambdas.
// not-on host: it tells the device from the host
// expect: host 1 10 11 4 5 6 1 3
// expect: device 2 10 21 40 50 60 2 30
// flags: -Wall -Werror
// silent
#include <cstdio>

namespace fast {
namespace {
int pick(int) { return -1; }
int pick(double) { return 2; }
} // namespace
int offset(int x, int by) { return 20 + x + by; }
} // namespace fast

namespace library {
#pragma omp declare variant(fast::pick) match(device = {kind(nohost)})
constexpr int pick(double) { return 1; }
int pick(const char *) { return 10; }
#pragma omp declare variant(fast::offset) match(device = {kind(nohost)})
int offset(int x, int by = 1) { return 10 + x + by; }
} // namespace library
static_assert(library::pick(0.) == 1, "constant evaluation is the host's");

template <class T> T scaled_away(T x) { return 10 * x; }
#pragma omp declare variant(scaled_away) match(construct = {target})
template <class T> T scaled(T x) { return x; }
template <class T> T through_template(T x) { return scaled(x); }

struct Counter {
  int count;
  int doubled() const { return get() * 2; }
  int get_away() const { return 10 * count; }
#pragma omp declare variant(get_away) match(device = {kind(nohost)})
  int get() const { return count; }
};

namespace shapes {
template <class T> T sides(T) { return 3; }
#pragma omp begin declare variant match(device = {kind(nohost)})
template <class T> T sides(T) { return 30; }
#pragma omp end declare variant
} // namespace shapes

template <class Function> void fill(int *out, Function function) {
  using namespace library;
  int values[] = {pick(1), pick("text"), offset(0), scaled<int>(4), through_template(5), Counter{3}.doubled(),
                  function(), shapes::sides(0)};
  for (int i = 0; i < 8; i++) out[i] = values[i];
}

void show(const char *place, const int *values) {
  std::printf("%s", place);
  for (int i = 0; i < 8; i++) std::printf(" %d", values[i]);
  std::printf("\n");
}

int main() {
  int values[8];
  auto lambda = [] { return library::pick(0.5); };
  fill(values, lambda);
  show("host", values);
#pragma omp target map(from : values)
  fill(values, lambda);
  show("device", values);
}
