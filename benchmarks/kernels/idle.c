// An empty host region, and then 10 ms in which the program sleeps. The time is the processor time that this takes.
#include <unistd.h>

#include "bench.h"

enum { PAUSES = 20 };

int main(void) {
  int regions = 0;
  clock_t start = 0;
  // The first region starts the threads.
  for (int pause = -1; pause < PAUSES; pause++) {
    if (pause == 0) start = clock();
#pragma omp parallel masked
    regions++;
    usleep(10000);
  }
  best_seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  return finish(PAUSES, regions == PAUSES + 1);
}
