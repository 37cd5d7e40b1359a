// Each kind of waste in OpenMP, and given an argument, each one's corrected twin. A comment `waste:` holds the finding
// for its line, and `exactly:` one that only FERRY_PROFILE_CONTENTS makes.
#include <math.h>
#include <omp.h>

enum { N = 1000, STEPS = 10 };
static double table[N], other[N], field[N], scratch[N], input[N];

static double slowly(double x) {
  for (int k = 0; k < 100000; k++) x = sqrt(x + k);
  return x;
}

static void wasteful(int offload) {
  double sum = 0;
  for (int step = 0; step < STEPS; step++) {
#pragma omp target teams loop map(to : table, other) reduction(+ : sum) // waste: `other` and `table` were sent again 9 times, 144 kB in all
    for (int i = 0; i < N; i++) sum += table[i] + other[i];
#pragma omp target teams loop map(alloc : scratch) // waste: `scratch` was allocated again 9 times, 72.0 kB in all
    for (int i = 0; i < N; i++) scratch[i] = i;
  }
#pragma omp target teams loop map(from : field)
  for (int i = 0; i < N; i++) field[i] = i;
#pragma omp target map(field) // waste: `field` was sent to the device once, 8.00 kB each way, just after coming back at waste.c:22
  for (int i = 0; i < N; i++) field[i]++;
#pragma omp target map(from : sum) // waste: the kernel ran on one thread
  for (int i = 0; i < 64; i++) sum = slowly(i ? sum : 0);
#pragma omp target teams loop if (offload) // waste: the kernel ran on the host
  for (int i = 0; i < N; i++) field[i]++;
#pragma omp target data map(input) // exactly: `input` was copied back unchanged once, 8.00 kB in all
  for (int step = 0; step < STEPS; step++) {
    input[N / 2 + 1] = step / 5;
#pragma omp target update to(input) // exactly: `input` was updated on the device with the same bytes 9 times, 72.0 kB in all
  }
}

static void corrected(int offload) {
  double sum = 0;
#pragma omp target data map(to : table, other) map(alloc : scratch)
  for (int step = 0; step < STEPS; step++) {
#pragma omp target teams loop map(to : table, other) reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += table[i] + other[i];
#pragma omp target teams loop map(alloc : scratch)
    for (int i = 0; i < N; i++) scratch[i] = i;
  }
#pragma omp target data map(from : field)
  {
#pragma omp target teams loop
    for (int i = 0; i < N; i++) field[i] = i;
#pragma omp target
    for (int i = 0; i < N; i++) field[i]++;
  }
#pragma omp target teams loop reduction(+ : sum)
  for (int i = 0; i < 64; i++) sum += slowly(i);
  // The host changes it, so this trip is needed.
  for (int i = 0; i < N; i++) field[i] += sum;
#pragma omp target teams loop if (offload)
  for (int i = 0; i < N; i++) field[i]++;
#pragma omp target data map(to : input)
  for (int step = 0; step < STEPS; step++) {
    input[N / 2 + 1] = step / 5;
#pragma omp target update to(input) if (step == 5)
  }
}

int main(int count, char **arguments) {
  count > 1 ? corrected(1) : wasteful(0);
  void *memory = 0;
  for (int step = 0; step < STEPS; step++) {
    if (count > 1 && memory) continue;
    omp_target_free(memory, omp_get_default_device());
    memory = omp_target_alloc(4096, omp_get_default_device());
  }
  omp_target_free(memory, omp_get_default_device());
}
