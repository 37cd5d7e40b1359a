// Devices of two kinds, each with its own memory and its own instance of every global.
// flags: --offload-arch=cpu,simt
// env: FERRY_CPU_DEVICES=2
// env: OMP_DEFAULT_DEVICE=2
// expect: 3 devices, default 2, host 3
// expect: device 0: number 0 counter 100 built 7 mapped 0
// expect: device 1: number 1 counter 101 built 7 mapped 1
// expect: device 2: number 2 counter 102 built 7 mapped 0
// expect: host: counter 100, on host 1 1
// expect: relayed 5
// silent
#include <cstdio>
#include <omp.h>

#pragma omp begin declare target
int counter = 100, *cursor = &counter;
struct Built {
  int value;
  Built() : value(counter - 93) {}
} built;
#pragma omp end declare target

int main() {
  int count = omp_get_num_devices(), only_on_one = 0;
  std::printf("%d devices, default %d, host %d\n", count, omp_get_default_device(), omp_get_device_num());
#pragma omp target enter data map(to : only_on_one) device(1)
  for (int d = 0; d < count; d++) {
#pragma omp target device(d)
    *cursor += d;
  }
  for (int d = 0; d < count; d++) {
    int number, seen, value;
#pragma omp target device(d) map(from : number, seen, value)
    number = omp_get_device_num(), seen = counter, value = built.value;
    std::printf("device %d: number %d counter %d built %d mapped %d\n", d, number, seen, value,
                omp_target_is_present(&only_on_one, d));
  }
  int by_count, by_name;
#pragma omp target device(count) map(from : by_count)
  by_count = omp_is_initial_device();
#pragma omp target device(omp_initial_device) map(from : by_name)
  by_name = omp_is_initial_device();
  std::printf("host: counter %d, on host %d %d\n", counter, by_count, by_name);

  int value = 5, relayed = 0;
  void *from = &value;
  for (int d = 0; d < count; d++) {
    void *to = omp_target_alloc(sizeof value, d);
    omp_target_memcpy(to, from, sizeof value, 0, 0, d, d - 1);
    from = to;
  }
  omp_target_memcpy(&relayed, from, sizeof value, 0, 0, count, count - 1);
  std::printf("relayed %d\n", relayed);
}
