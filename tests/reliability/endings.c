// Ways for a process or a library to end, or to fork, with work in flight. The argument picks one.
#include <dlfcn.h>
#include <omp.h>
#include <openacc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int weights[1 << 16] = {1};
#pragma omp declare target enter(weights)

// Uses every kind of thread that the runtime has, and gives 4 * 4950.
static long work(void) {
  long host = 0, now = 0, later = 0, queued = 0;
#pragma omp parallel for num_threads(3) reduction(+ : host)
  for (int i = 0; i < 100; i++)
#pragma omp critical
    host += i;
#pragma omp target teams distribute parallel for reduction(+ : now)
  for (int i = 0; i < 100; i++) now += i * weights[0];
#pragma omp target nowait map(later)
  for (int i = 0; i < 100; i++) later += i;
#pragma acc serial copy(queued) async(1)
  for (int i = 0; i < 100; i++) queued += i;
#pragma omp taskwait
#pragma acc wait(1)
  return host + now + later + queued;
}

#ifdef LIBRARY
// It runs with the dynamic loader's lock held.
__attribute__((constructor)) static void work_while_loading(void) {
  if (work() != 4 * 4950) abort();
}
#endif

static void *work_for_ever(void *unused) {
  while (work() == 4 * 4950) {}
  abort();
}

static void start_others(void) {
  for (int i = 0; i < 3; i++) pthread_create(&(pthread_t){0}, NULL, work_for_ever, NULL);
}

static int finished[2];

void leave_in_flight(int *results) {
  for (int round = 0; round < 100; round++) {
#pragma omp target nowait map(results[:1]) depend(inout : results[0])
    results[0]++;
  }
#pragma acc enter data copyin(results[1:1])
  for (int round = 0; round < 100; round++) {
#pragma acc serial present(results[1:1]) async
    results[1]++;
  }
#pragma acc exit data copyout(results[1:1]) async
}

void leave_mapped(int *from_library) {
#pragma omp target enter data map(to : from_library[:1])
}

static void report(void) { printf("finished %d %d\n", finished[0], finished[1]); }

static void *exit_in_flight(void *unused) {
  leave_in_flight(finished);
  exit(7);
}

static int status_of(pid_t child) {
  int status;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void fork_among_busy_threads(void) {
  int present = 1, right = 0;
#pragma omp target enter data map(to : present)
  present = 0;
  work();
  start_others();
  for (int round = 1; round <= 8; round++) {
    leave_in_flight(finished);
    pid_t child = fork();
    if (!child) {
#pragma omp target update from(present)
      exit(present && work() == 4 * 4950 && finished[0] == 100 * round && finished[1] == 100 * round ? 7 : 2);
    }
    right += status_of(child) == 7;
  }
  printf("children right %d, parent %ld\n", right, work());
}

static void fork_once(void) {
  work();
  pid_t child = fork();
  if (!child) {
    int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads++;
    printf("threads %d\n", threads);
    exit(work() != 4 * 4950);
  }
  printf("child %d, ", status_of(child));
  printf("parent %ld\n", work());
}

static void fork_in_a_region(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp masked
    {
      pid_t child = fork();
      if (child) printf("child %d\n", status_of(child));
    }
#pragma omp barrier
  }
}

static void close_library(void) {
  int pair[2] = {0};
  for (int round = 0; round < 3; round++) {
    void *library = dlopen("./libendings.so", RTLD_NOW);
    ((void (*)(int *))dlsym(library, "leave_in_flight"))(finished);
    if (round == 2) ((void (*)(int *))dlsym(library, "leave_mapped"))(pair);
    dlclose(library);
  }
  printf("unloaded %d, ", !dlopen("./libendings.so", RTLD_NOW | RTLD_NOLOAD));
  report();
#pragma omp target enter data map(to : pair)
}

int main(int count, char **arguments) {
  const char *way = arguments[1];
  if (!strcmp(way, "work")) printf("%ld\n", work());
  if (!strcmp(way, "main")) atexit(report), exit_in_flight(NULL);
  if (!strcmp(way, "thread")) {
    atexit(report), start_others();
    pthread_create(&(pthread_t){0}, NULL, exit_in_flight, NULL);
    work_for_ever(NULL);
  }
  if (!strcmp(way, "worker"))
#pragma omp parallel num_threads(4)
  {
    if (omp_get_thread_num() == 2) work(), exit(7);
    work_for_ever(NULL);
  }
  if (!strcmp(way, "event")) {
    omp_event_handle_t never;
    atexit(report);
#pragma omp task detach(never)
    ;
    exit_in_flight(NULL);
  }
  if (!strcmp(way, "fork-busy")) fork_among_busy_threads();
  if (!strcmp(way, "fork")) fork_once();
  if (!strcmp(way, "fork-region")) fork_in_a_region();
  if (!strcmp(way, "dlclose")) close_library();
}
