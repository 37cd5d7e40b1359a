// Tasks see `omp_orig` as it was when their reduction began, on every device and under `reduction(task, …)` too.
// expect: taskgroup 24 5, taskloop 24 5, threads 28 5, loop 24 5, section 12 12
#include <stdio.h>

// A copy that started from a partial sum would count that sum twice.
typedef struct {
  int sum, step;
} Tally;
#pragma omp declare reduction(add : Tally : omp_out.sum += omp_in.sum) initializer(omp_priv = omp_orig)

static void count(Tally *tally) {
#pragma omp task in_reduction(add : tally[:1])
  {
    tally[0].sum += tally[0].step - 3;
#pragma omp task in_reduction(add : tally[:1])
    tally[0].sum++;
  }
}

int main(void) {
  Tally group = {0, 5}, loop = group, threads = group, shared = group, pair[2] = {group, group};
  int two = 2;
#pragma omp target map(group, loop, threads, shared, pair)
  {
#pragma omp taskgroup task_reduction(add : group)
    for (int i = 0; i < 8; i++) count(&group);
#pragma omp taskloop reduction(add : loop) num_tasks(8)
    for (int i = 0; i < 8; i++) loop.sum += loop.step - 2;
#pragma omp parallel num_threads(4) reduction(task, add : threads)
    threads.sum++, count(&threads), count(&threads);
#pragma omp parallel for num_threads(3) reduction(task, add : shared)
    for (int i = 0; i < 8; i++) count(&shared);
#pragma omp parallel for num_threads(3) reduction(task, add : pair[:two])
    for (int i = 0; i < 12; i++)
#pragma omp task in_reduction(add : pair[:two])
      pair[0].sum++, pair[1].sum++;
  }
  printf("taskgroup %d %d, taskloop %d %d, threads %d %d, loop %d %d, section %d %d\n", group.sum, group.step, loop.sum,
         loop.step, threads.sum, threads.step, shared.sum, shared.step, pair[0].sum, pair[1].sum);
}
