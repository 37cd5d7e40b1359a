// In a template, `kernels` assumes nothing of operators and constructors that an instantiation may overload.
// expect: 999 999 8 5 3
#include <cstdio>
static int ticket;
#pragma acc declare create(ticket)
struct Stamp { int v; Stamp operator+(int) const { return {ticket++}; } };
template <class T> void stamp(T *out, const T *in, int n) {
#pragma acc kernels copyout(out[:n]) copyin(in[:n])
  for (int i = 0; i < n; i++) out[i] = in[i] + 1;
}
template <class T, class I> void scan(T *a, I n) {
#pragma acc kernels copy(a[:n])
  for (I i = 1; i < n; i++) a[i] = a[i - 1] + 1;
}
template <class T> struct Wrap { T &x; Wrap(T &x) : x(x) {} void set(T v) { x = v; } };
template <class T> T viactor() { T x = 0;
#pragma acc kernels
  Wrap<T>(x).set(8);
  return x; }
template <class T> int viacast() { T x = 0;
#pragma acc kernels
  { Wrap<T> w = x; w.set(5); }
  return x; }
template <class T> T vialist() { T x = 0; struct H { T &r; };
#pragma acc kernels
  { H h{x}; h.r = 3; }
  return x; }
int main() {
  static Stamp a[1000], b[1000]; static int c[1000];
  stamp(a, b, 1000); scan(c, 1000L);
  int ok = 0; for (int i = 1; i < 1000; i++) ok += a[i].v == i;
  std::printf("%d %d %d %d %d\n", ok, c[999], viactor<int>(), viacast<int>(), vialist<int>());
}
