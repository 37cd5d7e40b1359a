// A block is no larger than the region that it runs, even where only the launch knows the size.
// flags: --offload-arch=simt
// expect: 40 77 77
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int threads = 76 + argc, limits[3];
  long many = threads;
#pragma omp target parallel num_threads(40)
#pragma omp single
  limits[0] = omp_get_thread_limit();
#pragma omp target parallel num_threads(threads)
#pragma omp single
  limits[1] = omp_get_thread_limit();
#pragma omp target teams distribute parallel for num_threads(many)
  for (int i = 0; i < 1; i++)
    limits[2] = omp_get_thread_limit();
  printf("%d %d %d\n", limits[0], limits[1], limits[2]);
}
