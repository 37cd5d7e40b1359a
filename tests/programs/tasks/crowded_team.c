// A team far larger than the machine still gets through tasks, barriers, ordered regions and reductions.
// expect: 600 threads, tasks 5600, in order 1
#include <omp.h>
#include <stdio.h>
int main(void) {
  int threads = 0, tasks = 0, next = 0, in_order = 1;
#pragma omp parallel num_threads(600) reduction(+ : threads)
  {
    threads++;
#pragma omp single
#pragma omp taskloop grainsize(1)
    for (int i = 0; i < 5000; i++)
#pragma omp atomic
      tasks++;
#pragma omp task
#pragma omp atomic
    tasks++;
#pragma omp taskwait
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < 1200; i++)
#pragma omp ordered
      in_order &= next++ == i;
  }
  printf("%d threads, tasks %d, in order %d\n", threads, tasks, in_order);
}
