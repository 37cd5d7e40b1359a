// flags: -Wall -Wextra
// Two warnings, and their harmless twins. A variable that only a clause uses is not unused.
void fill(float *);
float results(int n, float *in, float *out) {
  int found = 0, scratch, length = n, unused;
#pragma omp target map(to : in[0:length])
  for (scratch = 0; scratch < n; scratch++)
    if (in[scratch] < 0) found = 1;
  for (scratch = 0; scratch < n; scratch++) in[scratch] = 1;
#pragma omp target map(from : in[0:n], out[0:n]) firstprivate(found)
  found = out[0] = 1;

  float forgotten[4], filled[4];
#pragma omp target data map(from : forgotten, filled)
  {
    forgotten[0] = filled[0] = 1;
    fill(filled);
  }
  return found + forgotten[0];
}

void converge(int n, float *v) {
  float change = 1;
  while (change > 0) {
    change = 0;
#pragma omp target teams distribute parallel for map(v[0:n])
    for (int i = 0; i < n; i++) change += v[i] /= 2;
  }
}
