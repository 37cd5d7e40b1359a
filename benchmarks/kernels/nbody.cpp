// `nbody.c` on an array of structures, with operators.
#include <cmath>
#include <vector>

#include "nbody.h"

struct Vector {
  float x, y, z;
  Vector operator-(const Vector &other) const { return {x - other.x, y - other.y, z - other.z}; }
  Vector operator*(float scale) const { return {x * scale, y * scale, z * scale}; }
  void operator+=(const Vector &other) { x += other.x, y += other.y, z += other.z; }
  float square() const { return x * x + y * y + z * z; }
};

struct Body {
  Vector place;
  float mass;
};

static void attract(Vector *pull, const Body *bodies, size_t n) {
#pragma omp target teams distribute parallel for
  for (size_t i = 0; i < n; ++i) {
    Vector sum{};
    for (size_t j = 0; j < n; ++j) {
      Vector distance = bodies[j].place - bodies[i].place;
      float square = distance.square() + 0.01f;
      sum += distance * (bodies[j].mass / (square * std::sqrt(square)));
    }
    pull[i] = sum;
  }
}

int main() {
  int n = sized(1 << 11, 1 << 17);
  std::vector<Body> bodies;
  std::vector<Vector> pull(n);
  for (int i = 0; i < n; i++) bodies.push_back({{coordinate(i, 0), coordinate(i, 1), coordinate(i, 2)}, coordinate(i, 3)});
  auto result = PRESENT(pull.data(), n);
  auto present = PRESENT(bodies.data(), n);
  while (timing()) attract(result, present, n);
  FETCH(pull.data(), result, n);
  RELEASE(pull.data(), n), RELEASE(bodies.data(), n);
  bool right = true;
  for (int i = 0; i < n; i += n / 64 + 1)
    right &= is_pull(pull[i].x, i, 0, n) && is_pull(pull[i].y, i, 1, n) && is_pull(pull[i].z, i, 2, n);
  return finish(1, right);
}
