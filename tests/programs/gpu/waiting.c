// Threads of one warp wait for each other without deadlock, and every kind of atomic access is whole.
// expect: critical 80 160, locks 40 80
// expect: atomics 80 80 40 80 80, private 2
// expect: relay 40
// expect: ordered 1, doacross 100
// expect: tickets 20
#include <complex.h>
#include <omp.h>
#include <stdio.h>

__attribute__((noinline)) static void bump(int *counter) {
#pragma omp atomic
  ++*counter;
}

int main(void) {
  int outer = 0, inner = 0, locked = 0, nested = 0;
#pragma omp target map(outer, inner, locked, nested)
  {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock), omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(40)
    {
      for (int round = 0; round < 2; round++)
#pragma omp critical(a)
      {
        outer++;
#pragma omp critical(b)
        inner += 2;
      }
      omp_set_lock(&lock), locked++, omp_unset_lock(&lock);
      omp_set_nest_lock(&nest), nested += omp_test_nest_lock(&nest);
      omp_unset_nest_lock(&nest), omp_unset_nest_lock(&nest);
    }
  }
  printf("critical %d %d, locks %d %d\n", outer, inner, locked, nested);

  char byte = 0;
  short half = 0;
  float real = 0;
  __int128 huge = 0;
  double complex z = 0;
  int own = 0;
#pragma omp target teams distribute parallel for map(byte, half, real, huge, z) reduction(max : own)
  for (int i = 0; i < 80; i++) {
#pragma omp atomic
    byte++;
#pragma omp atomic seq_cst
    half++;
#pragma omp atomic
    real += 0.5f;
#pragma omp atomic
    huge += 1;
#pragma omp atomic
    z += I;
    int mine = 0;
    bump(&mine), bump(&mine);
    own = mine;
  }
  printf("atomics %d %d %g %d %g, private %d\n", byte, half, real, (int)huge, cimag(z), own);

  // Each thread spins until the one after it has had its turn.
  int baton = 0;
#pragma omp target parallel num_threads(40) map(baton)
  {
    int turn = 39 - omp_get_thread_num(), seen;
    do {
#pragma omp atomic read acquire
      seen = baton;
    } while (seen != turn);
#pragma omp atomic write release
    baton = turn + 1;
  }
  printf("relay %d\n", baton);

  int in_order = 1, previous = -2, chain[101] = {0};
#pragma omp target parallel num_threads(35) map(in_order, previous, chain)
  {
#pragma omp for ordered schedule(dynamic, 2)
    for (int i = 0; i < 100; i++)
      if (i % 2 == 0)
#pragma omp ordered
        in_order &= previous == i - 2, previous = i;
#pragma omp for ordered(1)
    for (int i = 1; i <= 100; i++) {
#pragma omp ordered depend(sink : i - 1)
      chain[i] = chain[i - 1] + 1;
#pragma omp ordered depend(source)
    }
  }
  printf("ordered %d, doacross %d\n", in_order, chain[100]);

  // The teams share the target region's own copy of `next`.
  int next = 0, highest = 0;
#pragma omp target teams distribute parallel for num_teams(4) thread_limit(5) reduction(max : highest)
  for (int i = 0; i < 20; i++) {
    int ticket;
#pragma omp atomic capture
    ticket = ++next;
    highest = ticket > highest ? ticket : highest;
  }
  printf("tickets %d\n", highest);
}
