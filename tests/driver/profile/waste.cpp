// As waste.c, in OpenACC, with some of the work on a queue.
#include <cmath>
#include <vector>

constexpr int n = 1000, steps = 10;

static double slowly(double x) {
  for (int k = 0; k < 100000; k++) x = std::sqrt(x + k);
  return x;
}

template <class T> void wasteful(T *table, T *field, T *scratch, T *input, bool offload) {
  for (int step = 0; step < steps; step++) {
#pragma acc parallel loop copyin(table[:n]) create(scratch[:n]) async // waste: `table[:n]` was sent again 9 times, 72.0 kB in all // waste: `scratch[:n]` was allocated again 9 times, 72.0 kB in all
    for (int i = 0; i < n; i++) scratch[i] = table[i];
  }
#pragma acc wait
#pragma acc parallel loop copyout(field[:n])
  for (int i = 0; i < n; i++) field[i] = i;
#pragma acc kernels copy(field[:n]) // waste: `field[:n]` was sent to the device once, 8.00 kB each way, just after coming back at waste.cpp:18 // waste: the kernel ran on one thread
  for (int i = 1; i < 64; i++) field[i] = slowly(field[i - 1]);
#pragma acc parallel loop if (offload) // waste: the kernel ran on the host
  for (int i = 0; i < n; i++) field[i]++;
#pragma acc enter data copyin(input[:n])
#pragma acc update device(input[:n]) // exactly: `input[:n]` was updated on the device with the same bytes once, 8.00 kB in all
#pragma acc exit data copyout(input[:n]) // exactly: `input[:n]` was copied back unchanged once, 8.00 kB in all
}

template <class T> void corrected(T *table, T *field, T *scratch, T *input, bool offload) {
#pragma acc data copyin(table[:n]) create(scratch[:n]) copyout(field[:n])
  {
    for (int step = 0; step < steps; step++) {
#pragma acc parallel loop copyin(table[:n]) create(scratch[:n]) async
      for (int i = 0; i < n; i++) scratch[i] = table[i];
    }
#pragma acc wait
#pragma acc parallel loop copyout(field[:n]) if (offload)
    for (int i = 0; i < n; i++) field[i] = i;
#pragma acc kernels loop independent copy(field[:n])
    for (int i = 1; i < 64; i++) field[i] = slowly(field[i]);
  }
#pragma acc enter data copyin(input[:n])
#pragma acc exit data delete (input[:n])
}

int main(int count, char **) {
  std::vector<double> table(n), field(n), scratch(n), input(n);
  (count > 1 ? corrected<double> : wasteful<double>)(&table[0], &field[0], &scratch[0], &input[0], count > 1);
}
