// expect: 1 0 1 0
#include <omp.h>
#include <stdio.h>
int main(void) {
  int ran[4] = {0}, odd = 1;
#pragma omp target map(ran) thread_limit(4)
#pragma omp parallel masked num_threads(4) filter(omp_get_thread_num() & ~odd)
  ran[omp_get_thread_num()]++;
  printf("%d %d %d %d\n", ran[0], ran[1], ran[2], ran[3]);
}
