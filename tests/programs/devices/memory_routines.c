// expect: round trip: 0 0 12 13 14
// expect: rectangle: 0, 112 113 122 123, outside 0, dimensions 1
// expect: asynchronous: 11 12
// expect: refused: 1 1 1
// expect: the host holds everything: 1 1 1
#include <omp.h>
#include <stdio.h>
int main(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int in[5] = {10, 11, 12, 13, 14}, out[5] = {0};
  int *a = omp_target_alloc(sizeof in, device), *b = omp_target_alloc(1000 * sizeof(int), device);
  omp_target_memcpy(a, in, sizeof in, 0, 0, device, host);
  omp_target_memcpy(b, a, 3 * sizeof(int), 0, 2 * sizeof(int), device, device);
  omp_target_memcpy(out, b, 3 * sizeof(int), 2 * sizeof(int), 0, omp_initial_device, device);
  printf("round trip: %d %d %d %d %d\n", out[0], out[1], out[2], out[3], out[4]);

  int cube[2][3][4], back[1][3][3] = {0};
  for (int i = 0; i < 24; i++) cube[i / 12][i / 4 % 3][i % 4] = i / 12 * 100 + i / 4 % 3 * 10 + i % 4;
  size_t volume[] = {1, 2, 2}, zero[] = {0, 0, 0}, corner[] = {1, 1, 2}, shifted[] = {0, 1, 1};
  size_t cube_shape[] = {2, 3, 4}, back_shape[] = {1, 3, 3};
  int status = omp_target_memcpy_rect(b, cube, sizeof(int), 3, volume, zero, corner, volume, cube_shape, device, host);
  status |= omp_target_memcpy_rect(back, b, sizeof(int), 3, volume, shifted, zero, back_shape, volume, host, device);
  printf("rectangle: %d, %d %d %d %d, outside %d, dimensions %d\n", status, back[0][1][1], back[0][1][2],
         back[0][2][1], back[0][2][2], back[0][1][0] + back[0][2][0] + back[0][0][2],
         omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, device, host) >= 3);

  omp_depend_t order;
#pragma omp depobj(order) depend(inout : a)
  omp_target_memcpy_async(a, in, sizeof in, 0, 0, device, host, 1, &order);
#pragma omp target nowait is_device_ptr(a) depend(depobj : order)
  a[0]++, a[1]++;
  omp_target_memcpy_async(out, a, sizeof out, 0, 0, host, device, 1, &order);
#pragma omp taskwait
  printf("asynchronous: %d %d\n", out[0], out[1]);
  omp_target_free(a, device);
  omp_target_free(b, device);

  printf("refused: %d %d %d\n", omp_target_alloc((size_t)1 << 60, device) == NULL, omp_target_alloc(8, 99) == NULL || device == host,
         omp_target_memcpy(out, in, 4, 0, 0, 99, host) != 0 || device == host);
  printf("the host holds everything: %d %d %d\n", omp_target_is_present(in, host), omp_get_mapped_ptr(in, host) == in,
         omp_target_is_accessible(in, sizeof in, host));
}
