// Calls through a host function's address, and through a mapped object's vtable, reach the device's own code.
// A virtual function that could not run on the device does no harm until it is called.
// not-on host: with one memory, the host's writes would show
// expect: 12 18 3
#include <cstdio>

int scale = 3;
#pragma omp declare target enter(scale)
int scaled(int x) { return scale * x; }
#pragma omp declare target enter(scaled) indirect

int host_only;
struct Base {
  int side = 3;
};
struct Shape : virtual Base {
  virtual int area() const = 0;
  virtual void log() const { host_only++; }
};
struct Oblong : Shape {
  int area() const override { return 2 * side * scale; }
};

int main() {
  scale = 1000;
  int (*function)(int) = scaled, got[3];
  Oblong oblong;
#pragma omp target map(to : oblong) map(from : got) firstprivate(function)
  {
    const Shape *volatile shape = &oblong;
    got[0] = function(4), got[1] = shape->area(), got[2] = shape->side;
  }
  std::printf("%d %d %d\n", got[0], got[1], got[2]);
}
