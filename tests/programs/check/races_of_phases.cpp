// Races between a loop and the code around it, between tasks, in `ordered` loops, on memory that a kernel allocates,
// between atomic and plain accesses, and between accesses that only overlap.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// env: OMP_NUM_THREADS=1
// run-fails
// says: remove a `nowait`
// says: gangs cannot wait for each other
// says: the kernel reads `sum`, and another task writes it
// says: `depend(inout: second)`
// says: only one of the two is atomic
// says: `new` allocated it, 4 bytes
#include <cstdio>
#include <cstring>

#include "either.h"

constexpr int n = 16;

static int fibonacci(int k) {
  int x = k, y = 0;
  if (k < 2) return k;
#pragma omp task shared(x)
  x = fibonacci(k - 1);
#pragma omp task shared(y)
  y = fibonacci(k - 2);
#pragma omp taskwait
  return x + y;
}

int main() {
  int a[n] = {}, b[n] = {}, sum = 0, first = 0, second = 0, third = 0;
#pragma omp target parallel map(first)
  {
#pragma omp for EITHER(nowait, )
    for (int i = 0; i < n; i++) a[i] = i;
#pragma omp single
    first = a[n - 1]; // <- reported
  }
#pragma omp target parallel
  {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < n; i++) a[i] = i + 1;
#pragma omp for schedule(static)
    for (int i = 0; i < n; i++) b[i] = a[EITHER(n - 1 - i, i)]; // <- reported
  }
#pragma acc parallel
  {
#pragma acc loop gang
    for (int i = 0; i < n; i++) a[i] += i;
#pragma acc loop gang
    for (int i = 0; i < n; i++) b[i] += a[EITHER((i + 1) % n, i)]; // <- reported
  }
#pragma omp target teams distribute map(sum) FIX(reduction(+ : sum))
  for (int i = 0; i < 4; i++) {
#pragma omp parallel for reduction(+ : sum) // <- reported
    for (int j = 0; j < 4; j++) sum += a[4 * i + j];
  }
#pragma omp target teams distribute
  for (int i = 0; i < 2; i++) {
#pragma omp parallel
    {
      FIX(_Pragma("omp single"))
      b[i] += a[i]; // <- reported
    }
  }

#pragma omp target parallel map(sum, first, second, third)
  {
#pragma omp single
    {
#pragma omp taskloop FIX(reduction(+ : sum))
      for (int i = 0; i < n; i++) sum += b[i]; // <- reported
      int own = 0;
#pragma omp task shared(own)
      own = fibonacci(6);
      FIX(_Pragma("omp taskwait"))
      third = own; // <- reported
#pragma omp task depend(out : first)
      first += a[1];
#pragma omp task depend(in : first) FIX(depend(out : second))
      second = first;
#pragma omp task depend(in : first) FIX(depend(in : second))
      third += second + first; // <- reported
    }
#pragma omp for FIX(reduction(+ : sum))
    for (int i = 0; i < n; i++) sum += i; // <- reported
  }

#pragma omp target parallel for ordered map(first, second) FIX(reduction(+ : second))
  for (int i = 1; i < n; i++) {
    second += a[i]; // <- reported
    b[i] = i;
#pragma omp ordered
    first = first % 7 + b[i - 1];
  }
#pragma omp target parallel for ordered(1)
  for (int i = 1; i < n; i++) {
    FIX(_Pragma("omp ordered depend(sink : i - 1)"))
    b[i] += b[i - 1]; // <- reported
#pragma omp ordered depend(source)
  }

#pragma omp target map(third)
  {
    int *tally = new int(0);
#pragma omp parallel
    {
      int *scratch = new int[1];
#pragma omp for
      for (int i = 0; i < n; i++) {
        scratch[0] = a[i];
        FIX(_Pragma("omp atomic"))
        *tally += scratch[0]; // <- reported
      }
      delete[] scratch;
    }
    third += *tally;
    delete tally;
  }
#pragma omp target teams distribute parallel for map(third)
  for (int i = 0; i < 2; i++) {
    if (i == 0) {
#pragma omp atomic
      third += a[0];
    } else {
      FIX(_Pragma("omp atomic"))
      third += a[1]; // <- reported
    }
  }
  char packed[4 * n + 1] = {};
#pragma acc parallel loop
  for (int i = 0; i < n; i++) std::memcpy(packed + i * EITHER(3, 4) + 1, &a[i], 4); // <- reported
  FIX(std::printf("%d %d %d %d %d %d\n", sum, first, second, third, b[n - 1], packed[5]);)
}
