// Prints the name of the device that the bundle's programs run on, and fails if they would run on the host.
#include <omp.h>
#include <openacc.h>
#include <stdio.h>

int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  if (on_host) return 1;
  acc_device_t type = acc_get_device_type();
  printf("%s, driver %s\n", acc_get_property_string(0, type, acc_property_name),
         acc_get_property_string(0, type, acc_property_driver));
}
