// A layer in the style of Kokkos and RAJA: views, functors, policies, CRTP, and lambdas that kernels are handed.
// expect: axpy 1498.5 dot 2000 extremes 0 999
// expect: stencil 3992 fields 21
// expect: teams 4950 tuple 30 expression 14
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <limits>
#include <memory>
#include <tuple>
#include <type_traits>
#include <vector>

namespace layer {
using Index = std::ptrdiff_t;

template <class T, int Rank> class View {
  T *cells_ = nullptr;
  std::array<Index, Rank> extents_{};

public:
  View() = default;
  template <class... N> View(T *cells, N... extents) : cells_(cells), extents_{extents...} {}
  Index extent(int d) const { return extents_[d]; }
  T *data() const { return cells_; }
  T &operator()(Index i) const { return cells_[i]; }
  T &operator()(Index i, Index j) const { return cells_[i * extents_[Rank - 1] + j]; }
};

template <class T> class Buffer {
  std::vector<T> host_;
  T *device_ = nullptr;

public:
  explicit Buffer(std::size_t n, T value = T()) : host_(n, value) {
    T *p = host_.data();
#pragma omp target enter data map(to : p[:n])
#pragma omp target data use_device_ptr(p)
    device_ = p;
  }
  ~Buffer() {
#pragma omp target exit data map(delete : host_.data()[:host_.size()])
  }
  template <class... N> auto view(N... extents) { return View<T, sizeof...(N)>(device_, extents...); }
  const std::vector<T> &fetch() {
#pragma omp target update from(host_.data()[:host_.size()])
    return host_;
  }
};

struct Range { Index begin, end; };
template <int Rank> struct Box { std::array<Index, Rank> lower, upper; };

template <class Functor, class Policy> class ParallelFor {
  const Functor functor_;
  const Policy policy_;

public:
  ParallelFor(const Functor &functor, Policy policy) : functor_(functor), policy_(policy) {}
  void execute() const {
    Functor f(functor_);
    if constexpr (std::is_same_v<Policy, Range>) {
      const auto begin = policy_.begin, end = policy_.end;
#pragma omp target teams distribute parallel for map(to : f)
      for (auto i = begin; i < end; ++i) f(i);
    } else {
#pragma omp target teams loop collapse(2) firstprivate(f)
      for (Index i = policy_.lower[0]; i < policy_.upper[0]; ++i)
        for (Index j = policy_.lower[1]; j < policy_.upper[1]; ++j) f(i, j);
    }
  }
};
template <class Policy, class F> void parallel_for(Policy policy, F &&f) {
  ParallelFor<std::decay_t<F>, Policy>(f, policy).execute();
}

template <class T> struct Sum {
  using value_type = T;
  static void init(T &x) { x = 0; }
  static void join(T &x, const T &y) { x += y; }
};
template <class T> struct Extremes {
  struct value_type { T least, most; };
  static void init(value_type &x) { x = {std::numeric_limits<T>::max(), std::numeric_limits<T>::lowest()}; }
  static void join(value_type &x, const value_type &y) { x = {std::min(x.least, y.least), std::max(x.most, y.most)}; }
};
template <class Reducer, class F> auto parallel_reduce(Range range, const F &f) {
  using Value = typename Reducer::value_type;
#pragma omp declare reduction(custom:Value : Reducer::join(omp_out, omp_in)) initializer(Reducer::init(omp_priv))
  Value result;
  Reducer::init(result);
#pragma omp target teams distribute parallel for reduction(custom : result) map(to : f)
  for (Index i = range.begin; i < range.end; ++i) f(i, result);
  return result;
}

struct Team {
  int rank;
  template <class F> void each(int n, const F &f) const {
#pragma omp parallel for
    for (int i = 0; i < n; i++) f(i);
  }
};
template <class F> void for_teams(int league, F f) {
#pragma omp target teams distribute firstprivate(f)
  for (int t = 0; t < league; t++) f(Team{t});
}

template <class... A, class F> void launch(int n, F f, A... arguments) {
  auto packed = std::make_tuple(arguments...);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) std::apply([&](auto... each) { f(i, each...); }, packed);
}
} // namespace layer
using namespace layer;

template <class Derived> struct Operator {
  double weight = 1;
  void apply(View<double, 2> in, View<double, 2> out) const {
    const auto self = static_cast<const Derived &>(*this);
    parallel_for(Box<2>{{1, 0}, {in.extent(0) - 1, in.extent(1)}},
                 [=, w = weight](Index i, Index j) { out(i, j) = w * self.at(in, i, j); });
  }
};
struct Smooth : Operator<Smooth> {
  double at(const View<double, 2> &u, Index i, Index j) const { return u(i - 1, j) + u(i + 1, j); }
};

template <class Derived> struct Field {
  Derived &self() { return static_cast<Derived &>(*this); }
  double total() {
    double sum = 0;
#pragma omp target teams loop reduction(+ : sum) map(to : self())
    for (int i = 0; i < Derived::size; i++) sum += self().value(i);
    return sum;
  }
};
struct Ramp : Field<Ramp> {
  static constexpr int size = 4;
  double slope = 3.5;
  double value(int i) const { return slope * i; }
};

template <class L, class R> struct Plus {
  L left;
  R right;
  auto operator()(Index i) const { return left(i) + right(i); }
};
template <class L, class R> Plus<L, R> operator+(const L &left, const R &right) { return {left, right}; }

int main() {
  constexpr Index n = 1000;
  Buffer<double> xs(n), ys(n, 2), us(2 * n, 1), vs(2 * n);
  auto x = xs.view(n), y = ys.view(n);
  const double a = 1.5;
  const double dot = parallel_reduce<Sum<double>>({0, n}, [=](Index i, double &sum) { sum += y(i); });
  parallel_for(Range{0, n}, [=](Index i) { x(i) = i, y(i) = a * x(i); });
  auto [least, most] = parallel_reduce<Extremes<double>>({0, n}, [x](Index i, auto &seen) {
    seen.least = std::fmin(seen.least, x(i)), seen.most = std::fmax(seen.most, x(i));
  });
  std::printf("axpy %g dot %g extremes %g %g\n", ys.fetch().back(), dot, least, most);

  Smooth().apply(us.view(n, 2), vs.view(n, 2));
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (const double &v : vs.fetch()) total += v;
  std::printf("stencil %g fields %g\n", total, Ramp().total());

  auto grid = xs.view(10, 10);
  for_teams(10, [=](const Team &team) { team.each(10, [&](int j) { grid(team.rank, j) = 10 * team.rank + j; }); });
  const double teams = parallel_reduce<Sum<double>>({0, 100}, [=](Index i, double &sum) { sum += x(i); });
  launch(n, [](int i, auto view, int by, double shift) { view(i) = by * i + shift; }, y, 3, 0.0);
  const double tuple = ys.fetch()[10];
  parallel_for(Range{0, 4}, [y, e = x + x + y](Index i) { y(i) = e(i) - 1; });
  std::printf("teams %g tuple %g expression %g\n", teams, tuple, ys.fetch()[3]);
}
