// The C and C++ libraries in a kernel.
// flags: -D_FORTIFY_SOURCE=2
// expect: text 1 -2 3.50 x 12345678901
// expect: strings 5 1 -1, heap 45, static 7 7
// expect: virtual 12 9, indirect 8
// expect: worst real error small, worst complex error small
#include <array>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

struct Shape {
  virtual int area() const = 0;
  virtual ~Shape() = default;
};
struct Box : Shape {
  int width, height;
  Box(int width, int height) : width(width), height(height) {}
  int area() const override { return width * height; }
};
struct Square : Shape {
  int side = 3;
  int area() const override { return side * side; }
};

int twice(int x) { return 2 * x; }
#pragma omp declare target to(twice) indirect

static int first_seen(int value) {
  static int first = value;
  return first;
}

static std::array<double, 14> reals(double x) {
  return {std::sin(x),    std::cos((float)x), std::exp(x),   std::log(x),       std::pow(x, 2.5),
          std::sqrt(x),   std::fmod(7.0, x),  std::erf(x),   std::atan2(x, -2), std::ldexp(x, 3),
          std::tgamma(x), std::cbrt(x),       std::round(x), (double)std::lround(9 * x)};
}

template <class T> static std::array<std::complex<T>, 19> complexes(std::complex<T> z) {
  std::complex<T> w(3, -4);
  return {z * w,        z / w,        std::abs(z),  std::arg(z),   std::exp(z),   std::log(z),  std::sqrt(z),
          std::sin(z),  std::cos(z),  std::tan(z),  std::sinh(z),  std::cosh(z),  std::tanh(z), std::asin(z),
          std::acos(z), std::atan(z), std::asinh(z), std::acosh(z), std::atanh(z)};
}

template <class T> static double complex_error(std::complex<T> z) {
  auto host = complexes(z), device = decltype(host)();
#pragma omp target map(from : device) map(to : z)
  device = complexes(z);
  double worst = 0;
  for (size_t i = 0; i < host.size(); i++) {
    double error = std::abs(device[i] - host[i]) / std::abs(host[i]) / std::numeric_limits<T>::epsilon();
    worst = error <= worst ? worst : error == error ? error : INFINITY;
  }
  return worst;
}

int main(int argc, char **) {
  int (*host_function)(int) = twice;
#pragma omp target firstprivate(host_function)
  {
    std::printf("%s %d %hd %.2f %c %ld\n", "text", argc, (short)-2, 3.5f, 'x', 12345678901);
    char word[8];
    std::strcpy(word, argc ? "ferry" : "");
    std::vector<int> grown;
    for (int i = 0; i < 10; i++)
      grown.push_back(i);
    int sum = 0;
    for (size_t i = 0; i < grown.size(); i++)
      sum += grown.at(i);
    int first = first_seen(6 + argc), second = first_seen(9);
    std::printf("strings %zu %d %d, heap %d, static %d %d\n", std::strlen(word), std::strcmp(word, "fer") > 0,
                -(std::strncmp(word, "fez", 5) < 0), sum, first, second);
    Shape *shapes[] = {new Box(3, 4), new Square};
    std::printf("virtual %d %d, indirect %d\n", shapes[argc - 1]->area(), shapes[argc]->area(), host_function(4));
    delete shapes[0], delete shapes[1];
  }

  double x = 0.75 * argc, real_error = 0, error = 0;
  auto host = reals(x), device = decltype(host)();
#pragma omp target map(from : device)
  device = reals(x);
  for (size_t i = 0; i < host.size(); i++)
    real_error += std::abs(device[i] - host[i]);
  for (double re : {-2.5, 0.5})
    for (double im : {-0.25, 1.5})
      error += complex_error<double>({re, im}) + complex_error<float>({(float)re, (float)im});
  std::printf("worst real error %s, worst complex error %s\n", real_error < 1e-6 ? "small" : "large", error < 100 ? "small" : "large");
}
