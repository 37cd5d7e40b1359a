// flags: --offload-arch=cpu
// env: FERRY_CPU_STANDS_IN_FOR=nvidia
// env: FERRY_CPU_DEVICES=2
// silent
// expect: 2 0 1 1
#include <openacc.h>
#include <stdio.h>
int main(void) {
  int rank = 3, cards = acc_get_num_devices(acc_device_nvidia), on_device = 0;
  acc_set_device_num(rank % cards, acc_device_nvidia);
#pragma acc serial copy(on_device)
  on_device = acc_on_device(acc_device_not_host);
  printf("%d %d %d %d\n", cards, acc_get_num_devices(acc_device_radeon), acc_get_device_num(acc_device_cpu), on_device);
}
