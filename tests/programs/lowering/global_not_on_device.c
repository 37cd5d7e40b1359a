// build-fails
// says: the global variable `steps`
// says: `advance` is called here
static int steps;
static void count(void) { steps++; } // <- reported
void advance(void) { count(); }
int main(void) {
#pragma omp target
  advance();
  return steps;
}
