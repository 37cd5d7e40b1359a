// A team of many threads needs no more system threads than OMP_NUM_THREADS, whatever its threads do together.
// not-on gpu: it counts the process's threads, and some threads miss a barrier
// env: OMP_NUM_THREADS=2
// expect: locks 96, ordered 0, tasks 192, copies 96, recursion 96, dynamic 1000, nested 24
// expect: early 0, limit 96, 2 system threads
#include <dirent.h>
#include <omp.h>
#include <stdio.h>

enum { T = 96 };

static int meet(int depth) {
  if (depth == 0) return 0;
#pragma omp barrier
  int below = meet(depth - 1);
#pragma omp barrier
  return below + (depth == 1);
}

static int has_reached(int *turn, int me) {
  int now;
#pragma omp atomic read seq_cst
  now = *turn;
  return now == me;
}

int main(void) {
  int locked = 0, disorder = 0, tasks = 0, copies = 0, met = 0, shared = 0, nested = 0, early = 0, limit = 0;
  volatile int depth = 3;
#pragma omp target teams num_teams(1) thread_limit(T) map(locked, disorder, tasks, copies, met, shared)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
    int turn = T - 1, last = -1, has_run = 0;
#pragma omp parallel
    {
      int me = omp_get_thread_num(), value;
      // The last thread holds the lock over a barrier, and the others queue for it in two ways.
      if (me == T - 1) omp_set_lock(&lock);
#pragma omp barrier
      if (me % 2 == 0) omp_set_lock(&lock);
      else if (me != T - 1) while (!omp_test_lock(&lock)) {}
      locked++;
      omp_unset_lock(&lock);
      while (!has_reached(&turn, me)) {}
#pragma omp atomic write seq_cst
      turn = me - 1;
#pragma omp for ordered schedule(static, 1)
      for (int i = 0; i < 300; i++)
#pragma omp ordered
        disorder += last++ != i - 1;
#pragma omp single copyprivate(value)
      value = 1;
#pragma omp for schedule(dynamic, 3) reduction(+ : shared)
      for (int i = 0; i < 1000; i++) shared++;
      int levels = meet(depth);
#pragma omp critical
      copies += value, met += levels;
      for (int k = 0; k < 2; k++)
#pragma omp task
#pragma omp atomic
        tasks++;
      // A thread that has ended comes back for a task.
      if (me == 0) {
#pragma omp task shared(has_run)
#pragma omp atomic write seq_cst
        has_run = 1;
        while (!has_reached(&has_run, 1)) {}
      }
    }
  }
#pragma omp target map(nested)
  {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(4)
#pragma omp parallel num_threads(6)
    {
      int levels = meet(depth);
#pragma omp atomic
      nested += levels;
    }
  }

  // As on a GPU, the threads that have nothing to do hold up no barrier, in loops or on fibres.
  for (int live = 5; live < T; live += 60)
#pragma omp target teams num_teams(1) thread_limit(T) map(early, limit)
  {
    int tile[T];
    limit = omp_get_max_threads();
#pragma omp parallel
    if (omp_get_thread_num() < live) {
      tile[omp_get_thread_num()] = omp_get_thread_num();
#pragma omp barrier
      if (tile[live - 1 - omp_get_thread_num()] != live - 1 - omp_get_thread_num()) early = 1;
    }
#pragma omp parallel
    if (omp_get_thread_num() >= live && meet(depth) != 1) early = 1;
  }

  int threads = 0;
  DIR *listing = opendir("/proc/self/task");
  for (struct dirent *entry; (entry = readdir(listing));) threads += entry->d_name[0] != '.';
  printf("locks %d, ordered %d, tasks %d, copies %d, recursion %d, dynamic %d, nested %d\n", locked, disorder, tasks,
         copies, met, shared, nested);
  printf("early %d, limit %d, %d system threads\n", early, limit, threads);
}
