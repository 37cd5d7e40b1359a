// Loops, sections, single and masked share out their work as the standard says, on the host and in a kernel.
// expect: host
// expect: kernel
#include <assert.h>
#include <omp.h>
#include <stdio.h>

enum { N = 103, THREADS = 4 };

static void schedules(void) {
  int owner[N], twin[N], dealt[N], hits[N] = {0}, chunked[N];
#pragma omp parallel num_threads(THREADS)
  {
    assert(omp_get_num_threads() == THREADS);
#pragma omp for schedule(static) nowait
    for (int i = 0; i < N; i++) owner[i] = omp_get_thread_num();
    // Two static loops of one length need no barrier between them.
#pragma omp for schedule(static) nowait
    for (int i = 0; i < N; i++) twin[i] = owner[i] == omp_get_thread_num();
#pragma omp for schedule(static, 5) nowait
    for (int i = N - 1; i >= 0; i--) dealt[N - 1 - i] = omp_get_thread_num();
#pragma omp for schedule(monotonic : dynamic, 7) nowait
    for (unsigned i = 0; i != N; i++) chunked[i] = omp_get_thread_num();
    // Threads may be many loops apart.
    for (int round = 0; round < 12; round++) {
#pragma omp for schedule(nonmonotonic : dynamic) nowait
      for (int i = 0; i < N; i++)
#pragma omp atomic
        hits[i]++;
#pragma omp for schedule(guided, round + 1) nowait
      for (long i = 0; i < 3 * N; i += 3)
#pragma omp atomic
        hits[i / 3]++;
#pragma omp for schedule(auto) nowait
      for (int i = round; i < 0; i++) assert(0);
    }
  }
  for (int i = 0; i < N; i++) {
    assert(twin[i] && hits[i] == 24);
    assert(dealt[i] == i / 5 % THREADS && chunked[i] == chunked[i / 7 * 7]);
    assert(i == 0 || owner[i] >= owner[i - 1]);
  }
}

static void last_values(void) {
  int i, j, last = -1, marked = -1, stepped = 10, cells = 0;
#pragma omp parallel num_threads(THREADS)
  {
#pragma omp for collapse(2) lastprivate(i, j, last) schedule(dynamic, 2)
    for (i = 0; i < 5; i++)
      for (j = 9; j > 0; j -= 4) last = 10 * i + j;
#pragma omp for lastprivate(conditional : marked) linear(stepped : 3) schedule(static, 2)
    for (int k = 0; k < N; k++) {
      assert(stepped == 10 + 3 * k);
      stepped += 3;
      if (k % 17 == 5) marked = k;
    }
#pragma omp for collapse(2) reduction(+ : cells)
    for (int row = 0; row < 10; row++)
      for (int column = row; column < 10; column++) cells += row * column;
  }
  assert(i == 5 && j == -3 && last == 41 && marked == 90 && stepped == 10 + 3 * N && cells == 1155);
}

static void orphaned(int *total) {
#pragma omp for
  for (int i = 1; i <= 10; i++)
#pragma omp atomic
    *total += i;
}

static void blocks(void) {
  int ran[3] = {0}, last = 0, sum = 0, singles = 0, filtered = -1, total = 0, scoped = 0;
#pragma omp parallel num_threads(THREADS)
  {
#pragma omp sections lastprivate(last) reduction(+ : sum)
    {
      ran[0]++, last = 1, sum += 1;
#pragma omp section
      ran[1]++, last = 2, sum += 10;
#pragma omp section
      ran[2]++, last = 3, sum += 100;
    }
    for (int round = 0; round < 20; round++)
#pragma omp single nowait
#pragma omp atomic
      singles++;
    for (int round = 0; round < 3; round++) {
      int secret = -1;
      double row[3] = {0};
#pragma omp single copyprivate(secret, row)
      secret = 40 + round, row[2] = 0.5;
      assert(secret == 40 + round && row[2] == 0.5);
    }
#pragma omp masked filter(2)
    filtered = omp_get_thread_num();
#pragma omp scope reduction(+ : scoped)
    scoped += omp_get_thread_num();
    assert(scoped == 6);
    orphaned(&total);
  }
  orphaned(&total);
  assert(ran[0] == 1 && ran[1] == 1 && ran[2] == 1 && last == 3 && sum == 111);
  assert(singles == 20 && filtered == 2 && total == 110);
}

static void all(void) { schedules(), last_values(), blocks(); }

int main(void) {
  all();
  puts("host");
#pragma omp target thread_limit(8)
  all();
  puts("kernel");
}
