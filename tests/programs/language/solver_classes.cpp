// Classes in the style of OpenACC applications, which keep their own data on the device.
// expect: solved 1 in 50 steps
// expect: particles 300 4 12
// expect: control 6 10 45 3
#include <algorithm>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#define LEAST(a, b) ({ __typeof__(a) first = (a), second = (b); first < second ? first : second; })

template <typename T> class Vector {
public:
  typedef T value_type;
  explicit Vector(size_t n, T value = 0) : size_(n), data_(new T[n]) {
#pragma acc enter data copyin(this) create(data_[0 : size_])
    fill(value);
  }
  ~Vector() {
#pragma acc exit data delete (data_, this)
    delete[] data_;
  }
#pragma acc routine seq
  T &operator[](size_t i) const { return data_[i]; }
  size_t size() const { return size_; }
  void fill(T value) {
#pragma acc parallel loop present(this, data_)
    for (size_t i = 0; i < size_; ++i) data_[i] = value;
  }
  T dot(const Vector &other) const;
  void combine(T alpha, const Vector &x, T beta) {
    T *__restrict out = data_;
    const T *__restrict in = x.data_;
#pragma acc kernels present(out, in)
    {
      using Count = decltype(size_);
      const Count n = size_;
      for (Count i = 0; i < n; ++i) out[i] = alpha * in[i] + beta * out[i];
    }
  }
  void fetch() {
#pragma acc update self(data_[:size_])
  }

private:
  size_t size_;
  T *data_;
};
template <typename T> T Vector<T>::dot(const Vector &other) const {
  T sum{};
#pragma acc parallel loop reduction(+ : sum) default(present)
  for (size_t i = 0; i < size(); ++i) sum += (*this)[i] * other[i];
  return sum;
}

struct Matrix {
  std::vector<int> starts{0}, columns;
  std::vector<double> values;
  template <class V> void multiply(const V &x, V &y) const {
    auto *start = starts.data(), *column = columns.data();
    auto value = values.data();
    const int rows = starts.size() - 1;
#pragma acc parallel loop gang copyin(start[:rows + 1], column[:columns.size()], value[:values.size()]) present(x, y)
    for (int r = 0; r < rows; r++) {
      typename V::value_type sum = 0;
#pragma acc loop vector reduction(+ : sum)
      for (int k = start[r]; k < start[r + 1]; k++) sum += value[k] * x[column[k]];
      y[r] = sum;
    }
  }
};

struct Vec3 {
  double x = 0, y = 0, z = 0;
  Vec3 &operator+=(const Vec3 &o) { return x += o.x, y += o.y, z += o.z, *this; }
  friend Vec3 operator*(double s, const Vec3 &v) { return {s * v.x, s * v.y, s * v.z}; }
};
#pragma omp declare reduction(+ : Vec3 : omp_out += omp_in)

enum class Kind : char { fixed, free };
struct Particle { Vec3 position, velocity{1, 2, 3}; Kind kind = Kind::free; };

static void particles(const double weights[3]) {
  std::vector<Particle> all(100);
  auto *p = all.data();
  auto w = weights;
  const std::map<std::string, double> settings{{"dt", 0.5}};
  const double &dt = settings.at("dt");
#pragma acc kernels loop independent copy(p[:all.size()]) copyin(w[:3])
  for (int i = 0; i < 100; i++) {
    auto &[position, velocity, kind] = p[i];
    switch (kind) {
    case Kind::fixed: continue;
    default: position += dt * w[1] * velocity;
    }
  }
  Vec3 centre;
#pragma omp parallel for reduction(+ : centre) schedule(dynamic, LEAST(4, 8))
  for (auto it = all.cbegin(); it != all.cend(); ++it) centre += it->position;
  std::complex<double> phase = 0, cells[4];
#pragma acc kernels
  for (int i = 0; i < 4; i++) cells[i] = std::complex<double>(1, 3) * std::abs(std::complex<double>(0, 1));
#pragma omp target teams distribute parallel for reduction(+ : phase)
  for (int i = 0; i < 4; i++) phase += cells[i];
  std::printf("particles %g %g %g\n", centre.z, phase.real(), phase.imag());
}

static void control(int n) {
  int a[10] = {}, steps = 0, sum = 0, found = -1;
#pragma acc kernels
  {
    typedef int Counter;
    while (steps < 6) steps++;
#pragma unroll 2
    for (Counter i = 0; i < LEAST(n, 10); i++) a[i] = i;
    if (int twice = 2 * n; twice > 3)
      for (Counter i = 0; i < 10; i++) sum += a[i];
    for (int i = 0, j = 9; i < j; i++, j--)
      if (a[i] == 3) { found = i; break; }
  }
  int count = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : count)
  for (int i = 0; i < LEAST(n, 5); i++) {
    using Inner = short;
    for (Inner j = 0; j < 2; j++) count++;
  }
  std::printf("control %d %d %d %d\n", steps, count, sum, found);
}

int main() {
  const int n = 100;
  Matrix m;
  for (int r = 0; r < n; r++) {
    for (int c = std::max(r - 1, 0); c <= std::min(r + 1, n - 1); c++) m.columns.push_back(c), m.values.push_back(c == r ? 2 : -1);
    m.starts.push_back(m.columns.size());
  }
  Vector<double> x(n), r(n, 1), p(n, 1), q(n);
  int steps = 0;
  for (double old = r.dot(r); old > 1e-18; steps++) {
    m.multiply(p, q);
    const double alpha = old / p.dot(q);
    x.combine(alpha, p, 1), r.combine(-alpha, q, 1);
    const double now = r.dot(r);
    p.combine(1, r, now / old), old = now;
  }
  x.fetch();
  std::printf("solved %d in %d steps\n", std::abs(x[0] - 50) < 1e-6, steps);
  const double weights[3] = {1, 2, 3};
  particles(weights), control(n);
}
