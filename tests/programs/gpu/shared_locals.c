// A variable that several threads use is never on one thread's stack, however its address gets to them.
// expect: tiles 8128 8128 8128
// expect: through a structure 40
// expect: recursion 15
// expect: variable length 4950, large 19999
// expect: copyprivate 280
// expect: published 1560
// expect: once 3, seen by 120
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

struct view {
  int *cells;
};

static void fill(const struct view *view, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; i++)
    view->cells[i] = i + 1;
}

static int count_down(int depth) {
  int here = 0;
  if (depth == 0)
    return 0;
#pragma omp parallel num_threads(depth)
#pragma omp atomic
  here++;
  return here + count_down(depth - 1);
}

int main(int argc, char **argv) {
  int sums[3], last = 0;
#pragma omp target teams distribute map(from : sums)
  for (int team = 0; team < 3; team++) {
    int tile[128], sum = 0;
#pragma omp parallel for
    for (int i = 0; i < 128; i++)
      tile[127 - i] = i;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 128; i++)
      sum += tile[i];
    sums[team] = sum;
  }
  printf("tiles %d %d %d\n", sums[0], sums[1], sums[2]);

#pragma omp target map(from : last)
  {
    int cells[40];
    fill(&(struct view){cells}, 40);
    last = cells[39];
  }
  printf("through a structure %d\n", last);

#pragma omp target map(from : last)
  last = count_down(4 + argc);
  printf("recursion %d\n", last);

  int length = 99 + argc, total = 0;
#pragma omp target map(total, last)
  {
    int varying[length], large[20000];
#pragma omp parallel for
    for (int i = 0; i < 20000; i++) {
      large[i] = i;
      if (i < length)
        varying[i] = i;
    }
    for (int i = 0; i < length; i++)
      total += varying[i];
    last = large[19899 + length];
  }
  printf("variable length %d, large %d\n", total, last);

  total = 0;
#pragma omp target parallel num_threads(40) reduction(+ : total)
  {
    int mine = 0;
#pragma omp single copyprivate(mine)
    mine = 7;
    total += mine;
  }
  printf("copyprivate %d\n", total);

  total = 0;
#pragma omp target map(total)
  {
    int *where[40];
#pragma omp parallel num_threads(40) reduction(+ : total)
    {
      int me = omp_get_thread_num(), mine = 2 * me;
      where[me] = &mine;
#pragma omp barrier
      total += *where[39 - me];
#pragma omp barrier
    }
  }
  printf("published %d\n", total);

  // The code between regions runs once per team, and every thread gets its results.
  int tickets = 0, seen = 0;
#pragma omp target teams num_teams(3) thread_limit(40) map(tickets, seen)
  {
    int *ticket = malloc(sizeof *ticket);
#pragma omp parallel num_threads(1)
#pragma omp atomic capture
    *ticket = ++tickets;
#pragma omp parallel num_threads(40)
#pragma omp atomic
    seen += *ticket >= 1 && *ticket <= 3;
    free(ticket);
  }
  printf("once %d, seen by %d\n", tickets, seen);
}
