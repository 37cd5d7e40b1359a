// flags: -fsanitize=offload --offload-arch=cpu
// run-fails
#include <vector>
int main() {
  struct { int *ids; int first; } mesh{new int[8](), 0};
#pragma omp target map(tofrom : mesh)
  mesh.first = mesh.ids[0]; // <- reported
  return mesh.first;
}
