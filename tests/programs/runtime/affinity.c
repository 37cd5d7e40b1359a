// Threads are really bound to their places, and can describe themselves.
// env: OMP_PLACES=threads
// env: OMP_PROC_BIND=spread,close
// env: OMP_DISPLAY_AFFINITY=true
// env: OMP_AFFINITY_FORMAT=thread %0.2n of %{num_threads} at level %L
// says: thread 01 of 2 at level 1
// expect: bound 2, spread 2, with the primary 2
// expect: policies 4 3
// expect: [thread 0] of 25, format of 42
#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <stdio.h>

static int is_bound_to_its_place(void) {
  cpu_set_t mask;
  int processor, place = omp_get_place_num();
  sched_getaffinity(0, sizeof mask, &mask);
  omp_get_place_proc_ids(place, &processor);
  return omp_get_place_num_procs(place) == 1 && CPU_COUNT(&mask) == 1 && CPU_ISSET(processor, &mask);
}

int main(void) {
  int places = omp_get_num_places(), bound = 0, spread = 0, together = 0, inner = 0;
#pragma omp parallel num_threads(2) reduction(+ : bound, spread) reduction(max : inner)
  {
    int partition[places];
    omp_get_partition_place_nums(partition);
    bound += is_bound_to_its_place(), inner = omp_get_proc_bind();
    spread += omp_get_place_num() == omp_get_thread_num() * (places / 2) && partition[0] == omp_get_place_num();
  }
#pragma omp parallel num_threads(2) proc_bind(primary) reduction(+ : together)
  together += is_bound_to_its_place() && omp_get_place_num() == 0 && omp_get_partition_num_places() == places;
  printf("bound %d, spread %d, with the primary %d\npolicies %d %d\n", bound, spread, together, omp_get_proc_bind(), inner);

  char text[9];
  size_t length = omp_capture_affinity(text, sizeof text, NULL);
  printf("[%s] of %zu, format of %zu\n", text, length, omp_get_affinity_format(NULL, 0));
}
