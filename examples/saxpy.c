// The smallest useful offload program. Run it with FERRY_TRACE=1 to see each allocation, copy and launch:
// `x` only goes to the device, `y` goes there and back, and both stay there between the two kernels.
//
// not-on host: it prints where it ran
// expect: y[0] = 5, sum = 5000000, computed on a device
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const int n = 1000000;
  float *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
  for (int i = 0; i < n; i++) x[i] = 2, y[i] = 1;

  float a = 2;
  double sum = 0;
  int on_host = 1;
#pragma omp target data map(to : x[:n]) map(tofrom : y[:n])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) y[i] += a * x[i];

#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(&& : on_host)
    for (int i = 0; i < n; i++) {
      sum += y[i];
      on_host = on_host && omp_is_initial_device();
    }
  }

  printf("y[0] = %g, sum = %.0f, computed on %s\n", y[0], sum, on_host ? "the host" : "a device");
  free(x);
  free(y);
}
