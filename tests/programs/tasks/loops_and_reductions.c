// Task loops cut their iterations as asked, and tasks take part in every form of reduction.
// expect: host
// expect: kernel
#include <assert.h>
#include <omp.h>
#include <stdio.h>

enum { N = 100 };

static void task_loops(void) {
  int position[N], fresh = 0, tasks = 0, last = 0, i, j;
  long sum = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    // Each task counts its own iterations in its copy of `fresh`.
#pragma omp taskloop grainsize(strict : 7) firstprivate(fresh)
    for (int k = 0; k < N; k++) position[k] = fresh++;
    for (int k = 0; k < N; k++) assert(position[k] == k % 7);
#pragma omp taskloop grainsize(8) firstprivate(fresh)
    for (int k = 0; k < N; k++) position[k] = fresh++;
    for (int k = 0; k < N; k++)
      if (k == N - 1 || position[k + 1] == 0) assert(position[k] >= 7 && position[k] < 15);
#pragma omp taskloop num_tasks(6) firstprivate(fresh) reduction(+ : tasks)
    for (int k = N; k > 0; k -= 3) tasks += fresh++ == 0;
#pragma omp taskloop collapse(2) lastprivate(i, j, last) nogroup
    for (i = 0; i < 7; i++)
      for (j = 0; j < 9; j += 2) last = 10 * i + j;
#pragma omp taskwait
    assert(tasks == 6 && i == 7 && j == 10 && last == 68);
  }
#pragma omp parallel masked taskloop simd num_threads(3) reduction(+ : sum)
  for (unsigned long k = 1; k <= N; k++) sum += k;
  assert(sum == 5050);
}

static void contribute(int *bins, int value) {
#pragma omp task in_reduction(+ : bins[0 : 3])
  bins[value % 3] += value;
}

static void reductions(void) {
  int product = 1, bins[3] = {0}, highest = 0, mixed = 0, looped = 0;
#pragma omp parallel num_threads(3) reduction(task, + : mixed)
  {
    mixed += 100;
#pragma omp task in_reduction(+ : mixed)
    {
      mixed += 10;
#pragma omp task in_reduction(+ : mixed)
      mixed += 1;
    }
#pragma omp for reduction(task, + : looped)
    for (int i = 0; i < 10; i++) {
      looped += 100;
#pragma omp task in_reduction(+ : looped)
      looped += i;
    }
#pragma omp single
#pragma omp taskgroup task_reduction(* : product) task_reduction(+ : bins[0 : 3]) task_reduction(max : highest)
    {
      for (int i = 1; i <= 6; i++) {
#pragma omp task in_reduction(* : product)
        product *= i;
        contribute(bins, i);
      }
#pragma omp taskloop in_reduction(max : highest) nogroup
      for (int i = 0; i < N; i++) highest = i * 37 % N > highest ? i * 37 % N : highest;
    }
  }
  assert(mixed == 333 && looped == 1045 && product == 720 && highest == 99);
  assert(bins[0] == 9 && bins[1] == 5 && bins[2] == 7);
}

static void all(void) { task_loops(), reductions(); }

int main(void) {
  all();
  puts("host");
#pragma omp target thread_limit(8)
  all();
  puts("kernel");
}
