// Team sizes, levels and control variables, in nested regions and in a league on the host.
// env: OMP_NUM_THREADS=3,2
// env: OMP_THREAD_LIMIT=12
// env: OMP_SCHEDULE=monotonic:guided,4
// expect: outside: level 0, team 1, next 3, limit 12, ancestor -1
// expect: inner: level 2, active 2, teams 1 3 2, ancestors 0 2 1, next 2, ran 6
// expect: one active level: team 1, level 2, in parallel 1; false if: team 1, in parallel 0
// expect: limited to 12; own setting 5, outer still 3
// expect: schedule 3 monotonic 4, then 0 0 1 1 2 2 0 0
// expect: league: teams 5, numbers 10, threads 10; set 3 of 1
#include <omp.h>
#include <stdio.h>

int main(void) {
  printf("outside: level %d, team %d, next %d, limit %d, ancestor %d\n", omp_get_level(), omp_get_num_threads(),
         omp_get_max_threads(), omp_get_thread_limit(), omp_get_ancestor_thread_num(1));
  int ran = 0;
#pragma omp parallel reduction(+ : ran)
#pragma omp parallel reduction(+ : ran)
  {
    ran++;
    if (omp_get_ancestor_thread_num(1) == 2 && omp_get_thread_num() == 1)
      printf("inner: level %d, active %d, teams %d %d %d, ancestors %d %d %d, next %d", omp_get_level(),
             omp_get_active_level(), omp_get_team_size(0), omp_get_team_size(1), omp_get_team_size(2),
             omp_get_ancestor_thread_num(0), omp_get_ancestor_thread_num(1), omp_get_ancestor_thread_num(2),
             omp_get_max_threads());
  }
  printf(", ran %d\n", ran);

  omp_set_max_active_levels(1);
#pragma omp parallel masked
#pragma omp parallel num_threads(4)
  printf("one active level: team %d, level %d, in parallel %d", omp_get_num_threads(), omp_get_level(), omp_in_parallel());
#pragma omp parallel if (ran < 0) num_threads(4)
  printf("; false if: team %d, in parallel %d\n", omp_get_num_threads(), omp_in_parallel());

#pragma omp parallel masked num_threads(100)
  {
    omp_set_num_threads(5);
    printf("limited to %d; own setting %d", omp_get_num_threads(), omp_get_max_threads());
  }
  printf(", outer still %d\n", omp_get_max_threads());

  omp_sched_t kind;
  int chunk, owner[8];
  omp_get_schedule(&kind, &chunk);
  printf("schedule %d%s %d, then", kind & 7, kind & omp_sched_monotonic ? " monotonic" : "", chunk);
  omp_set_schedule(omp_sched_static, 2);
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 8; i++) owner[i] = omp_get_thread_num();
  for (int i = 0; i < 8; i++) printf(" %d", owner[i]);

  int teams = 0, numbers = 0, threads = 0;
#pragma omp teams num_teams(5) thread_limit(2) reduction(+ : numbers, threads) reduction(max : teams)
  {
    teams = omp_get_num_teams(), numbers += omp_get_team_num();
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads++;
  }
  printf("\nleague: teams %d, numbers %d, threads %d", teams, numbers, threads);
  omp_set_num_teams(3), omp_set_teams_thread_limit(1);
#pragma omp teams
#pragma omp parallel num_threads(2)
  if (omp_get_team_num() == 0) printf("; set %d of %d\n", omp_get_num_teams(), omp_get_num_threads());
}
