// One of each mapping fault. With FIXED, as in openmp_mapping_corrected.c, each has the directive that the report asks for.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// run-fails
// says: faults at 13 lines
// says: `weights[2]`, but the host
// says: #pragma omp target update to(weights
// says: map(tofrom: result
// says: nothing has initialised
// says: came back from the device uninitialised
// says: `row[8]`, which is outside the mapped section `row[0:8]`
// says: no longer on the device
// says: through a device pointer
// says: `holder.cells` through a host pointer
// says: the target of `row` through a host pointer
// says: `map(row[0:n])`
// says: `scratch[0]`, but the host has a newer value
// says: while it is mapped
// says: host object of 32 bytes
// says: still mapped at exit
#include <omp.h>
#include <stdlib.h>

#include "either.h"

int scale = 1;
#pragma omp declare target enter(scale)
static volatile int sink;

static void global_is_stale(void) {
  int seen;
  scale = 3; // <- reported
  EITHER(, _Pragma("omp target update to(scale)"))
#pragma omp target map(from : seen)
  seen = scale; // <- reported
}

static void device_copy_is_stale(void) {
  int weights[4] = {0}, seen;
#pragma omp target data map(to : weights) // <- reported
  {
    weights[2] = 5; // <- reported
    EITHER(, _Pragma("omp target update to(weights[2:1])"))
#pragma omp target map(from : seen)
    seen = weights[1] + weights[2]; // <- reported
  }
}

static void result_is_lost(void) {
  int result[2] = {0};
#pragma omp target map(EITHER(to, tofrom) : result)
  result[1] = 7; // <- reported
  sink = result[1]; // <- reported
}

static void nothing_initialised_it(void) {
  int total[2] = {1, 1}, half[2] = {1, 1};
#pragma omp target map(EITHER(from, tofrom) : total, half)
  half[0] = total[0] + 1; // <- reported
  sink = half[1]; // <- reported
}

static void pointers_go_astray(void) {
  int *row = calloc(16, sizeof *row), *on_device, seen;
#pragma omp target map(row[0:EITHER(8, 9)]) // <- reported
  row[8] = 1; // <- reported
#pragma omp target data map(to : row[0:16])
  on_device = omp_get_mapped_ptr(row, omp_get_default_device());
  sink = *EITHER(on_device, row); // <- reported
#pragma omp target is_device_ptr(on_device) map(to : row[0:1]) map(from : seen)
  seen = *EITHER(on_device, row); // <- reported
  struct { int *cells; } holder = {row};
#pragma omp target map(to : holder, holder.cells[0:EITHER(0, 16)]) map(from : seen)
  seen = holder.cells[0]; // <- reported
#pragma omp target FIX(map(row[0:1]))
  row[0] = 2; // <- reported
  free(row);
}

// The second call finds the first one's variable present.
static void outlives_its_variable(int value) {
  int scratch[1] = {value}, seen;
#pragma omp target enter data map(to : scratch)
#pragma omp target map(from : seen)
  seen = scratch[0]; // <- reported
  FIX(_Pragma("omp target exit data map(release : scratch)"))
}

static void storage_is_misused(void) {
  int *cells = calloc(8, sizeof *cells); // <- reported
#pragma omp target enter data map(alloc : cells[4:EITHER(8, 4)]) // <- reported
  EITHER(, _Pragma("omp target exit data map(delete : cells[4:4])"))
  free(cells); // <- reported
}

int main(void) {
  global_is_stale();
  device_copy_is_stale();
  result_is_lost();
  nothing_initialised_it();
  pointers_go_astray();
  storage_is_misused();
  for (volatile int value = 1; value < 3; value++) outlives_its_variable(value);
}
