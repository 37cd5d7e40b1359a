// A kernel that runs out of stack ends with a message at its directive, not with a bare signal.
// not-on host: the host catches no faults
// run-fails
// says: stack
static int deeper(volatile int depth) { return depth < 0 ? 0 : deeper(depth + 1) + depth; }
int main(void) {
  int r = 0;
#pragma omp target map(r) // <- reported
  r = deeper(r);
  return r;
}
