// A pointer with no section stands for the data that it points to, where that is present.
// not-on host: with one memory, everything is present
// expect: delete 0 0 0
// expect: copyout 7 0
// expect: update 8 9
// expect: detach 1 1
#include <cstdio>
#include <openacc.h>

template <class P> int left_by_delete(P p) {
#pragma acc enter data copyin(p[0:8])
#pragma acc parallel loop present(p)
  for (int i = 0; i < 8; i++) p[i] = 1;
#pragma acc exit data delete(p)
  return acc_is_present(p, sizeof *p);
}

struct Vector {
  int *cells;
  int left_by_delete() {
#pragma acc enter data copyin(this) create(cells[0:8])
#pragma acc exit data delete(cells) delete(this)
    return acc_is_present(cells, sizeof *cells) || acc_is_present(this, sizeof *this);
  }
};

int main() {
  int *p = new int[8]();
#pragma acc enter data copyin(p[0:8])
#pragma acc exit data delete(p)
  int left = acc_is_present(p, sizeof *p);
  std::printf("delete %d %d %d\n", left, left_by_delete(p), Vector{p}.left_by_delete());

#pragma acc enter data create(p[0:8])
#pragma acc parallel loop present(p)
  for (int i = 0; i < 8; i++) p[i] = i;
#pragma acc exit data copyout(p)
  std::printf("copyout %d %d\n", p[7], acc_is_present(p, sizeof *p));

#pragma acc enter data create(p[0:8])
#pragma acc parallel loop present(p)
  for (int i = 0; i < 8; i++) p[i] = i + 1;
#pragma acc update self(p)
  int seen = p[7]++, back = 0;
#pragma acc update device(p)
#pragma acc serial copyout(back)
  back = p[7];
  std::printf("update %d %d\n", seen, back);

  Vector v{p};
  int *attached, *detached;
#pragma acc enter data copyin(v) attach(v.cells)
  acc_memcpy_from_device(&attached, acc_deviceptr(&v), sizeof attached);
#pragma acc exit data detach(v.cells)
  acc_memcpy_from_device(&detached, acc_deviceptr(&v), sizeof detached);
  std::printf("detach %d %d\n", attached == acc_deviceptr(p), detached == p);
}
