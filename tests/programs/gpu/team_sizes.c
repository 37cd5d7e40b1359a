// Teams of any size are exact, with barriers and reductions, while the rest of the block idles.
// expect: 1 threads: size 1, sum 1, neighbours 1
// expect: 2 threads: size 2, sum 3, neighbours 2
// expect: 33 threads: size 33, sum 561, neighbours 33
// expect: 50 threads: size 50, sum 1275, neighbours 50
// expect: shrinking 70 35 17 8 4 2 1
// expect: league of 5, limit held in 5
// expect: nested levels 2 1, ancestors 45
#include <omp.h>
#include <stdio.h>

static void exact(int threads) {
  int size = 0, sum = 0, neighbours = 0, ring[64];
#pragma omp target parallel num_threads(threads) map(from : size) map(alloc : ring) reduction(+ : sum, neighbours)
  {
    int me = omp_get_thread_num(), next = (me + 1) % threads;
    ring[me] = me * me;
#pragma omp barrier
    neighbours += ring[next] == next * next;
    sum += me + 1;
#pragma omp single
    size = omp_get_num_threads();
  }
  printf("%d threads: size %d, sum %d, neighbours %d\n", threads, size, sum, neighbours);
}

int main(void) {
  exact(1), exact(2), exact(33), exact(50);

  int counts[7] = {0};
#pragma omp target
  for (int round = 0, threads = 70; threads; round++, threads /= 2) {
    int count = 0;
#pragma omp parallel num_threads(threads) reduction(+ : count)
    {
#pragma omp barrier
      count++;
    }
    counts[round] = count;
  }
  printf("shrinking");
  for (int round = 0; round < 7; round++)
    printf(" %d", counts[round]);

  int league = 0, held = 0;
#pragma omp target teams num_teams(5) thread_limit(37) reduction(max : league) reduction(+ : held)
  {
    league = omp_get_num_teams();
#pragma omp parallel num_threads(100)
#pragma omp master
    held = omp_get_num_threads() <= 37 && omp_get_thread_limit() <= 37;
  }
  printf("\nleague of %d, limit held in %d\n", league, held);

  int level = 0, active = 0, ancestors = 0;
#pragma omp target map(level, active, ancestors)
  {
    omp_set_max_active_levels(1);
#pragma omp parallel num_threads(10) reduction(+ : ancestors) reduction(max : level, active)
    {
      int inner = 0;
#pragma omp parallel reduction(+ : inner)
      {
        inner += omp_get_ancestor_thread_num(1) + omp_get_thread_num();
        level = omp_get_level(), active = omp_get_active_level();
      }
      ancestors += inner;
    }
  }
  printf("nested levels %d %d, ancestors %d\n", level, active, ancestors);
}
