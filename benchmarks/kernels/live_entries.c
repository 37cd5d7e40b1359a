// Maps and unmaps items at random places among a million that stay mapped, or as many as the argument says.
// The time is for one item.
// peers: devices
#include <omp.h>

#include "bench.h"

enum { VISITORS = 1000 };

int main(int count, char **arguments) {
  long live = count > 1 ? atol(arguments[1]) : sized(1000000, 1000000), right = 1;
  unsigned long random = 1;
  long *items = NEW(long, 2 * live), *visitors[VISITORS];
  for (long i = 0; i < 2 * live; i++) items[i] = i;
  for (long *item = items; item < items + 2 * live; item += 2) {
#pragma omp target enter data map(to : item[:1])
  }
  while (timing()) {
    for (int k = 0; k < VISITORS; k++) {
      random = random * 6364136223846793005 + 1442695040888963407;
      long *item = visitors[k] = &items[(random >> 33) % live * 2 + 1];
#pragma omp target enter data map(to : item[:1])
      *item = 0;
    }
    for (int k = 0; k < VISITORS; k++) {
      long *item = visitors[k];
#pragma omp target exit data map(from : item[:1])
    }
  }
  for (long i = 0; i < 2 * live; i++) right &= items[i] == i;
  right &= omp_target_is_present(items, omp_get_default_device());
  return finish(VISITORS, right);
}
