// Host threads map, use and unmap the same storage at once. None may see it before its data has arrived, or map it
// anew before its last value is back.
// expect: 1200 wrong 0
#include <stdio.h>
int main(void) {
  static int input[4096];
  int counter[1] = {0}, wrong = 0;
  for (int i = 0; i < 4096; i++) input[i] = i;
#pragma omp parallel num_threads(4) reduction(+ : wrong)
  for (int round = 0; round < 300; round++) {
    int last;
#pragma omp target map(to : input) map(tofrom : counter) map(from : last)
    {
      last = input[4095];
#pragma omp atomic
      counter[0]++;
    }
    wrong += last != 4095;
  }
  printf("%d wrong %d\n", counter[0], wrong);
}
