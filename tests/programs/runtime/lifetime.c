// The runtime works in many threads at once, after a fork or a pause, and in exit handlers. Workers' stacks are large.
// env: OMP_DISPLAY_ENV=true
// env: OMP_STACKSIZE=100M
// says: OMP_STACKSIZE='102400K'
// expect: threads 4950 4950 4950 4950, workers left 0
// expect: big stack 1
// expect: child 4950
// expect: parent 4950
// expect: paused 0, workers left 0, resumed 4950
// expect: at exit 4950
#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static long sum(void) {
  long total = 0;
#pragma omp parallel for num_threads(3) reduction(+ : total) schedule(dynamic)
  for (int i = 0; i < 100; i++) total += i;
  return total;
}

// Linux lists a thread for a moment after it has been joined.
static int other_threads(void) {
  int others = 1;
  for (int try = 0; others && try < 1000; try++, usleep(1000)) {
    DIR *list = opendir("/proc/self/task");
    for (others = -3; readdir(list);) others++;
    closedir(list);
  }
  return others;
}

static void *in_thread(void *result) { return *(long *)result = sum(), NULL; }
static void at_exit(void) { printf("at exit %ld\n", sum()); }

__attribute__((noinline)) static int use_stack(void) {
  char big[64 << 20];
  for (size_t i = 0; i < sizeof big; i += 1 << 20) ((volatile char *)big)[i] = 1;
  return *(volatile char *)big;
}

int main(void) {
  atexit(at_exit);
  pthread_t threads[4];
  long sums[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, in_thread, &sums[i]);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  printf("threads %ld %ld %ld %ld, workers left %d\n", sums[0], sums[1], sums[2], sums[3], other_threads());

#pragma omp parallel num_threads(3)
#pragma omp masked filter(1)
  printf("big stack %d\n", use_stack());

  fflush(stdout);
  if (fork() == 0) printf("child %ld\n", sum()), fflush(stdout), _exit(0);
  wait(NULL);
  printf("parent %ld\n", sum());

  printf("paused %d", omp_pause_resource_all(omp_pause_hard));
  printf(", workers left %d", other_threads());
  printf(", resumed %ld\n", sum());
}
