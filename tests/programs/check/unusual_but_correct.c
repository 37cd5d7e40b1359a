// Writes that the checker cannot see, sharing that is no race, and undefined bytes that are only moved.
// flags: -fsanitize=offload --offload-arch=cpu
// expect: 42 64 64 6 3 -1
// silent
#include <omp.h>
#include <stdio.h>
#include <string.h>
struct packet { char kind; int low : 4, high : 4; long unused; };

int main(void) {
  int value[1] = {0}, slots[256] = {0}, guarded = 0, found = 0, total = 0, sweep[8] = {0};
#pragma omp target data map(to : value)
  {
#pragma omp target
    value[0] = 1;
    sscanf("42", "%d", value);
    printf("%d ", value[0]);
  }

#pragma omp target parallel for map(slots, guarded, found) num_threads(4)
  for (int i = 0; i < 64; i++) {
#pragma omp critical
    guarded++;
    if (i % 2) found = 1;
    slots[omp_get_thread_num()]++;
  }
  for (int i = 0; i < 256; i++) total += slots[i];

#pragma omp target parallel map(sweep)
  for (int step = 0; step < 3; step++) {
#pragma omp for
    for (int i = 0; i < 8; i++) sweep[i] += found;
#pragma omp for
    for (int i = 0; i < 8; i++) sweep[7 - i] += found;
  }

  // A list that a kernel links by hand keeps the host's own links.
  struct node { struct node *next; } last = {0}, first = {&last};
#pragma omp target data map(to : first, last)
  {
#pragma omp target
    first.next = &last;
    total += first.next != &last;
  }
#pragma omp target map(to : first, last)
  first.next = &last;
  total += first.next != &last;

  struct packet made, copy;
  int minus_one = -1, *memory = omp_target_alloc(sizeof(int), omp_get_default_device());
  omp_target_memcpy(memory, &minus_one, sizeof(int), 0, 0, omp_get_default_device(), omp_get_initial_device());
#pragma omp target map(from : made, minus_one) is_device_ptr(memory)
  made.kind = 1, made.low = 3, minus_one = *memory;
  omp_target_free(memory, omp_get_default_device());
  memcpy(&copy, &made, sizeof copy);
  printf("%d %d %d %d %d\n", total, guarded, sweep[0], copy.low, minus_one);
}
