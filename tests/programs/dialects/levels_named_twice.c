// A loop does without the levels that loops around it have taken.
// says: `vector` has no effect inside a `vector` loop
// expect: 1560 1560 1560 1560
#include <stdio.h>
enum { N = 10, M = 12, K = 13 };
static int a[N][M][K];

static int take(void) {
  int sum = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < M; j++)
      for (int k = 0; k < K; k++) sum += a[i][j][k] == 1, a[i][j][k] = 0;
  return sum;
}

int main(void) {
  int n = N, m = M;
#pragma acc kernels
#pragma acc loop gang((n + 1) / 2) vector(2)
  for (int i = 0; i < n; i++)
#pragma acc loop gang((m + 3) / 4) vector(4)
    for (int j = 0; j < m; j++)
#pragma acc loop worker independent
      for (int k = 0; k < K; k++) a[i][j][k]++;
  printf("%d ", take());

#pragma acc parallel loop gang
  for (int i = 0; i < n; i++)
#pragma acc loop vector
    for (int j = 0; j < m; j++) {
      int count = 0;
#pragma acc loop vector reduction(+ : count)
      for (int k = 0; k < K; k++) count++;
#pragma acc loop worker
      for (int k = 0; k < K; k++) a[i][j][k] += count == K;
    }
  printf("%d ", take());

#pragma acc parallel loop gang vector num_gangs(3)
  for (int i = 0; i < n; i++)
#pragma acc loop gang vector collapse(2)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < K; k++) a[i][j][k]++;
  printf("%d ", take());

  int total = 0;
#pragma acc parallel loop gang num_gangs(3) reduction(+ : total)
  for (int i = 0; i < n; i++)
#pragma acc loop gang worker reduction(+ : total)
    for (int j = 0; j < m; j++)
#pragma acc loop worker vector reduction(+ : total)
      for (int k = 0; k < K; k++) total++;
  printf("%d\n", total);
}
