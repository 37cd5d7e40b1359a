// What is a constant expression outside a region is one inside it, and can be indexed and bound there too.
// expect: target 144 144
// expect: threads 144 144
// expect: tasks 144 144
// expect: openacc 144 144 144
// expect: template 24 24 24 24
#include <algorithm>
#include <array>
#include <cstdio>

struct Box {
  int width, height;
  constexpr int area() const { return width * height; }
};
struct Limits {
  static constexpr int depth = 2;
  static constexpr int strides[2] = {1, 2};
};
enum Colour { red = 1, green };

// 22 and an element of `shape`, whose mean is 2.
#define WORK(i)                                                                                                        \
  (std::array<int, shape[1]>{}.size() + std::array<int, box.area()>{}.size() + std::array<int, n>{}.size() +           \
   std::array<int, Limits::depth + Limits::strides[1]>{}.size() + std::array<int, colour + other[0]>{}.size() +        \
   std::min(n, 100) - std::integral_constant<int, box.width - 2>::value + shape[i % 3] + Limits::strides[i % 1] - 1)

template <int N, class T> void dependent() {
  const int n = N + 1;
  constexpr T weights[2] = {N, 2 * N};
  constexpr T first = weights[0];
  int a = 0, b = 0, c = 0, d = 0;
#define MORE(i) (std::array<int, n>{}.size() + std::array<int, int(first)>{}.size() + int(weights[i % 2]) + std::min(n, 9) + 1)
#pragma omp target teams distribute parallel for reduction(+ : a)
  for (int i = 0; i < 2; i++) a += MORE(i);
#pragma omp parallel for firstprivate(n, weights, first) reduction(+ : b)
  for (int i = 0; i < 2; i++) b += MORE(i);
#pragma omp task shared(c)
  for (int i = 0; i < 2; i++) c += MORE(i);
#pragma omp taskwait
#pragma acc parallel loop reduction(+ : d)
  for (int i = 0; i < 2; i++) d += MORE(i);
  std::printf("template %d %d %d %d\n", a, b, c, d);
}

int main() {
  constexpr int shape[3] = {1, 2, 3}, other[1] = {2};
  constexpr Box box{2, 3};
  const int n = 3;
  const Colour colour = green;
  int a = 0, b = 0, c = 0;
#pragma omp target teams distribute parallel for reduction(+ : a)
  for (int i = 0; i < 6; i++) a += WORK(i);
#pragma omp target teams distribute parallel for reduction(+ : b) map(to : shape, n) firstprivate(box, colour)
  for (int i = 0; i < 6; i++) b += WORK(i);
  std::printf("target %d %d\n", a, b);

  a = b = 0;
#pragma omp parallel for reduction(+ : a) firstprivate(shape, box, n, colour)
  for (int i = 0; i < 6; i++) a += WORK(i);
#pragma omp parallel for reduction(+ : b) default(firstprivate)
  for (int i = 0; i < 6; i++) b += WORK(i);
  std::printf("threads %d %d\n", a, b);

  a = b = 0;
#pragma omp task shared(a)
  for (int i = 0; i < 6; i++) a += WORK(i);
#pragma omp taskloop reduction(+ : b) firstprivate(shape, box, n)
  for (int i = 0; i < 6; i++) b += WORK(i);
#pragma omp taskwait
  std::printf("tasks %d %d\n", a, b);

  a = b = 0;
#pragma acc parallel loop reduction(+ : a)
  for (int i = 0; i < 6; i++) a += WORK(i);
#pragma acc parallel loop reduction(+ : b) copyin(shape, n) firstprivate(box)
  for (int i = 0; i < 6; i++) b += WORK(i);
#pragma acc kernels
  for (int i = 0; i < 6; i++) c += WORK(i);
  std::printf("openacc %d %d %d\n", a, b, c);
  dependent<2, double>();
}
