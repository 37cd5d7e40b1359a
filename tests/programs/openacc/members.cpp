// Templates, members, references and lambdas in OpenACC regions.
// expect: 110 110 21
// expect: gangs 9 halves 45
// silent
#include <cstdio>

template <class T> struct Vector {
  T *cells;
  int size;
  T factor = 2;
  explicit Vector(int n) : cells(new T[n]), size(n) {
#pragma acc enter data copyin(this[0 : 1]) create(cells[0 : size])
  }
  ~Vector() {
#pragma acc exit data delete (cells[0 : size], this[0 : 1])
    delete[] cells;
  }
  T at(int i) const { return cells[i]; }
  template <class F> void fill(F value) {
#pragma acc kernels present(cells[0 : size])
    {
#pragma acc loop independent
      for (int i = 0; i < size; i++) cells[i] = value(i);
      for (int i = 0; i < size; i++) cells[i] *= factor;
    }
  }
  T sum() const {
    T total = 0;
#pragma acc parallel loop reduction(+ : total) default(present)
    for (int i = 0; i < size; i++) total += at(i);
    return total;
  }
};

template <class T> static T run(int shift) {
  Vector<T> v(10);
  v.fill([=](int i) { return i + shift; });
  return v.sum();
}

static void add(int &total, const int (&values)[3]) {
#pragma acc kernels
  for (int i = 0; i < 3; i++) total += values[i];
}

template <class T> static void halve(T value, T &half) { half = value / 2; }

// Gangs, and threads too, need their own copies of scalars whose type only an instantiation knows.
template <class T> static void scratch() {
  T own = 2, gangs = 0, half, halves = 0;
#pragma acc parallel num_gangs(3) reduction(+ : gangs)
  gangs += ++own;
#pragma acc parallel loop reduction(+ : halves)
  for (int i = 0; i < 10; i++) {
    halve<T>(2 * i, half);
    halves += half;
  }
  std::printf("gangs %g halves %g\n", gangs, halves);
}

int main() {
  int total = 15, values[3] = {1, 2, 3};
  add(total, values);
  std::printf("%d %g %d\n", run<int>(1), run<double>(1), total);
  scratch<double>();
}
