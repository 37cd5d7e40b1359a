// flags: -Rpass=offload --offload-arch=none
int on_gpu(void), when_large(void), in_team(void);
extern int size;

#pragma omp declare variant(on_gpu) match(device = {kind(gpu)})
#pragma omp declare variant(in_team) match(construct = {parallel})
int work(void);

#pragma omp declare variant(when_large) match(user = {condition(score(7) : size > 9)})
int solve(void);

int use(void) {
  int result = work();
#pragma omp metadirective when(device = {kind(nohost)} : critical) otherwise(nothing)
  result += solve();
  return result;
}
