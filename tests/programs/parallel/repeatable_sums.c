// A floating-point reduction gives the same bits on every run, however its threads are timed.
// not-on gpu: a GPU's teams combine in the order in which they finish
// env: OMP_NUM_THREADS=4
// expect: differing 0 0
#include <stdio.h>

enum { N = 999 };

int main(void) {
  float terms[N], first[2];
  int differing[2] = {0};
  for (int i = 0; i < N; i++) terms[i] = (i % 2 ? 1e4f : -3e-2f) / (i + 1) * (i % 7 - 3);
  for (int run = 0; run < 60; run++) {
    float by_threads = 0, by_teams = 0;
#pragma omp parallel for reduction(+ : by_threads) num_threads(7)
    for (int i = 0; i < N; i++) by_threads += terms[i];
#pragma omp target teams distribute parallel for reduction(+ : by_teams) num_teams(9) num_threads(2)
    for (int i = 0; i < N; i++) by_teams += terms[i];
    if (run == 0) first[0] = by_threads, first[1] = by_teams;
    differing[0] += by_threads != first[0], differing[1] += by_teams != first[1];
  }
  printf("differing %d %d\n", differing[0], differing[1]);
}
