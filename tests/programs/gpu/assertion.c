// flags: --offload-arch=simt
// run-fails
// says: i != 70
#include <assert.h>
int main(void) {
#pragma omp target teams distribute parallel for // <- reported
  for (int i = 0; i < 100; i++)
    assert(i != 70); // <- reported
}
