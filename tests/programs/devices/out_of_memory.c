// not-on host: nothing is allocated there
// run-fails
// says: out of memory
// says: field
int main(void) {
  char byte, *field = &byte;
  long length = 1L << 45;
#pragma omp target enter data map(alloc : field[0:length]) // <- reported
}
