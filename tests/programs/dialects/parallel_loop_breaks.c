// says: this loop may end early, so it runs in order
// expect: 5 10
#include <stdio.h>
int main(void) {
  int count = 0, rows[4] = {0};
#pragma acc parallel loop reduction(+ : count)
  for (int i = 0; i < 100; i++) {
    if (i == 5) break;
    count++;
  }
#pragma acc parallel loop gang
  for (int i = 0; i < 4; i++)
#pragma acc loop worker
    for (int j = 0; j < 100; j++) {
      if (j > i) break;
      rows[i]++;
    }
  printf("%d %d\n", count, rows[0] + rows[1] + rows[2] + rows[3]);
}
