// flags: --offload-arch=simt
// run-fails
// says: barrier that others never reached
#include <omp.h>
int main(void) {
#pragma omp target parallel num_threads(40) // <- reported
  if (omp_get_thread_num() != 35) {
#pragma omp barrier
  }
}
