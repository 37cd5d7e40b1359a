// Members of a base that depends on a template argument, through `this->`, by qualified name and by `using`.
// expect: kernels 14 24 34 46
// expect: clauses 46 3 7 16 1
// expect: threads 20 4 9 6
// expect: tasks 11 12 4
// expect: openacc 12 22 46 32 0
// expect: parameter 8
#include <cstdio>
#include <omp.h>
#include <openacc.h>

template <class T> struct Extent {
  enum { rank = 1 };
  static constexpr int size = 4;
  int last = -1;
};
template <class T> struct Buffer : Extent<T> {
  T *cells;
  T offset = 10, total = 0, scratch = 0, bins[2] = {0, 0};
  T twice(T x) const { return 2 * x; }
};

template <class T> struct Grid : Buffer<T> {
  using Base = Buffer<T>;
  using Base::offset;
  using Base::size;
  using Base::total;

  void kernels() {
#pragma omp target teams distribute parallel for map(tofrom : this->cells[:4])
    for (int i = 0; i < size; i++) this->cells[i] += this->offset * Base::rank;
    std::printf("kernels %g", this->cells[3]);
#pragma omp target teams distribute parallel for map(tofrom : Base::cells[:4])
    for (int i = 0; i < Base::size; i++) Buffer<T>::cells[i] += Buffer<T>::offset;
    std::printf(" %g", this->cells[3]);
#pragma omp target data map(tofrom : this->cells[:4])
#pragma omp target teams loop
    for (int i = 0; i < this->size; i++) (*this).cells[i] += this->twice(offset) / 2;
    std::printf(" %g", this->cells[3]);
#pragma omp target teams distribute parallel for firstprivate(offset) reduction(+ : total)
    for (int i = 0; i < 4; i++) total += offset + i;
    std::printf(" %g\n", total);
  }

  void clauses() {
    total = 0;
#pragma omp target teams distribute parallel for firstprivate(this->offset) private(Base::scratch) \
    reduction(+ : this->total, Base::bins) lastprivate(this->last)
    for (int i = 0; i < 4; i++) {
      this->scratch = Base::offset + i;
      total += Base::scratch;
      this->bins[i % 2] += 3 + i % 2 - i / 2;
      Extent<T>::last = i;
    }
    T *on_device = nullptr;
#pragma omp target enter data map(to : this->offset, Base::cells[:4])
    offset = 16;
#pragma omp target update to(offset)
#pragma omp target map(from : Base::scratch)
    Base::scratch = offset;
#pragma omp target data use_device_ptr(this->cells)
    on_device = this->cells;
    int same = on_device == omp_get_mapped_ptr(this->cells, omp_get_default_device());
#pragma omp target exit data map(release : offset, this->cells[:4])
    std::printf("clauses %g %d %g %g %d\n", total, this->last, this->bins[1], this->scratch, same);
    offset = 10;
  }

  void threads() {
    total = 0, this->scratch = 0, this->bins[0] = 0;
    T steps = 0;
#pragma omp parallel num_threads(2) firstprivate(offset) reduction(+ : Base::total)
    this->total += offset, offset = 0;
#pragma omp parallel for linear(this->last : 2) reduction(+ : this->bins[:1]) reduction(max : steps)
    for (int i = 0; i < 3; i++) Base::bins[0] += 2, steps = this->last += 2;
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 4; i++) {
#pragma omp atomic
      this->scratch += 1;
    }
    std::printf("threads %g %g %g %g\n", total, this->scratch, steps, this->bins[0]);
  }

  void tasks() {
    total = 0;
    T seen = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task firstprivate(Base::offset) depend(out : this->scratch)
      this->scratch = ++offset;
#pragma omp task shared(seen) depend(in : Base::scratch)
      seen = this->scratch + 1;
#pragma omp taskloop reduction(+ : total)
      for (int i = 0; i < size; i++) this->total += 1;
    }
    std::printf("tasks %g %g %g\n", this->scratch, seen, total);
  }

  void openacc() {
    total = 0, this->cells[3] = 2;
#pragma acc enter data copyin(this[:1], this->cells[:4])
#pragma acc parallel loop present(this->cells)
    for (int i = 0; i < size; i++) this->cells[i] += offset;
#pragma acc update self(Base::cells[:4])
    std::printf("openacc %g", this->cells[3]);
#pragma acc kernels
    for (int i = 0; i < size; i++) Base::cells[i] += Base::offset;
#pragma acc update self(this->cells[:4])
    std::printf(" %g", this->cells[3]);
#pragma acc parallel loop
    for (int i = 0; i < size; i++) this->cells[i] += offset;
#pragma acc exit data copyout(this->cells[:4]) delete(this)
#pragma acc parallel loop firstprivate(offset) reduction(+ : total) private(this->scratch)
    for (int i = 0; i < 4; i++) Base::scratch = offset + i, total += this->scratch;
    int left = !acc_on_device(acc_device_host) || acc_get_device_type() != acc_device_host;
    std::printf(" %g %g %d\n", total, this->cells[3], left && acc_is_present(this, 1));
  }
};

template <class Base> struct Scaled : Base {
  void run() {
#pragma omp target teams distribute parallel for map(this->cells[:4])
    for (int i = 0; i < Base::size; i++) this->cells[i] = this->twice(i + Base::rank);
  }
};

int main() {
  double a[4] = {1, 2, 3, 4};
  Grid<double> g;
  g.cells = a;
  g.kernels(), g.clauses(), g.threads(), g.tasks(), g.openacc();
  Scaled<Buffer<double>> s;
  s.cells = a;
  s.run();
  std::printf("parameter %g\n", a[3]);
}
