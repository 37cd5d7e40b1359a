// A kernel can run a C++20 coroutine.
// only-on cpu: it checks the CPU device's own pipeline
// flags: -std=c++20 -fno-exceptions
// expect: 1 4 10
#include <coroutine>
#include <cstdio>

struct Counter {
  struct promise_type {
    int value;
    Counter get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

static Counter triangles() {
  for (int side = 1;; side++) co_yield side * (side + 1) / 2;
}

int main() {
  int sums[3] = {};
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 3; i++) {
    auto handle = triangles().handle;
    for (int step = 0; step <= i; step++) handle.resume(), sums[i] += handle.promise().value;
    handle.destroy();
  }
  printf("%d %d %d\n", sums[0], sums[1], sums[2]);
}
