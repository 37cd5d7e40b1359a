// The rows of the private section have a length that only the host's array knows.
// expect: 24 3
#include <stdio.h>
int main(int argc, char **argv) {
  int size = argc + 3, pass, out[8] = {0};
  int rows[3][size];
#pragma acc loop seq
  for (pass = 0; pass < 3; pass++) {
#pragma acc parallel loop gang private(rows[1:2][:size]) copy(out)
    for (int k = 0; k < 8; k++) {
#pragma acc loop vector
      for (int i = 0; i < size; i++) rows[1][i] = pass, rows[2][i] = k;
      out[k] += rows[1][size - 1] + rows[2][0];
    }
  }
  printf("%d %d\n", out[7], pass);
}
