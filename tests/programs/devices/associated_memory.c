// Associated storage stays whatever the clauses say, so only `always` and `update` copy it.
// not-on host: it needs two memories
// expect: 0 again 0 elsewhere 1, mapped 1
// expect: 1 then 2, still present 1
// expect: 0 again 1, present 0
// expect: interop: device 1, wrong type 1, destroyed 1, empty 1
#include <omp.h>
#include <stdio.h>
int main(void) {
  int device = omp_get_default_device(), v[4] = {1};
  char *memory = omp_target_alloc(64, device);
  int first = omp_target_associate_ptr(v, memory, sizeof v, 16, device);
  printf("%d again %d elsewhere %d, mapped %d\n", first, omp_target_associate_ptr(v, memory, sizeof v, 16, device),
         omp_target_associate_ptr(v, memory, sizeof v, 32, device) != 0,
         omp_get_mapped_ptr(v + 1, device) == memory + 20);
#pragma omp target map(always, to : v)
  v[0]++;
#pragma omp target exit data map(from : v)
#pragma omp target exit data map(delete : v)
  int before = v[0];
#pragma omp target update from(v)
  printf("%d then %d, still present %d\n", before, v[0], omp_target_is_present(v, device));
  first = omp_target_disassociate_ptr(v, device);
  printf("%d again %d, present %d\n", first, omp_target_disassociate_ptr(v, device) != 0,
         omp_target_is_present(v, device));
  omp_target_free(memory, device);

  omp_interop_t object = omp_interop_none;
  int code, empty;
#pragma omp interop init(targetsync : object) device(device) depend(out : v)
  int same = omp_get_interop_int(object, omp_ipr_device_num, NULL) == device;
  omp_get_interop_str(object, omp_ipr_device_num, &code);
#pragma omp interop use(object) depend(inout : v) nowait
#pragma omp interop destroy(object) depend(inout : v)
  omp_get_interop_int(object, omp_ipr_device_num, &empty);
  printf("interop: device %d, wrong type %d, destroyed %d, empty %d\n", same, code == omp_irc_type_int,
         object == omp_interop_none, empty == omp_irc_empty);
}
