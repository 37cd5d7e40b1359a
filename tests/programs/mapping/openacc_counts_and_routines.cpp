// not-on host: it needs two memories
// expect: a region outlasts finalize: 1 then 0, value 2
// expect: dynamic count outlasts a region: 1, stale 2 fresh 3
// expect: addresses: 1 1, present 1 0
// expect: attached 1 1 0, finalized 0, host kept 1
// expect: own memory: 9, free memory fell 1, present 0
// expect: no_create 0, zero 0
// expect: host type: on host 1, back 0, after shutdown present 0
#include <cstdio>
#include <openacc.h>

struct Holder { int *target; };

static bool is_attached(Holder &holder) {
  int *on_device;
  acc_memcpy_from_device(&on_device, acc_deviceptr(&holder), sizeof on_device);
  return on_device == acc_deviceptr(holder.target);
}

static int runs_on_host() {
  int on_host;
#pragma acc serial copyout(on_host)
  on_host = acc_on_device(acc_device_host);
  return on_host;
}

int main() {
  int v[8] = {1}, inside;
#pragma acc data copy(v)
  {
    acc_copyin(v, sizeof v);
    acc_pcreate(v, sizeof v);
#pragma acc serial
    v[0]++;
    acc_delete_finalize(v, sizeof v);
    inside = acc_is_present(v, sizeof v);
  }
  std::printf("a region outlasts finalize: %d then %d, value %d\n", inside, acc_is_present(v, sizeof v), v[0]);

  int *device;
#pragma acc data copy(v)
  {
    device = static_cast<int *>(acc_create(v, sizeof v));
#pragma acc serial
    v[0]++;
  }
  int stale = v[0];
  acc_update_self(v, sizeof *v);
  std::printf("dynamic count outlasts a region: %d, stale %d fresh %d\n", acc_is_present(v, sizeof v), stale, v[0]);
  std::printf("addresses: %d %d, present %d %d\n", acc_deviceptr(v + 2) == device + 2, acc_hostptr(device + 3) == v + 3,
              acc_is_present(v + 1, 7 * sizeof *v), acc_is_present(v + 1, 8 * sizeof *v));

  Holder holder{v};
#pragma acc enter data copyin(holder) attach(holder.target)
  acc_attach(reinterpret_cast<void **>(&holder.target));
  bool twice = is_attached(holder);
#pragma acc exit data detach(holder.target)
  bool once = is_attached(holder);
  acc_detach(reinterpret_cast<void **>(&holder.target));
  bool none = is_attached(holder);
#pragma acc enter data attach(holder.target)
#pragma acc enter data attach(holder.target)
#pragma acc update self(holder)
  acc_detach_finalize(reinterpret_cast<void **>(&holder.target));
  std::printf("attached %d %d %d, finalized %d, host kept %d\n", twice, once, none, is_attached(holder), holder.target == v);
#pragma acc exit data delete(holder, v)

  acc_device_t type = acc_get_device_type();
  size_t before = acc_get_property(0, type, acc_property_free_memory);
  void *memory = acc_malloc(1 << 20);
  bool fell = acc_get_property(0, type, acc_property_free_memory) + (1 << 20) <= before;
  acc_map_data(v, memory, sizeof v);
#pragma acc serial copy(v)
  v[1] = 9;
  acc_unmap_data(v);
  acc_memcpy_from_device(v, memory, 2 * sizeof *v);
  acc_free(memory);
  std::printf("own memory: %d, free memory fell %d, present %d\n", v[1], fell, acc_is_present(v, sizeof v));

#pragma acc data no_create(v)
  inside = acc_is_present(v, sizeof v);
#pragma acc serial copyout(zero : v)
  v[0] = 1;
  std::printf("no_create %d, zero %d\n", inside, v[1]);

  acc_set_device_type(acc_device_host);
  int on_host = runs_on_host();
  acc_set_device_num(0, type);
  acc_copyin(v, sizeof v);
  acc_shutdown(type);
  std::printf("host type: on host %d, back %d, after shutdown present %d\n", on_host, runs_on_host(), acc_is_present(v, 1));
}
