// Allocators honour their traits, through the routines and through the allocate clause and directive.
// env: OMP_ALLOCATOR=omp_high_bw_mem_space:alignment=512
// expect: default aligned 1, zeroed 1, kept 42, empty 1, overflow 1
// expect: pool: first 1, second 0, refilled 1, fallback aligned 1, bad trait 1
// expect: copies aligned 3, directive 1, pool returned 1
#include <cstdint>
#include <cstdio>
#include <omp.h>

static bool aligned(const void *pointer, std::uintptr_t to) { return pointer && (std::uintptr_t)pointer % to == 0; }

int main() {
  int *numbers = (int *)omp_calloc(100, sizeof(int));
  std::printf("default aligned %d, zeroed %d", aligned(numbers, 512), numbers[99] == 0);
  numbers[7] = 42;
  numbers = (int *)omp_realloc(numbers, 1 << 20);
  std::printf(", kept %d, empty %d, overflow %d\n", numbers[7], !omp_alloc(0), !omp_calloc(SIZE_MAX / 2, 4));
  omp_free(numbers);

  omp_alloctrait_t small[] = {{omp_atk_pool_size, 1000}, {omp_atk_fallback, omp_atv_null_fb}, {omp_atk_alignment, 256}};
  omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, small);
  void *first = omp_alloc(600, pool);
  std::printf("pool: first %d, second %d", aligned(first, 256), !!omp_alloc(600, pool));
  omp_free(first, pool);
  first = omp_aligned_alloc(4096, 600, pool);
  omp_alloctrait_t chained[] = {{omp_atk_pool_size, 8}, {omp_atk_fallback, omp_atv_allocator_fb}, {omp_atk_fb_data, pool}};
  omp_allocator_handle_t tiny = omp_init_allocator(omp_low_lat_mem_space, 3, chained);
  void *second = omp_alloc(100, tiny);
  omp_alloctrait_t bad = {omp_atk_alignment, 24};
  std::printf(", refilled %d, fallback aligned %d, bad trait %d\n", aligned(first, 4096), aligned(second, 256),
              omp_init_allocator(omp_default_mem_space, 1, &bad) == omp_null_allocator);
  omp_free(first), omp_free(second, tiny), omp_destroy_allocator(tiny);

  int good = 0, copy = 5;
  double wide;
#pragma omp parallel num_threads(3) firstprivate(copy) private(wide) allocate(pool : copy) \
    allocate(align(1024) : wide) reduction(+ : good)
  good += aligned(&copy, 256) && copy == 5 && aligned(&wide, 1024);
  {
    char text[900];
#pragma omp allocate(text) allocator(pool) align(2048)
    std::printf("copies aligned %d, directive %d", good, aligned(text, 2048) && !omp_alloc(200, pool));
  }
  std::printf(", pool returned %d\n", !!omp_alloc(1000, pool));
}
