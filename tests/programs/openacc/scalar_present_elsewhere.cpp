// A scalar that `kernels` only reads is still the device's copy if other code has put it there under another name.
// expect: 7
#include <cstdio>

static void fill(int *cells, int &value) {
#pragma acc kernels copyout(cells[0:4])
  for (int i = 0; i < 4; i++) cells[i] = value;
}

int main() {
  int step = 1, cells[4];
#pragma acc data copyin(step)
  {
#pragma acc serial present(step)
    step = 7;
    fill(cells, step);
  }
  std::printf("%d\n", cells[3]);
}
