// Tasks copy or share their data, are awaited where the standard says, and obey their dependences.
// expect: host
// expect: kernel
#include <assert.h>
#include <omp.h>
#include <stdio.h>

static int fibonacci(int n) {
  int a, b;
  if (n < 2) return n;
#pragma omp task shared(a) final(n < 4) mergeable
  a = fibonacci(n - 1);
#pragma omp task shared(b) untied priority(n)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

// Its tasks may run after it has returned.
static void spawn(int *sums, int count) {
  int wide[100];
  for (int i = 0; i < count; i++) {
    wide[99] = i;
#pragma omp task
    sums[i] = wide[99] + count;
  }
}

static void data(void) {
  int sums[600], grandchild = 0, undeferred = 0;
#pragma omp parallel num_threads(3)
  {
#pragma omp single
    spawn(sums, 600);
    assert(sums[0] == 600 && sums[599] == 1199 && !omp_in_explicit_task());
#pragma omp masked
    {
      assert(fibonacci(10) == 55);
#pragma omp taskgroup
#pragma omp task
#pragma omp task
      grandchild = 1;
#pragma omp task if (0)
      undeferred = omp_in_explicit_task() + 2 * omp_in_final();
      assert(grandchild == 1 && undeferred == 1);
#pragma omp task final(1)
      {
        int included = 0;
#pragma omp task shared(included)
        included = omp_in_final();
        assert(included);
#pragma omp taskyield
      }
    }
  }
}

static void dependences(void) {
  int x = 1, reads[6], exclusive = 0, set[4], cells[4], total = 0, last = 0;
  omp_depend_t object;
#pragma omp parallel masked num_threads(3)
  {
    for (int i = 0; i < 6; i++) {
#pragma omp task depend(inout : x)
      x = 2 * x + i % 2;
#pragma omp task depend(in : x)
      reads[i] = x;
    }
    for (int i = 0; i < 4; i++) {
#pragma omp task depend(in : x) depend(mutexinoutset : exclusive)
      exclusive += x;
#pragma omp task depend(in : exclusive) depend(inoutset : set)
      set[i] = exclusive;
#pragma omp task depend(out : cells[i]) affinity(cells[i])
      cells[i] = i + 1;
    }
#pragma omp depobj(object) depend(in : total)
#pragma omp depobj(object) update(inout)
#pragma omp task depend(iterator(k = 0 : 4), in : cells[k]) depend(in : set) depend(depobj : object)
    for (int i = 0; i < 4; i++) total += cells[i] * set[i];
#pragma omp depobj(object) destroy
#pragma omp taskwait depend(in : total)
    assert(total == 85 * 30);
#pragma omp task depend(out : x)
    x = 3;
#pragma omp task depend(inout : omp_all_memory)
    last = x;
#pragma omp task depend(in : reads) if (0)
    assert(last == 3);
  }
  assert(reads[0] == 2 && reads[1] == 5 && reads[4] == 42 && reads[5] == 85);
}

static void all(void) { data(), dependences(); }

int main(void) {
  all();
  puts("host");
#pragma omp target thread_limit(8)
  all();
  puts("kernel");
}
