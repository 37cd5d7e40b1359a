#include "scale.h"
#include "sum.hpp"

int total(int count) {
  return sum_on_device(count, [](int i) { return scaled(i); });
}
