// Each race shows with a single thread. With FIXED, as in races_corrected.cpp, each has its missing clause.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// env: OMP_THREAD_LIMIT=1
// run-fails
// says: faults at 6 lines
// says: data race
// says: sum
// says: scratch
// says: an unfinished `async` operation may be copying it
#include <cstdio>

#include "either.h"

int main() {
  const int n = 32;
  int a[n], b[n] = {}, bins[4] = {}, sum = 0, scratch = 0;
  for (int i = 0; i < n; i++) a[i] = i;
#pragma omp target teams distribute parallel for map(sum) FIX(reduction(+ : sum))
  for (int i = 0; i < n; i++) sum += a[i]; // <- reported
#pragma omp target parallel for FIX(private(scratch))
  for (int i = 0; i < n; i++) scratch = a[i], b[i] = scratch * 2; // <- reported
#pragma omp target teams distribute
  for (int row = 0; row < 8; row++) {
#pragma omp parallel for
    for (int column = 0; column < 4; column++) {
      FIX(_Pragma("omp atomic"))
      bins[column] += a[row * 4 + column]; // <- reported
    }
  }
#pragma acc parallel loop
  for (int i = 1; i < n; i++) b[i] = EITHER(b, a)[i - 1] + 1; // <- reported
#pragma omp target teams distribute
  for (int row = 0; row < 4; row++) {
    int partial = 0;
#pragma omp parallel for FIX(reduction(+ : partial))
    for (int column = 0; column < 8; column++) partial += a[row * 8 + column]; // <- reported
    bins[row] = partial;
  }
#pragma acc parallel loop copy(a) async(1) // <- reported
  for (int i = 0; i < n; i++) a[i]++;
#pragma acc wait(EITHER(3, 1)) async(2)
#pragma acc wait(2)
  std::printf("%s", a[0] < 0 ? "?" : ""); // <- reported
#pragma acc wait
  FIX(std::printf("%d %d %d\n", sum, b[n - 1], bins[3]);)
}
