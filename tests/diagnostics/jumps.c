// Control may neither enter nor leave a region, and a directive with no statement cannot be one.
int jumps(int n, float *v) {
#pragma omp target
  if (n) return 1;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    if (v[i] < 0) break;
  while (n--) {
#pragma omp critical
    continue;
  }
  goto inside;
#pragma omp parallel
  {
  inside:
    for (int i = 0; i < n; i++)
      if (v[i] < 0) break;
  }
  if (n)
#pragma omp barrier
  return 0;
}
