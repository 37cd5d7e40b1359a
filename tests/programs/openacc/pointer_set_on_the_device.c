// A pointer member that the program has aimed at device memory stays so. Otherwise it follows the host's.
// not-on host: a structure has no device copy there
// expect: own 7 7 hosts 1 2 updated 7
#include <openacc.h>
#include <stdio.h>

static struct field {
  int *values;
} field;

#pragma acc routine seq
static int first_of(const struct field *of) { return of->values[0]; }

static int direct(void) {
  int found;
#pragma acc serial present(field) copyout(found)
  found = field.values[0];
  return found;
}

static int through_call(void) {
  int found;
#pragma acc serial present(field) copyout(found)
  found = first_of(&field);
  return found;
}

int main(void) {
  int a[1] = {1}, b[1] = {2}, seven = 7, *own = acc_malloc(sizeof seven);
  acc_memcpy_to_device(own, &seven, sizeof seven);
  field.values = a;
#pragma acc data copyin(a, field)
  {
    acc_memcpy_to_device(acc_deviceptr(&field), &own, sizeof own);
    printf("own %d", direct());
    printf(" %d", through_call());
  }
#pragma acc data copyin(a, b, field)
  {
    printf(" hosts %d", direct());
    field.values = b;
    printf(" %d", direct());
    field.values = own;
#pragma acc update device(field)
    printf(" updated %d\n", direct());
  }
  acc_free(own);
}
