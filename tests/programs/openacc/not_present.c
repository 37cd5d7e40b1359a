// not-on host: with one memory, everything is present
// run-fails
// says: `v` (16 bytes) is not present
int main(void) {
  int v[4];
#pragma acc parallel loop default(present) // <- reported
  for (int i = 0; i < 4; i++) v[i] = i;
}
