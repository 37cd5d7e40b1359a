// flags: -fsanitize=offload --offload-arch=cpu
// run-fails
// says: heat
// says: update from
#include <stdio.h>
int main(void) {
  double heat[32] = {0};
#pragma omp target data map(tofrom : heat)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 32; i++) heat[i] += 1; // <- reported
    printf("%f\n", heat[7]); // <- reported
  }
}
