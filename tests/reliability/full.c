// Fills the device with pieces of the size given, and then with a clause. A second argument limits the process's
// memory, which is all that limits a CPU device.
#include <omp.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { LARGE = 8 << 20 };
static void *pieces[1 << 16];
static char large[LARGE];

static long fill(long bytes) {
  long count = 0;
  while ((pieces[count] = omp_target_alloc(bytes, 0))) count++;
  return count;
}

static void release(long count) {
  while (count--) omp_target_free(pieces[count], 0);
}

static void limit_memory(void) {
  long pages = 0;
  FILE *sizes = fopen("/proc/self/statm", "r");
  if (fscanf(sizes, "%ld", &pages) != 1) abort();
  rlim_t bytes = pages * 4096 + 5 * LARGE;
  setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes});
}

int main(int count, char **arguments) {
  long bytes = atol(arguments[1]);
#pragma acc serial async
  ;
#pragma acc wait
  printf("absurd %d %d\n", !omp_target_alloc(-1, 0), !acc_malloc(1L << 60));
  if (count > 2) limit_memory();

  long filled = fill(bytes);
  void *more = acc_malloc(bytes);
  release(filled);
  printf("filled %d, then null %d\n", filled > 1, !more);
  void *other = omp_target_alloc(LARGE, 0);
  printf("room for another size %d\n", !!other);
  omp_target_free(other, 0);

  // The host runs ahead of the queue, and asks for more than there is before the queue has freed any.
  for (int round = 0; round < 12; round++) {
#pragma acc serial copy(large) async
    large[0]++;
  }
#pragma acc wait
  puts("queued");

  fill(LARGE / 2);
#pragma omp target map(large)
  large[0]++;
}
