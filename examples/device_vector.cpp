// A C++ container that keeps its elements on the device, with algorithms that take lambdas. Nothing is marked
// `declare target`: what a kernel calls is found from the kernel.
//
// expect: 1^2 + 2^2 + ... + 1000^2 = 333833500
// expect: the last term is 1000000
#include <cstdio>
#include <vector>

template <class T> class DeviceVector {
public:
  explicit DeviceVector(int size) : storage(size), data(storage.data()), size(size) {
#pragma omp target enter data map(alloc : data[:size])
  }
  ~DeviceVector() {
#pragma omp target exit data map(delete : data[:size])
  }
  DeviceVector(const DeviceVector &) = delete;
  DeviceVector &operator=(const DeviceVector &) = delete;

  template <class Function> void generate(Function function) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < size; i++) data[i] = function(i);
  }

  T sum() const {
    T total{};
#pragma omp target teams distribute parallel for reduction(+ : total)
    for (int i = 0; i < size; i++) total += data[i];
    return total;
  }

  // Fetches one element, and leaves the rest where they are.
  T at(int i) {
#pragma omp target update from(data[i:1])
    return data[i];
  }

private:
  std::vector<T> storage;
  T *data;
  int size;
};

int main() {
  int count = 1000, first = 1;
  DeviceVector<long> squares(count);
  squares.generate([first](long i) { return (first + i) * (first + i); });
  std::printf("1^2 + 2^2 + ... + %d^2 = %ld\n", count, squares.sum());
  std::printf("the last term is %ld\n", squares.at(count - 1));
}
