// `present` is checked before the directive's other clauses map anything.
// not-on host: everything is present there
// run-fails
// says: weights
// says: not present
int main(void) {
  float weights[16] = {0};
#pragma omp target enter data map(to : weights[0:8]) map(present, alloc : weights[2:2]) // <- reported
}
