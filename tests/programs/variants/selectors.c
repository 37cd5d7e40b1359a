// Every selector set, with conditions that are decided at run time.
// not-on host: it tells the device from the host
// expect: device 1 2, arch 1 1, isa 1 0
// expect: implementation 1 0 2
// expect: user 0 1 2 1, evaluated 3
// expect: target_device 1 0 0
// expect: nested 14 25, in a clause 3
// flags: -Wall -Werror
// silent
#include <omp.h>
#include <stdio.h>

#pragma omp requires atomic_default_mem_order(relaxed)

static int one(void) { return 1; }
int two(void) { return 2; }

#pragma omp declare variant(one) match(device = {kind(host, cpu)})
#pragma omp declare variant(two) match(device = {kind(nohost)})
int by_kind(void) { return 0; }

#pragma omp declare variant(one) match(device = {kind(cpu), arch(x86_64)})
#pragma omp declare variant(one) match(device = {kind(gpu), arch("nvptx")})
#pragma omp declare variant(one) match(device = {kind(gpu), arch(simt)})
#pragma omp declare variant(two) match(device = {kind(gpu), arch(x86_64)})
int by_arch(void) { return 0; }

#pragma omp declare variant(one) match(device = {isa(sse2)})
int with_sse2(void) { return 0; }
#pragma omp declare variant(one) match(device = {isa("avx512f")})
int with_avx512(void) { return 0; }

#pragma omp declare variant(one) match(implementation = {vendor(ferry), atomic_default_mem_order(relaxed)})
int ours(void) { return 0; }
#pragma omp declare variant(one) match(implementation = {vendor(gnu)})
#pragma omp declare variant(one) match(implementation = {unified_shared_memory})
int theirs(void) { return 0; }
#pragma omp declare variant(one) match(implementation = {vendor(score(3) : ferry)})
#pragma omp declare variant(two) match(user = {condition(score(2 + 2) : sizeof(int) == 4)})
int scored(void) { return 0; }

static int level, evaluated;
static int is_high(void) { return evaluated++, level > 5; }
#pragma omp declare variant(one) match(user = {condition(score(1) : level > 0)})
#pragma omp declare variant(two) match(user = {condition(score(9) : is_high())})
int by_level(void) { return 0; }
#pragma omp declare variant(one) match(user = {condition(level)})
int by_global(void) { return 0; }

static int chosen_device;
#pragma omp declare variant(one) match(target_device = {kind(nohost)})
int for_default(void) { return 0; }
#pragma omp declare variant(one) match(target_device = {device_num(chosen_device), kind(nohost)})
int for_chosen(void) { return 0; }

int add_on_device(int a, int b) { return 2 * a + b; }
#pragma omp declare variant(add_on_device) match(construct = {target})
int add(int a, int b) { return a + b; }

int main(void) {
  int kind, arch, nested;
#pragma omp target map(from : kind, arch, nested)
  {
    kind = by_kind();
    arch = by_arch();
    nested = add(add(2, 3),
                 add(2, 7));
  }
  printf("device %d %d, arch %d %d, isa %d %d\n", by_kind(), kind, by_arch(), arch, with_sse2(), with_avx512());
  printf("implementation %d %d %d\n", ours(), theirs(), scored());

  int low = by_level(), middle = (level = 1, by_level()), high = (level = 9, by_level());
  {
    int level = 0; // The selector means the global.
    printf("user %d %d %d %d, evaluated %d\n", low, middle, high, by_global() + level, evaluated);
  }

  int offloads = for_default();
  chosen_device = omp_get_initial_device();
  omp_set_default_device(chosen_device);
  printf("target_device %d %d %d\n", offloads, for_default(), for_chosen());

  int threads;
#pragma omp parallel num_threads(scored() + ours())
#pragma omp single
  threads = omp_get_num_threads();
  printf("nested %d %d, in a clause %d\n", add(add(2, 3), add(2, 7)), nested, threads);
}
