// What only the host has is not judged where a device cannot reach it, even without optimisation.
// flags: -O0 -g
// not-on host: the host counts the calls
// expect: 10 0
#include <omp.h>
#include <openacc.h>
#include <stdbool.h>
#include <stdio.h>
int calls;
static void note(void) { fclose(fopen("/dev/null", "r")), calls++; }
static bool on(acc_device_t type) { return acc_on_device(type); }
static bool at_home(void) { return omp_is_initial_device(); }
static void ask(int *is_away) { *is_away = !at_home(); }
static void report(bool is_home) {
  if (is_home) fprintf(stderr, "at home\n");
}
static int counted(int x) {
  int is_away;
  ask(&is_away);
  if (!is_away) calls++;
  if (acc_on_device(acc_device_host)) note();
  if (on(acc_device_host) || !on(acc_device_not_host)) note();
  report(at_home());
  return x;
}
static int logged(int x) {
  if (on(acc_device_host)) fprintf(stderr, "%d\n", x);
  return on(acc_device_not_host) ? x : 0;
}
int main(void) {
  int sum = 0;
#pragma omp target map(sum)
  {
    bool is_home = at_home();
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 5; i++) {
      if (is_home) note();
      sum += logged(counted(i));
    }
  }
  printf("%d %d\n", sum, calls);
}
