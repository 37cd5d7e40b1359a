// not-on host: a fault there is the program's own signal
// run-fails
int main(int argc, char **argv) {
  int *nowhere = (int *)(long)(8 * argc);
#pragma omp target teams distribute parallel for is_device_ptr(nowhere) // <- reported
  for (int i = 0; i < 64; i++) nowhere[i] = i;
}
