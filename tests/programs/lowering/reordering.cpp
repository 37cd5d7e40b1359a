// Vectorised reductions skip NaNs as the serial loop does, and nothing but a reduction changes its order.
// expect: 96 -3 96 1.5e+03
// expect: (999,1998)
// expect: 1
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>

#pragma omp declare reduction(add : std::complex<double> : omp_out += omp_in)

int main() {
  const int n = 999;
  float a[n], top = -1e9f, bottom = 1e9f, other_top = -1e9f;
  double some = 0;
  for (int i = 0; i < n; i++) a[i] = i % 10 == 8 ? NAN : i % 100 - 3;
#pragma omp target teams distribute parallel for reduction(max : top, other_top) reduction(min : bottom) reduction(+ : some)
  for (int i = 0; i < n; i++) {
    if (a[i] > top) top = a[i];
    bottom = std::min(bottom, a[i]);
    other_top = std::fmax(other_top, a[i]);
    if (a[i] < 0) some += 50;
  }
  std::printf("%g %g %g %.2g\n", top, bottom, other_top, some);

  std::complex<double> z;
#pragma omp target teams distribute parallel for reduction(add : z) map(z)
  for (int i = 0; i < n; i++) z += std::complex<double>(1, 2);
  std::printf("(%g,%g)\n", z.real(), z.imag());

  // In order, each 1 is lost against the first term. In any other order some are kept.
  float count = 0;
  for (int i = 0; i < n; i++) a[i] = i == 0 ? 1 << 24 : 1;
#pragma omp target teams distribute parallel for reduction(+ : count)
  for (int row = 0; row < 64; row++) {
    float in_order = 0;
    for (int i = 0; i < n - row; i++) in_order += a[i];
    count += in_order == 1 << 24;
  }
  std::printf("%g\n", count / 64);
}
