// expect: pipeline 0 wrong
// expect: joined 36
// expect: round trips 8
// expect: argument gone 42
// expect: default queue 1 7 1
#include <openacc.h>
#include <stdio.h>
enum { CHUNKS = 8, N = 512 };

static void launch_and_return(int *out) {
  int argument[2] = {40, 2};
#pragma acc serial copyin(argument) present(out[0:1]) async(5)
  out[0] = argument[0] + argument[1];
}

int main(void) {
  static int data[CHUNKS * N];
  for (int i = 0; i < CHUNKS * N; i++) data[i] = i;
  for (int c = 0; c < CHUNKS; c++) {
#pragma acc parallel loop copy(data[c * N:N]) async(c % 3)
    for (int i = c * N; i < (c + 1) * N; i++) data[i] *= 2;
  }
#pragma acc wait
  int wrong = 0;
  for (int i = 0; i < CHUNKS * N; i++) wrong += data[i] != 2 * i;
  printf("pipeline %d wrong\n", wrong);

  int x[1] = {1}, y[1] = {2}, z[1];
  acc_copyin_async(x, sizeof x, 1);
#pragma acc enter data copyin(y) create(z) async(2)
#pragma acc serial present(x) async(1)
  x[0] += 3;
#pragma acc serial present(y) async(2)
  y[0] += 7;
  acc_wait_async(1, 3);
#pragma acc serial present(x, y, z) wait(2) async(3)
  z[0] = x[0] * y[0];
#pragma acc exit data copyout(z) delete(x, y) async(3)
  acc_wait(3);
  printf("joined %d\n", z[0]);

  x[0] = 1;
  for (int i = 0; i < 3; i++) {
#pragma acc serial copy(x) async(4)
    x[0] *= 2;
  }
#pragma acc wait(4)
  printf("round trips %d\n", x[0]);

#pragma acc data copyout(z)
  launch_and_return(z);
  printf("argument gone %d\n", z[0]);

  int initial = acc_get_default_async();
#pragma acc set default_async(7)
  int changed = acc_get_default_async();
#pragma acc serial copyout(x) async
  x[0] = 1;
  acc_wait(7);
  acc_set_default_async(acc_async_default);
  printf("default queue %d %d %d\n", x[0], changed, acc_get_default_async() == initial);
}
