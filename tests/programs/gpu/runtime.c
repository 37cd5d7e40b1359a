// Tasks, cancellation, allocators and wide integers in a kernel.
// env: OMP_CANCELLATION=true
// expect: fibonacci 21, final 0 1, settings 3 5
// expect: past the barrier 0, later loop 80, taskgroup 1
// expect: aligned 1, pool 1 0 1, kept 7
// expect: wide 1 1 1 1
#include <omp.h>
#include <stdint.h>
#include <stdio.h>

static int fibonacci(int n) {
  int a, b;
  if (n < 2)
    return n;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

int main(int argc, char **argv) {
  int r[5] = {0};
#pragma omp target
  {
#pragma omp parallel num_threads(3)
#pragma omp single
    r[0] = fibonacci(7 + argc);
    omp_set_num_threads(3);
#pragma omp task final(1)
    {
      omp_set_num_threads(5);
      r[2] = omp_in_final(), r[4] = omp_get_max_threads();
    }
#pragma omp taskwait
    r[1] = omp_in_final(), r[3] = omp_get_max_threads();
  }
  printf("fibonacci %d, final %d %d, settings %d %d\n", r[0], r[1], r[2], r[3], r[4]);

  int past = 0, later = 0, ran = 0;
#pragma omp target map(past, later, ran)
  {
#pragma omp parallel num_threads(40)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 35)
#pragma omp barrier
#pragma omp atomic
      past++;
    }
#pragma omp parallel num_threads(40)
    {
#pragma omp for
      for (int i = 0; i < 80; i++) {
#pragma omp cancel for if (i == 3)
      }
#pragma omp for reduction(+ : later)
      for (int i = 0; i < 80; i++) {
#pragma omp cancellation point for
        later++;
      }
    }
#pragma omp taskgroup
    for (int i = 0; i < 5; i++)
#pragma omp task if (0)
    {
      ran++;
#pragma omp cancel taskgroup
    }
  }
  printf("past the barrier %d, later loop %d, taskgroup %d\n", past, later, ran);

#pragma omp target
  {
    omp_alloctrait_t traits[] = {{omp_atk_alignment, 512}, {omp_atk_pool_size, 1500}, {omp_atk_fallback, omp_atv_null_fb}};
    omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, traits);
    char *first = omp_alloc(1000, pool), *second = omp_alloc(1000, pool);
    r[0] = (uintptr_t)first % 512 == 0, r[1] = !!first, r[2] = !!second;
    first[999] = 7;
    first = omp_realloc(first, 2000, omp_default_mem_alloc, pool), second = omp_alloc(1000, pool);
    r[3] = !!second, r[4] = first[999];
    omp_free(first, omp_null_allocator), omp_free(second, pool), omp_destroy_allocator(pool);
  }
  printf("aligned %d, pool %d %d %d, kept %d\n", r[0], r[1], r[2], r[3], r[4]);

  // The last bit decides which way this rounds.
  __int128 wide = -(((__int128)1 << 100) + ((__int128)1 << 47) + argc), whole, quotient;
  double real;
  float narrow;
#pragma omp target map(from : real, narrow, whole, quotient)
  real = wide, narrow = (unsigned __int128)wide, whole = -0x1.8000000001p80 * argc, quotient = wide / (argc + 6);
  printf("wide %d %d %d %d\n", real == (double)wide, narrow == (float)(unsigned __int128)wide,
         whole == (__int128)-0x1.8000000001p80, quotient == wide / 7);
}
