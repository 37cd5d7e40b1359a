// not-on host: with one memory, no copy is ever stale
// expect: counts 1 1 2 2
// expect: update 9 0
// expect: rows 12 attached 5
// expect: declared 42 0 42
// expect: skipped 7 1
// expect: addresses 1 3
// silent
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

int factor = 6;
#pragma acc declare copyin(factor)

static int scaled(int *v, int early) {
#pragma acc declare copy(v[0 : 1])
#pragma acc serial
  v[0] *= factor;
  if (early) return v[0];
  return 0;
}

int main(void) {
  int a[4] = {1}, seen[4];
#pragma acc enter data pcopyin(a)
#pragma acc enter data copyin(a[0 : 2])
#pragma acc data present_or_copy(a)
  {
#pragma acc serial default(present)
    a[0]++;
#pragma acc exit data copyout(a) finalize
    seen[0] = a[0];
    seen[1] = acc_is_present(a, sizeof a);
  }
  seen[2] = a[0];
#pragma acc update self(a) if_present
  printf("counts %d %d %d %d\n", seen[0], seen[1], seen[2], a[0]);

  a[1] = 8, a[2] = 8;
#pragma acc data create(zero : a) async(2)
  {
#pragma acc update device(a[1 : 1]) async(2)
#pragma acc parallel loop async(3) wait(2)
    for (int i = 0; i < 2; i++) a[i]++;
#pragma acc update host(a) async(2) wait(queues : 3)
  }
#pragma acc wait
  printf("update %d %d\n", a[1], a[2]);

  int **rows = malloc(3 * sizeof *rows);
  for (int i = 0; i < 3; i++) rows[i] = calloc(5, sizeof(int));
#pragma acc parallel loop collapse(2) copy(rows[1 : 2][0 : 5])
  for (int i = 1; i < 3; i++)
    for (int j = 0; j < 5; j++) rows[i][j] = i * j + 4;
  struct { int *cells, n; } s = {rows[0], 5};
#pragma acc enter data copyin(s, rows[0][0 : 5]) attach(s.cells)
#pragma acc serial present(s)
  s.cells[4] = s.n;
#pragma acc exit data detach(s.cells) copyout(s, rows[0][0 : 5])
  printf("rows %d attached %d\n", rows[2][4], s.cells[4]);

  int v = 7, w = 7;
  factor = 0;
  int before = scaled(&v, 1) * 6, after = scaled(&w, 0);
  printf("declared %d %d %d\n", before, after, v & w);

  int on_host = 0, x = 0;
#pragma acc serial self copyin(x) copy(on_host)
  x = 7, on_host = acc_on_device(acc_device_host);
#pragma acc enter data copyin(x) if (x == 0)
  printf("skipped %d %d\n", x, on_host && !acc_is_present(&x, sizeof x));

  int *device;
#pragma acc data copy(a)
  {
#pragma acc host_data use_device(a)
    device = a;
    x = device == acc_deviceptr(a);
#pragma acc serial deviceptr(device)
    device[3] = 3;
  }
  printf("addresses %d %d\n", x, a[3]);
}
