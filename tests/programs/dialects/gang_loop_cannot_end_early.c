// Each of the gangs would run all of a sequential loop.
// build-fails
// says: `break` cannot leave a `parallel loop` region
int main(void) {
  int a[8] = {0};
#pragma acc parallel loop gang num_gangs(4)
  for (int i = 0; i < 8; i++) {
    if (a[i]) break; // <- reported
    a[i]++;
  }
}
