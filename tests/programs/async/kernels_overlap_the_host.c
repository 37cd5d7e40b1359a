// Each kernel can finish only after the host has gone past its directive, and the last is still running at exit.
// only-on cpu: a running kernel must see a copy made meanwhile
// expect: nowait overlapped
// expect: queue busy 1, other queue done 1
// expect: queue idle 1
// expect: finished after main
#include <openacc.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
  volatile int go[1] = {0};
#pragma omp target enter data map(to : go)
#pragma omp target nowait
  while (go[0] < 1) usleep(100);
  go[0] = 1;
#pragma omp target update to(go)
#pragma omp taskwait
  puts("nowait overlapped");

  int other[1] = {0};
#pragma acc serial present(go) async(1)
  while (go[0] < 2) usleep(100);
#pragma acc serial copy(other) async(2)
  other[0] = 1;
  int queues[] = {1, 2}, first = acc_wait_any(2, queues);
  printf("queue busy %d, other queue done %d\n", !acc_async_test(1), first == 1 && other[0]);
  go[0] = 2;
#pragma acc update device(go) async(2)
#pragma acc wait
  printf("queue idle %d\n", acc_async_test_all());
#pragma acc serial async
  usleep(20000), puts("finished after main");
}
