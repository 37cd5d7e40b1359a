// `kernels` sees writes and dependences through unions, references, operators and structured bindings.
// expect: scalars 5 3 4 7 8 9 2
// expect: sections 5 3 2 1 6
// expect: loops 999 999 999 999 999 999
// expect: bindings 12 3 20 14 9
#include <complex>
#include <cstdio>
#include <tuple>
#include <utility>

struct Source { int value; };
static Source &operator>>(Source &source, int &x) { return x = source.value, source; }
struct Holder { int &to; };
struct Body { double x; };
static void twice(double &x) { x *= 2; }
const int n = 1000;
struct Shifted {
  int *cells;
  int &operator[](int i) const { return cells[i + 1]; }
};

template <class S, class T> void read(S source, T &result) {
  T x = 0;
#pragma acc kernels
  source >> x;
  result = x;
}

static void scalars(int one) {
  int x = 0, y = 0, other = 0, cast = 0, held = 0, late = 0;
  double _Complex z = 0;
  union { int u; unsigned w; };
  u = 0;
  Source source{5};
#pragma acc kernels
  {
    source >> x;
    (one ? y : other) = 3;
    __imag__ z = 4;
    (unsigned &)cast = 7;
    Holder holder{held};
    holder.to = 8;
    w = 9;
  }
  read(Source{2}, late);
  std::printf("scalars %d %d %g %d %d %d %d\n", x, y, __imag__ z, cast, held, u, late);
}

static void sections() {
  auto *z = new std::complex<double>[n];
  Body *p = new Body[n](), *q = new Body[n]();
  double *a = new double[n](), *b = new double[n](), *c = new double[n]();
  q[5].x = 3, a[5] = 1;
#pragma acc parallel loop
  for (int i = 0; i < n; i++) z[i] = std::complex<double>(i, 1);
#pragma acc kernels
  for (int i = 0; i < n; i++) p[i] = q[i];
#pragma acc parallel loop
  for (int i = 0; i < n; i++) twice(a[i]);
#pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    double &r = b[i];
    r = 1;
  }
#pragma acc parallel loop
  for (int i = 0; i < n; i++) (i < 0 ? c[i] : c[i]) = 6;
  std::printf("sections %g %g %g %g %g\n", z[5].real(), p[5].x, a[5], b[5], c[5]);
}

// In each loop, an iteration reads what the one before wrote.
static void loops() {
  static int a[n], b[n], c[n], d[n];
  static union { int wide[n]; struct { int first, rest[n - 1]; } split; } both;
  int (&same)[n] = a, count = 0, &alias = count;
#pragma acc kernels
  for (int i = 1; i < n; i++) same[i] = a[i - 1] + 1;
#pragma acc kernels
  for (int i = 0; i < n - 1; i++) both.split.rest[i] = both.wide[i] + 1;
#pragma acc kernels
  for (int i = 0; i < n - 1; i++) Shifted{b}[i] = b[i] + 1;
#pragma acc kernels
  for (int i = 0; i < n; i++) c[i] = alias, count++;
#pragma acc kernels
  for (int i = 1; i < n; i++) {
    int &before = d[i - 1];
    d[i] = before + 1;
  }
  std::pair<int, int> state{0, 0};
  auto &[position, spare] = state;
  static int e[n];
#pragma acc kernels
  for (int i = 0; i < n; i++) e[i] = position, state.first++;
  std::printf("loops %d %d %d %d %d %d\n", a[n - 1], both.wide[n - 1], b[n - 1], c[n - 1], d[n - 1], e[n - 1]);
}

static void bindings() {
  auto [scale, shift] = std::tuple<int, double>{3, 1.5};
  std::pair<int, int> pairs[4] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}}, result{0, 0};
  auto &[sum, last] = result;
#pragma omp target teams distribute parallel for reduction(+ : sum) lastprivate(last)
  for (int i = 0; i < 4; i++) sum += scale, last = 2 * shift;
  int seconds = 0, product = 0, task = 0;
#pragma omp parallel for reduction(+ : seconds)
  for (auto [x, y] : pairs) seconds += y;
#pragma acc parallel loop reduction(max : product)
  for (int i = 0; i < 4; i++) {
    auto &[x, y] = pairs[i];
    product = x * 2 > product ? x * 2 : product;
  }
#pragma omp task shared(task) firstprivate(scale)
  task = scale *= 3;
#pragma omp taskwait
  std::printf("bindings %d %d %d %d %d\n", result.first, result.second, seconds, product, task);
}

int main(int argc, char **) { scalars(argc), sections(), loops(), bindings(); }
