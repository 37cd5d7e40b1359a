// Regions written for a GPU give the results of their serial twins when their threads run as loops: with values and
// arrays that outlive a barrier, barriers in loops, branches and routines, rows and columns, shared loops and
// reductions. Three system threads share the threads of a lone team.
// env: OMP_NUM_THREADS=3
// expect: 0 wrong
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { N = 3072, SIDE = 48, TILE = 8 };
static int in[N], out[N], expected[N], wrong;

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define BARRIER PRAGMA(omp barrier)
#define TEAMS(count, limit) PRAGMA(omp target teams num_teams(count) thread_limit(limit) map(to : in) map(out))
#define EXPECT(value) \
  for (int i = 0; i < N; i++) expected[i] = (value); \
  if (memcmp(out, expected, sizeof out)) wrong++, printf("line %d\n", __LINE__); \
  memset(out, 0, sizeof out)

static int sum(int from, int to, int step) {
  int total = 0;
  for (int i = from; i < to && i < N; i += step) total += in[i];
  return total;
}

static int product(int row, int column) {
  int total = 0;
  for (int k = 0; k < SIDE; k++) total += in[row * SIDE + k] * in[k * SIDE + column];
  return total;
}

// An inclusive scan over the team.
static int scan(int *shared, int value) {
  int me = omp_get_thread_num();
  for (int distance = 1; distance < omp_get_num_threads(); distance *= 2) {
    shared[me] = value;
    BARRIER
    if (me >= distance) value += shared[me - distance];
    BARRIER
  }
  return value;
}

static void with_teams(int teams, int size) {
  int all = teams * size;
  TEAMS(teams, size) {
    int shared[256];
#pragma omp parallel
    {
      int at = omp_get_team_num() * size + omp_get_thread_num();
      out[at] = scan(shared, in[at]);
    }
  }
  EXPECT(i < all ? sum(i / size * size, i + 1, 1) : 0);

  // Two values swap in each round, a truth and an array outlive the barriers, and a uniform branch holds one.
  TEAMS(teams, size) {
    int shared[256];
#pragma omp parallel
    {
      int me = omp_get_thread_num(), at = omp_get_team_num() * size + me, a = in[at], b = -1, own[5];
      _Bool is_odd = in[at] & 1;
      for (int k = 0; k < 5; k++) own[(k + a) % 5] = k;
      for (int round = 0; round < 2 * teams + 1; round++) {
        int kept = a;
        a = b, b = kept;
        BARRIER
      }
      shared[me] = b;
      if (omp_get_team_num() % 2 == 0) {
        BARRIER
        b = shared[size - 1 - me];
      }
      out[at] = (is_odd ? b : -b) + a + own[(in[at] + 3) % 5];
    }
  }
  EXPECT(i >= all ? 0 : (in[i] & 1 ? 1 : -1) * in[i / size % 2 ? i : i / size * size + size - 1 - i % size] + 2);

  // The loop's test differs from thread to thread, though its outcome does not.
  TEAMS(teams, size) {
    int shared[256];
#pragma omp parallel
    {
      int me = omp_get_thread_num(), total = 0, rounds = 0;
      for (int k = me; k < 4 * size; k += size) {
        shared[me] = in[k];
        BARRIER
        total += shared[(me + 1) % size], rounds++;
        BARRIER
      }
      out[omp_get_team_num() * size + me] = total + rounds;
    }
  }
  EXPECT(i < all ? sum((i + 1) % size, 4 * size, size) + 4 : 0);

  // Tests that leave a range of the threads, or none, and atomic updates of the team's variables.
  TEAMS(teams, size) {
    int hits[256] = {0}, bins[4] = {0}, largest = -1, ticket = 0, tickets = 0;
    float half = 0;
#pragma omp parallel
    {
      int me = omp_get_thread_num(), mine;
      for (int bound = -3; bound < size + 9; bound += 7) {
        if (me < bound) hits[me] += 1;
        BARRIER
        if (bound <= me + teams) hits[me] += 10;
        BARRIER
        if (me == bound) hits[me] += 1000;
        BARRIER
        if ((unsigned)me > (unsigned)bound && me <= size / 2 && me % 16 < 9) hits[me] += 10000;
        BARRIER
      }
#pragma omp atomic
      bins[in[me] % 4] += hits[me];
#pragma omp atomic
      half += 0.5f;
      __atomic_fetch_max(&largest, me, __ATOMIC_RELAXED);
#pragma omp atomic capture
      mine = ticket++;
#pragma omp atomic
      tickets += mine;
    }
    out[omp_get_team_num()] = bins[1] + largest + tickets + 2 * half;
  }
  int bin = 0;
  for (int me = 0; me < size; me++)
    for (int bound = -3; in[me] % 4 == 1 && bound < size + 9; bound += 7)
      bin += (me < bound) + 10 * (bound <= me + teams) + 1000 * (me == bound) +
             10000 * (bound >= 0 && me > bound && me <= size / 2 && me % 16 < 9);
  EXPECT(i < teams ? bin + size - 1 + size * (size - 1) / 2 + size : 0);

  // Shared loops, `single`, `masked`, `critical` and reductions.
  TEAMS(teams, size) {
    int total = 0, threads = 0, chosen = 0, counted = 0, owners[700];
#pragma omp parallel reduction(+ : threads)
    {
      threads++;
#pragma omp for schedule(static, 2) reduction(+ : total)
      for (int k = 0; k < 700; k++) total += in[k], owners[k] = omp_get_thread_num();
#pragma omp single
      chosen += total;
#pragma omp masked filter(size - 1)
      chosen += owners[699];
#pragma omp critical
      counted++;
    }
    out[omp_get_team_num()] = chosen + threads + counted;
  }
  EXPECT(i < teams ? sum(0, 700, 1) + 699 / 2 % size + 2 * size : 0);
}

int main(void) {
  for (int i = 0; i < N; i++) in[i] = i * 37 % 101;
  with_teams(1, 256), with_teams(1, 50), with_teams(12, 256), with_teams(5, 33), with_teams(2, 2), with_teams(3, 1);

  enum { TILES = SIDE / TILE };
  for (int teams = 1; teams <= TILES * TILES; teams *= TILES * TILES) {
    TEAMS(teams, TILE * TILE) {
      int a[TILE][TILE], b[TILE][TILE];
#pragma omp parallel
      for (int tile = omp_get_team_num(); tile < TILES * TILES; tile += teams) {
        int x = omp_get_thread_num() % TILE, y = omp_get_thread_num() / TILE, total = 0;
        int row = tile / TILES * TILE + y, column = tile % TILES * TILE + x;
        for (int near = 0; near < SIDE; near += TILE) {
          a[y][x] = in[row * SIDE + near + x], b[y][x] = in[(near + y) * SIDE + column];
          BARRIER
          for (int k = 0; k < TILE; k++) total += a[y][k] * b[k][x];
          BARRIER
        }
        out[row * SIDE + column] = total;
      }
    }
    EXPECT(i < SIDE * SIDE ? product(i / SIDE, i % SIDE) : 0);
  }

  // Three dimensions, and a last row that is cut short.
#pragma omp target parallel num_threads(250) map(out)
  {
    unsigned me = omp_get_thread_num();
    out[me] = (me & 3) + 10 * (me / 4 % 5) + 100 * (me >> 5) + 1000 * (me % 12) + 100000 * (me % 7);
  }
  EXPECT(i < 250 ? i % 4 + 10 * (i / 4 % 5) + 100 * (i / 32) + 1000 * (i % 12) + 100000 * (i % 7) : 0);
  printf("%d wrong\n", wrong);
}
