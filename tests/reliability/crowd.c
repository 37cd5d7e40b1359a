// Heavy use. The first argument picks the kind, and the second says how much.
#include <omp.h>
#include <openacc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { THREADS = 12, LENGTH = 24 };
static long rounds;
static int table[LENGTH];

// All threads map the same table, which keeps coming and going, beside data of their own that lies side by side.
static void *launch_in_every_way(void *row) {
  long *own = row;
  for (long round = 0; round < rounds; round++) {
#pragma omp target teams distribute parallel for map(to : table) map(own[:LENGTH])
    for (int i = 0; i < LENGTH; i++) own[i] += table[i];
#pragma omp target nowait map(to : table) map(own[:LENGTH])
    for (int i = 0; i < LENGTH; i++) own[i] += table[i];
#pragma omp taskwait
    int queue = round % 3;
#pragma acc enter data copyin(own[:LENGTH])
#pragma acc serial loop present(own[:LENGTH]) async(queue)
    for (int i = 0; i < LENGTH; i++) own[i] += i;
#pragma acc exit data copyout(own[:LENGTH]) wait(queue)
    acc_free(acc_malloc(1 + round));
  }
  return NULL;
}

static void many_threads(void) {
  static long rows[THREADS][LENGTH];
  pthread_t threads[THREADS];
  int right = 1;
  for (int i = 0; i < LENGTH; i++) table[i] = i;
  for (int t = 0; t < THREADS; t++) pthread_create(&threads[t], NULL, launch_in_every_way, rows[t]);
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
  for (int t = 0; t < THREADS; t++)
    for (int i = 0; i < LENGTH; i++) right &= rows[t][i] == 3 * rounds * i;
  printf("right %d, table present %d\n", right, acc_is_present(table, sizeof table));
}

// More threads than one counter serves, and than a lineage has bits.
static void large_team(void) {
  long arrivals = 0, tasks = 0, late = 0;
  for (int size = 15; size <= 70; size += 11)
#pragma omp parallel num_threads(size) reduction(+ : late)
    for (long round = 0; round < rounds; round++) {
#pragma omp single
      arrivals = 0;
#pragma omp taskgroup
#pragma omp task
#pragma omp task
#pragma omp atomic
      arrivals++;
#pragma omp barrier
      late += arrivals != size;
#pragma omp barrier
#pragma omp masked
      tasks += arrivals;
#pragma omp barrier
    }
  printf("tasks %ld, late %ld\n", tasks / rounds, late);
}

static long peak_kilobytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

static void launch(const char *way, long times, long *count, char *large) {
  for (long i = 0; i < times; i++) {
    if (!strcmp(way, "synchronous")) {
#pragma omp target map(count[:1]) map(to : i)
      ++*count;
    } else if (!strcmp(way, "nowait")) {
#pragma omp target nowait map(count[:1]) depend(inout : count[0])
      ++*count;
    } else if (!strcmp(way, "async")) {
#pragma acc serial present(count[:1]) async
      ++*count;
    } else if (!strcmp(way, "queues")) {
#pragma acc serial present(count[:1]) async(i)
#pragma acc atomic
      ++*count;
    } else {
#pragma acc serial present(count[:1]) copyin(large[:1 << 20]) async
      *count += 1 + large[0];
    }
  }
#pragma omp taskwait
#pragma acc wait
}

// Prints how many megabytes the process grew by.
static void many_launches(const char *way) {
  long count = 0, before;
  char *large = calloc(1, 1 << 20);
#pragma omp target data map(count)
  {
    launch(way, 1, &count, large);
    before = peak_kilobytes();
    launch(way, rounds - 1, &count, large);
  }
  printf("%ld %ld\n", count, (peak_kilobytes() - before) >> 10);
}

int main(int count, char **arguments) {
  rounds = atol(arguments[2]);
  if (!strcmp(arguments[1], "threads"))
    many_threads();
  else if (!strcmp(arguments[1], "team"))
    large_team();
  else
    many_launches(arguments[1]);
}
