// An exception that would leave a region reaches std::terminate, and never the handler around the region.
// expect: terminated by: too far
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>

int main(int argc, char **) {
  std::set_terminate([] {
    try {
      throw;
    } catch (const std::exception &error) {
      std::printf("terminated by: %s\n", error.what());
    }
    std::fflush(stdout);
    std::_Exit(0);
  });
  try {
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 4; i++)
      if (i == argc) throw std::out_of_range("too far");
  } catch (...) {
    std::puts("caught outside");
  }
}
