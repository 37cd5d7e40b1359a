// Chains and a diamond of deferred operations, mixed with host tasks and with kernels that map their own data.
// expect: chain 1 diamond 1
// expect: own maps 23
// expect: captured 0 1 2 3
#include <stdio.h>
enum { N = 256, STEPS = 100 };
int main(void) {
  static unsigned a[N], left[N], right[N];
  unsigned expected = 0;
#pragma omp target enter data map(to : a) map(alloc : left, right) nowait depend(out : a)
  for (unsigned step = 0; step < STEPS; step++) {
    expected = expected * 3 + step;
#pragma omp target teams distribute parallel for nowait depend(inout : a)
    for (int i = 0; i < N; i++) a[i] = a[i] * 3 + step;
  }
  int chain;
#pragma omp target update from(a) nowait depend(inout : a)
#pragma omp task depend(in : a) shared(chain)
  chain = a[N - 1] == expected;
#pragma omp target teams distribute parallel for nowait depend(in : a) depend(out : left)
  for (int i = 0; i < N; i++) left[i] = a[i] + 1;
#pragma omp target teams distribute parallel for nowait depend(in : a) depend(out : right)
  for (int i = 0; i < N; i++) right[i] = a[i] + 2;
#pragma omp target teams distribute parallel for nowait depend(in : left, right) depend(out : a)
  for (int i = 0; i < N; i++) a[i] = left[i] * right[i];
#pragma omp target exit data map(from : a) map(release : left, right) depend(in : a)
  printf("chain %d diamond %d\n", chain, a[7] == (expected + 1) * (expected + 2));

  int v[1] = {1}, w[1];
#pragma omp target map(v) nowait depend(inout : v)
  v[0] += 10;
#pragma omp target map(to : v) map(from : w) nowait depend(in : v) depend(out : w)
  w[0] = v[0] + 1;
#pragma omp taskwait
  printf("own maps %d\n", v[0] + w[0]);

  int out[4];
  for (int i = 0; i < 4; i++) {
    int value[20] = {[19] = i};
#pragma omp target firstprivate(value) map(from : out[i:1]) nowait
    out[i] = value[19];
  }
#pragma omp taskwait
  printf("captured %d %d %d %d\n", out[0], out[1], out[2], out[3]);
}
