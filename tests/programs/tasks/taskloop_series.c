// One runner stands for many of a taskloop's tasks, but each still starts afresh, and none is stuck behind another.
// expect: tasks 1000 143 37, fresh 1000, last 999 1001, each once 1
// expect: met 2
#include <omp.h>
#include <stdio.h>

static int meeting;

static void meet(void) {
  int present;
#pragma omp atomic
  meeting++;
  do {
#pragma omp atomic read
    present = meeting;
  } while (present < 2);
}

int main(void) {
  int tasks[3] = {0}, fresh = 0, last = -1, both = 1000, visits[1000] = {0}, once = 1;
#pragma omp target parallel num_threads(3) map(tasks, fresh, last, both, visits)
#pragma omp single
  {
    int started = 0, usual = omp_get_max_threads(), many[2] = {0};
#pragma omp taskloop grainsize(1) reduction(+ : fresh) lastprivate(last) firstprivate(both) lastprivate(both)
    for (int i = 0; i < 1000; i++) {
#pragma omp atomic
      tasks[0] += !started++;
      fresh += omp_get_max_threads() == usual;
      omp_set_num_threads(usual + 1);
      last = i, both++, visits[i]++;
    }
#pragma omp taskloop grainsize(strict : 7) nogroup
    for (int i = 0; i < 1000; i++)
#pragma omp atomic
      tasks[1] += !started++;
    // An array is too dear to copy twice, so these are separate tasks.
#pragma omp taskloop num_tasks(37)
    for (int i = 0; i < 1000; i++)
#pragma omp atomic
      tasks[2] += !many[1]++;
  }
  for (int i = 0; i < 1000; i++) once &= visits[i] == 1;
  printf("tasks %d %d %d, fresh %d, last %d %d, each once %d\n", tasks[0], tasks[1], tasks[2], fresh, last, both, once);

#pragma omp parallel masked taskloop grainsize(1) num_threads(2)
  for (int i = 0; i < 100; i++)
    if (i == 10 || i == 11) meet();
  printf("met %d\n", meeting);
}
