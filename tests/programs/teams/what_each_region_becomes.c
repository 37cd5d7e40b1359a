// A region that cannot tell how many threads it has is a plain loop. One that can has them all, as loops if possible.
// only-on cpu: these are the CPU device's remarks
// flags: -Rpass=offload
// says: stays in one thread, since the loop around it fills the cores; it is vectorised
// says: run as loops, split at its barriers; 2 of 2 are vectorised
// says: take turns on fibres, since a loop in it may wait for another thread
// expect: 512 63 256 1 0
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  static float a[64][512], sums[64];
  int n = 511 + argc, count = 0, flag = 0, fresh[100], stale = 0;
  for (int i = 0; i < 64 * 512; i++) a[i / 512][i % 512] = 1;
#pragma omp target teams distribute map(a, sums)
  for (int i = 0; i < 64; i++) {
    float sum = 0;
#pragma omp parallel for num_threads(256) reduction(+ : sum)
    for (int j = 0; j < n; j++) sum += a[i][j];
    sums[i] = sum;
  }
#pragma omp target teams num_teams(64) thread_limit(64) map(a)
  {
    float tile[64];
#pragma omp parallel
    {
      tile[omp_get_thread_num()] = omp_get_thread_num();
#pragma omp barrier
      a[omp_get_team_num()][omp_get_thread_num()] = tile[63 - omp_get_thread_num()];
    }
  }
#pragma omp target teams distribute thread_limit(64) map(count)
  for (int i = 0; i < 4; i++)
#pragma omp parallel
#pragma omp atomic
    count++;
#pragma omp target parallel num_threads(64) map(flag)
  if (omp_get_thread_num() == 63) __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
  else while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE)) {}
  // Each thread has one iteration, so each finds its own counter at 0.
  int own = 0;
#pragma omp target parallel for num_threads(100) firstprivate(own)
  for (int i = 0; i < 100; i++) fresh[i] = own++;
  for (int i = 0; i < 100; i++) stale += fresh[i];
  printf("%g %g %d %d %d\n", sums[5], a[9][0], count, flag, stale);
}
