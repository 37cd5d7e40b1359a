// not-on host: nothing moves there
// env: FERRY_TRACE=1
// says: allocate
// says: copy to device
// says: copy to host
// says: launch
// says: 400 bytes
// says: readings
int main(void) {
  int readings[100] = {0};
#pragma omp target data map(to : readings) // <- reported
  {
#pragma omp target // <- reported
    readings[0] = 1;
#pragma omp target update from(readings) // <- reported
  }
  return readings[0] != 1;
}
