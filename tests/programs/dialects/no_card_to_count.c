// flags: --offload-arch=cpu
// says: FERRY_CPU_STANDS_IN_FOR=nvidia
// expect: 0
#include <openacc.h>
#include <stdio.h>
int main(void) {
#pragma acc serial
  printf("");
  printf("%d\n", acc_get_num_devices(acc_device_nvidia));
}
