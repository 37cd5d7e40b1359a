// not-on host: the host calls `where` itself, not the function that it is bound to
// expect: 45 135 host 0 device 1
// silent
#include <stdio.h>

int where(void);
#pragma acc routine(where) seq bind("on_device")
int where(void) { return 0; }

#pragma acc routine vector
static int row_sum(int row, int n) {
  int sum = 0;
#pragma acc loop vector reduction(+ : sum)
  for (int j = 0; j < n; j++) sum += row * j;
  return sum;
}

#pragma acc routine gang
static void fill(int *sums, int n) {
#pragma acc loop gang
  for (int i = 0; i < n; i++) {
#pragma acc cache(sums[i : 1])
    sums[i] += row_sum(i, 10);
  }
}

int main(void) {
  int sums[4] = {0}, device;
#pragma acc parallel copyout(device)
  {
    fill(sums, 4);
#pragma acc loop gang
    for (int once = 0; once < 1; once++) device = where();
  }
  printf("%d %d host %d device %d\n", sums[1], sums[3], where(), device);
}

#pragma acc routine seq nohost
int on_device(void) { return 1; }
