// Races between the threads or teams themselves, where no loop's iterations are shared, found with one thread asked for.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// env: OMP_NUM_THREADS=1
// run-fails
// says: faults at 6 lines
// says: `count`, and another thread
// says: `totals.teams`, and another team
// says: `slots[0]`, and another team
// says: `j`, and another iteration
// says: `private(j)`
// says: and another gang
#include <omp.h>
#include <stdio.h>

#include "either.h"

int total;
#pragma omp declare target enter(total)
static void add(int amount) {
  FIX(_Pragma("omp atomic"))
  total += amount; // <- reported
}

int main(void) {
  int count = 0, slots[8] = {0}, rows[4] = {0}, j, size, gangs = 0;
  struct { int unused, teams; } totals = {0};
#pragma omp target parallel map(count, size) FIX(reduction(+ : count))
  {
    size = omp_get_num_threads();
    count++; // <- reported
  }
#pragma omp target teams map(totals)
  {
    FIX(_Pragma("omp parallel num_threads(1)") _Pragma("omp atomic"))
    totals.teams += 1; // <- reported
  }
#pragma omp target teams distribute parallel for num_threads(1) FIX(num_teams(1))
  for (int i = 0; i < 8; i++) slots[omp_get_thread_num()] += i; // <- reported
#pragma omp target parallel for FIX(private(j))
  for (int i = 0; i < 4; i++)
    for (j = 0; j < 4; j++) // <- reported
      rows[i]++;
#pragma omp target teams loop
  for (int i = 0; i < 4; i++) add(i);
#pragma acc parallel num_gangs(3) copy(gangs) FIX(reduction(+ : gangs))
  gangs++; // <- reported

  // None of these is a race.
  int ready = 0, message = 0, heard = 0, serial = 0;
#pragma omp target parallel num_threads(2) map(ready, message, heard)
  {
    if (omp_get_thread_num() == 0) {
      message = rows[0];
#pragma omp atomic write release
      ready = 1;
    } else {
      for (int seen = 0; !seen;) {
#pragma omp atomic read acquire
        seen = ready;
      }
      heard = message;
    }
#pragma omp barrier
#pragma omp single
    message += heard;
#pragma omp masked
    heard += message;
  }
#pragma omp target teams distribute num_teams(1) map(serial)
  for (int i = 0; i < 4; i++) serial += i;
  FIX(printf("%d %d %d %d %d\n", count == size, slots[0], gangs, heard, serial);)
}
