// A call that no iteration makes is not made, even if it has no side effect.
// not-on gpu: a GPU has no `div`
// expect: 256
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = 255 + argc, d = argc - 1;
  float x[256], y[256];
  for (int i = 0; i < n; i++) x[i] = 1;
#pragma omp target teams loop map(to : x) map(from : y)
  for (int i = 0; i < n; i++) {
    float s = 0;
    for (int j = 0; j < n; j++) s += x[i] * x[j];
    if (s < 0) s += div(n, d).quot; // glibc declares div __attribute__((const))
    y[i] = s;
  }
  printf("%g\n", y[0]);
}
