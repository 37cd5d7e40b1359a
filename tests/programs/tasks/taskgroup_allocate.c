// `allocate` on a `taskgroup` places the copies of the tasks in it, unless a task has a clause of its own.
// expect: 6 3 placed
#include <omp.h>
#include <stdint.h>
#include <stdio.h>

int main(void) {
  omp_alloctrait_t traits[] = {{omp_atk_alignment, 4096}};
  omp_allocator_handle_t wide = omp_init_allocator(omp_default_mem_space, 1, traits);
  int sum = 0, bins[4] = {0}, placed = 1;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup task_reduction(+ : sum, bins[1:2]) task_reduction(&& : placed) allocate(wide : sum, bins)
  {
#pragma omp taskloop in_reduction(+ : sum, bins[1:2]) in_reduction(&& : placed)
    for (int i = 1; i <= 3; i++) {
      sum += i, bins[1]++;
      placed = placed && (uintptr_t)&sum % 4096 == 0 && (uintptr_t)&bins[1] % 4096 == 0;
    }
#pragma omp task in_reduction(+ : sum) in_reduction(&& : placed) allocate(align(8192) : sum)
    placed = placed && (uintptr_t)&sum % 8192 == 0;
  }
  printf("%d %d %s\n", sum, bins[1], placed ? "placed" : "misplaced");
}
