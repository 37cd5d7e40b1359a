// Lambdas before, inside and around regions, with each kind of capture.
// expect: before 2 8
// expect: inside 16 19 38 43 45
// expect: stand-ins 12 8 20 7
// expect: around 6 9 15 30
// expect: openacc 7 14 6
#include <cstdio>

double bias = 3;

struct Filter {
  double gain = 2, v[4] = {1, 2, 3, 4};

  void stand_ins() {
#pragma omp target teams distribute parallel for firstprivate(gain)
    for (int i = 0; i < 4; i++) v[i] = [this](int k) { return v[k] * gain + 4; }(i);
    double sum = 0, seen = 0, last = 0;
#pragma omp parallel for num_threads(2) firstprivate(bias) reduction(+ : sum)
    for (int i = 0; i < 2; i++) {
      [] { bias = 4; }();
      sum += [=] { return bias; }();
    }
#pragma omp target map(from : seen)
    seen = [*this] { return gain * 10; }();
#pragma omp target map(from : last)
    last = [](double x) { return x + bias; }(4);
    std::printf("stand-ins %g %g %g %g\n", v[3], sum, seen, last);
  }
};

template <class F> void each(int n, F body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) body(i);
}

int main() {
  double v[4] = {1, 2, 3, 4}, gain = 2, shift = 3, unused = 1;
  auto show = [=] { return gain; };
  auto change = [&] { shift = 3; };
  change();
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 4; i++) v[i] *= gain;
  std::printf("before %g %g\n", show(), v[3]);

  double r[5];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 4; i++) v[i] = [=](double x) { return x * gain; }(v[i]);
  r[0] = v[3];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 4; i++) [&] { v[i] += shift; }();
  r[1] = v[3];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 4; i++) [g = gain, &own = v[i], unused]() mutable { own *= g++; }();
  r[2] = v[3];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 4; i++) v[i] = [&](auto x) { return [=](auto y) { return x + y + gain; }(shift); }(v[i]);
  r[3] = v[3];
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task
  [&v, &by = gain] { v[3] += by; }();
  std::printf("inside %g %g %g %g %g\n", r[0], r[1], r[2], r[3], v[3]);

  Filter().stand_ins();

  double *p = v, total = 0;
  [&] {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 4; i++) v[i] = gain * i;
  }();
  r[0] = v[3];
  [=, by = shift](auto n) {
#pragma omp target teams distribute parallel for map(p[:n])
    for (decltype(n) i = 0; i < n; i++) p[i] += by;
  }(4);
  r[1] = v[3];
#pragma omp target data map(p[:4])
  each(4, [=](int i) { p[i] += [&] { return gain * shift; }(); });
  [&total, p] {
#pragma omp target teams distribute parallel for reduction(+ : total) map(to : p[:4])
    for (int i = 0; i < 2; i++) total += p[3];
  }();
  std::printf("around %g %g %g %g\n", r[0], r[1], v[3], total);

  int found = 0;
#pragma acc parallel loop
  for (int i = 0; i < 4; i++) v[i] = [=] { return gain * 2 + i; }();
  r[0] = v[3];
  [&] {
#pragma acc kernels
    for (int i = 0; i < 4; i++) v[i] *= gain;
  }();
#pragma acc kernels
  [&] { found = 6; }();
  std::printf("openacc %g %g %d\n", r[0], v[3], found);
}
