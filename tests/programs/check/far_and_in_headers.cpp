// An access far from its section, a private section that is too long, faults in the standard library's larger
// functions, and a structure that lanes share.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// run-fails
// says: faults at 5 lines
// says: the kernel reads `wide[0]`, which is outside the mapped section
// says: but the device has a newer value
// says: the host frees `data[ : 4]` while it is mapped
// says: `private(pair)`
// says: `firstprivate` covers bytes 0 to 19 of a host object of 16 bytes
#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "either.h"

int main() {
  const int n = 1 << 19;
  std::vector<int> table(n, 1), values{4, 3, 2, 1};
  int *wide = table.data(), *data = values.data(), corner = 0, products[4][4];
#pragma omp target map(to : wide[EITHER(n - 1, 0) : 1]) map(corner)
  corner = wide[0]; // <- reported
#pragma acc serial firstprivate(data[ : EITHER(5, 4)]) copy(corner) // <- reported
  corner *= data[3];
#pragma omp target enter data map(to : data[ : 4])
#pragma omp target
  data[1] = 7;
  FIX(_Pragma("omp target exit data map(from : data[ : 4])"))
  std::sort(values.begin(), values.end()); // <- reported
  values.resize(100);                      // <- reported
#pragma acc parallel loop gang
  for (int i = 0; i < 4; i++) {
    std::array<int, 2> pair;
#pragma acc loop vector FIX(private(pair))
    for (int j = 0; j < 4; j++) pair = {i, j}, products[i][j] = pair[0] * pair[1]; // <- reported
  }
  FIX(std::printf("%d %d %d\n", corner, values[3], products[3][3]);)
}
