// run-fails
// says: in `omp_fulfill_event`: the event is already fulfilled
// expect: buffered output is not lost
#include <omp.h>
#include <stdio.h>
int main(void) {
  omp_event_handle_t event;
#pragma omp task detach(event)
  puts("buffered output is not lost");
  omp_fulfill_event(event);
  omp_fulfill_event(event);
}
