// A pointer member that no clause names keeps what kernels assign to it, though its old target is present.
// not-on host: with one memory, the swap would change the host's structure too
// expect: 1 2 1 2
#include <stdio.h>

struct Buffers { int *now, *next; };

int main(void) {
  int a[1] = {1}, b[1] = {2}, swapped, back, chosen;
  struct Buffers s = {a, b}, t = {a, b}, u = {a, b};
#pragma omp target data map(a, b)
  {
#pragma omp target
    s.now = NULL;
#pragma omp target data map(to : t, t.now[:1], t.next[:1])
    {
#pragma omp target
      {
        int *old = t.now;
        t.now = t.next, t.next = old;
      }
#pragma omp target map(from : swapped, back)
      swapped = t.now[0], back = t.next[0];
    }
#pragma omp target data map(to : u)
    {
#pragma omp target
      u.now = b;
#pragma omp target map(from : chosen)
      chosen = u.now[0];
    }
  }
  printf("%d %d %d %d\n", s.now == NULL, swapped, back, chosen);
}
