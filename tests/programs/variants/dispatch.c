// `dispatch` gives one call the trait, and adjusts that call's arguments for the variant.
// expect: plain 1, dispatched 21, novariants 1 2, nocontext 1 2, in parallel 3
// expect: doubled 8 16, default device restored 1
// expect: depend 7, interop 1, variadic 42
// silent
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>

int dispatched(int x) { return 2 * (x ? 10 : 1) + x; }
int in_parallel(int x) { return 3 + x; }
#pragma omp declare variant(dispatched) match(construct = {dispatch})
#pragma omp declare variant(in_parallel) match(construct = {parallel})
int pick(int x) { return 1 + x; }

void double_on_device(int n, int *data) {
#pragma omp target is_device_ptr(data)
  for (int i = 0; i < n; i++) data[i] *= 2;
}
#pragma omp declare variant(double_on_device) match(construct = {dispatch}) adjust_args(need_device_ptr : data) adjust_args(nothing : n)
void double_all(int n, int *data);

int device_seen(void) { return omp_get_default_device(); }
#pragma omp declare variant(device_seen) match(construct = {dispatch})
int which_device(void) { return -99; }

int sum_with(int count, omp_interop_t object, ...) {
  va_list rest;
  va_start(rest, object);
  int sum = 0;
  while (count--) sum += va_arg(rest, int);
  va_end(rest);
  return sum;
}
#pragma omp declare variant(sum_with) match(construct = {dispatch}) append_args(interop(targetsync))
int sum(int count, ...) { return -1; }

int has_object(omp_interop_t object) { return object != omp_interop_none || omp_get_num_devices() == 0; }
#pragma omp declare variant(has_object) match(construct = {dispatch}) append_args(interop(target))
int probe(void) { return -1; }

int main(void) {
  int both, off[2], blind[2], inside;
#pragma omp dispatch
  both = pick(pick(0));
  for (int i = 0; i < 2; i++) {
#pragma omp dispatch novariants(i == 0)
    off[i] = pick(0);
#pragma omp dispatch nocontext(i == 0) nowait
    blind[i] = pick(0);
  }
#pragma omp parallel num_threads(1)
#pragma omp dispatch nocontext(1)
  inside = pick(0);
  printf("plain %d, dispatched %d, novariants %d %d, nocontext %d %d, in parallel %d\n", pick(0), both, off[0], off[1],
         blind[0], blind[1], inside);

  int data[2] = {2, 4}, *pointer = data, seen, before = omp_get_default_device();
#pragma omp target data map(data)
  {
#pragma omp dispatch
    double_all(2, data);
#pragma omp target data use_device_ptr(pointer)
#pragma omp dispatch is_device_ptr(pointer)
    double_all(2, pointer);
  }
#pragma omp dispatch device(omp_get_initial_device())
  seen = which_device();
  printf("doubled %d %d, default device restored %d\n", data[0], data[1],
         seen == omp_get_initial_device() && omp_get_default_device() == before);

  int input = 0, output, given, total;
#pragma omp target nowait map(from : input) depend(out : input)
  input = 6;
#pragma omp dispatch depend(in : input) novariants(1)
  output = pick(input);
#pragma omp dispatch
  given = probe();
#pragma omp dispatch
  total = sum(2, 40, 2);
  printf("depend %d, interop %d, variadic %d\n", output, given, total);
}
