// run-fails
// says: the value of `num_threads` is -2, but must be positive
#include <stdio.h>
int main(int count, char **arguments) {
#pragma omp parallel num_threads(count - 3) // <- reported
  puts(arguments[0]);
}
