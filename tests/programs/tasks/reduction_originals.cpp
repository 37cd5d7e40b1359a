// An initialiser sees the original as it was, though some threads, teams or tasks finish before others start.
// env: OMP_NUM_THREADS=2
// expect: threads 20 20, teams 20 20, task loop 20 20, nested tasks 20 20
// expect: inner maximum 7, outer sum 16
#include <cstdio>
#include <vector>

using Bins = std::vector<int>;
static void add(Bins &out, const Bins &in) { out[0] += in[0], out[1] += in[1]; }
#pragma omp declare reduction(+ : Bins : add(omp_out, omp_in)) initializer(omp_priv = omp_orig)

static void show(const char *name, Bins &bins, const char *end) {
  std::printf("%s %d %d%s", name, bins[0], bins[1], end);
  bins = {0, 0};
}

int main() {
  Bins bins(2);
#pragma omp parallel for num_threads(8) reduction(+ : bins)
  for (int i = 0; i < 40; i++) bins[i % 2]++;
  show("threads", bins, ", ");
#pragma omp teams distribute parallel for num_teams(8) reduction(+ : bins)
  for (int i = 0; i < 40; i++) bins[i % 2]++;
  show("teams", bins, ", ");
#pragma omp parallel masked taskloop num_tasks(8) reduction(+ : bins)
  for (int i = 0; i < 40; i++) bins[i % 2]++;
  show("task loop", bins, ", ");
#pragma omp parallel masked
#pragma omp taskgroup task_reduction(+ : bins)
  for (int i = 0; i < 20; i++)
#pragma omp task in_reduction(+ : bins)
  {
    bins[0]++;
#pragma omp task in_reduction(+ : bins)
    bins[1]++;
  }
  show("nested tasks", bins, "\n");

  // A task reduction on a thread's copy in another one is its own affair.
  int value = 0, inner = 0;
#pragma omp parallel reduction(task, + : value) reduction(max : inner)
  {
#pragma omp taskloop reduction(max : value) num_tasks(4)
    for (int i = 0; i < 8; i++) value = i > value ? i : value;
    inner = value;
#pragma omp task in_reduction(+ : value)
    value++;
  }
  std::printf("inner maximum %d, outer sum %d\n", inner, value);
}
