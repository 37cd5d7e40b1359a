// Missing waits far back and after `detach`, and what the C library reads and writes as strings.
// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=continue
// run-fails
// says: faults at 7 lines
// says: the host reads `tiles[0]` while an unfinished `async` operation
// says: the host reads `late[0]` while an unfinished `nowait` operation
// says: the host reads `name[1]`, but the device has a newer value
// says: the kernel reads `name[0]`, but the host has a newer value
// says: the kernel reads `size`, but the host has a newer value
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "either.h"

static volatile int sink;

int main(void) {
  int tiles[1000], late[1] = {0}, gate = 0;
  for (int i = 0; i < 1000; i++) {
#pragma acc serial copyout(tiles[i : 1]) async(i != 0)
    tiles[i] = i + 1;
  }
#pragma acc wait(EITHER(1, 0))
  sink = tiles[0]; // <- reported
#pragma acc wait

  omp_event_handle_t event;
#pragma omp task shared(gate) detach(event) depend(out : gate)
  gate = 1;
#pragma omp target map(gate) nowait depend(inout : gate)
  gate++;
  omp_fulfill_event(event);
#pragma omp target map(late) nowait
  late[0] = 5;
  FIX(_Pragma("omp taskwait"))
  sink = late[0]; // <- reported
#pragma omp taskwait

  char name[8] = "ab", copy[16];
  int size = 1;
#pragma omp target data map(to : name, size)
  {
#pragma omp target
    name[1] = 'c';
    snprintf(copy, sizeof copy, "%d%.1s", 1, name);
    FIX(_Pragma("omp target update from(name)"))
    snprintf(copy, sizeof copy, "%*d%s", 2, 1, name); // <- reported
    sink = strlen(name);                              // <- reported
    strcpy(copy, name);                               // <- reported
    strcpy(name, "xyz");
    sscanf("7", "%d", &size);
    FIX(_Pragma("omp target update to(name, size)"))
#pragma omp target map(from : late)
    late[0] = name[0]; // <- reported
#pragma omp target map(late, size)
    late[0] += size; // <- reported
  }
  FIX(printf("%d %d %s %d\n", tiles[999], gate, copy, late[0]);)
}
