// A kernel reaches a structure through one address, so it cannot use members that were placed apart.
// not-on host: nothing is placed there
// run-fails
// says: apart
struct grid { double now[1000], next[1000]; } g;
int main(void) {
#pragma omp target enter data map(to : g.now) // <- reported
#pragma omp target enter data map(alloc : g.next) // <- reported
#pragma omp target map(g.now, g.next) // <- reported
  g.next[0] = g.now[0];
}
