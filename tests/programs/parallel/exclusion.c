// No update is lost under atomic, critical or a lock, and flushes publish data.
// expect: host
// expect: kernel
#include <assert.h>
#include <omp.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 50, TOTAL = THREADS * ROUNDS };

static void atomics(void) {
  int next = 0, seen[TOTAL] = {0}, winners = 0, champion = -1, flips = 0, highest = 0;
  unsigned char wrapped = 0;
  double half = 0;
  long swapped = 1, returned = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : winners, returned)
  for (int round = 0; round < ROUNDS; round++) {
    int ticket, won;
    long old;
#pragma omp atomic capture
    ticket = next++;
    seen[ticket]++;
#pragma omp atomic seq_cst
    half += 0.5;
#pragma omp atomic update hint(omp_sync_hint_contended)
    wrapped += 3;
#pragma omp atomic
    flips = 7 - flips;
#pragma omp atomic capture
    { old = swapped; swapped = ticket; }
    returned += old;
#pragma omp atomic compare
    if (highest < ticket) { highest = ticket; }
#pragma omp atomic compare capture
    { won = champion == -1; if (won) { champion = ticket; } }
    winners += won != 0;
  }
  for (int i = 0; i < TOTAL; i++) assert(seen[i] == 1);
  assert(half == TOTAL / 2 && wrapped == 3 * TOTAL % 256 && flips == 0 && highest == TOTAL - 1 && winners == 1);
  assert(returned + swapped == 1 + TOTAL * (TOTAL - 1) / 2);
}

static void locks(void) {
  omp_lock_t lock;
  omp_nest_lock_t nest;
  omp_init_lock_with_hint(&lock, omp_sync_hint_contended), omp_init_nest_lock(&nest);
  int named = 0, unnamed = 0, locked = 0, nested = 0;
#pragma omp parallel num_threads(THREADS)
  {
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp critical(outer) hint(omp_sync_hint_uncontended)
      {
        named++;
#pragma omp critical
        unnamed++;
      }
      omp_set_lock(&lock), locked++, omp_unset_lock(&lock);
      omp_set_nest_lock(&nest);
      assert(omp_test_nest_lock(&nest) == 2);
      omp_unset_nest_lock(&nest), nested++, omp_unset_nest_lock(&nest);
    }
#pragma omp barrier
    if (omp_get_thread_num() == 1) omp_set_lock(&lock), omp_set_nest_lock(&nest);
#pragma omp barrier
    if (omp_get_thread_num() != 1) assert(!omp_test_lock(&lock) && !omp_test_nest_lock(&nest));
#pragma omp barrier
    if (omp_get_thread_num() == 1) omp_unset_lock(&lock), omp_unset_nest_lock(&nest);
  }
  assert(named == TOTAL && unnamed == TOTAL && locked == TOTAL && nested == TOTAL && omp_test_lock(&lock));
  omp_unset_lock(&lock), omp_destroy_lock(&lock), omp_destroy_nest_lock(&nest);
}

static void message(void) {
  int data = 0, flag = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    data = 42;
#pragma omp flush
#pragma omp atomic write
    flag = 1;
  } else {
    for (int raised = 0; !raised;)
#pragma omp atomic read acquire
      raised = flag;
    assert(data == 42);
  }
}

static void all(void) { atomics(), locks(), message(); }

int main(void) {
  all();
  puts("host");
#pragma omp target thread_limit(8)
  all();
  puts("kernel");
}
