int wide(long x);
int narrow(int x);
int limit;

#pragma omp declare variant(wide) match(construct = {parallel})
int wrong_type(int x);

#pragma omp declare variant(missing) match(construct = {parallel})
int undeclared(int x);

#pragma omp declare variant(narrow) match(construct = {parallel})
int not_a_function;

#pragma omp declare variant(narrow) match(construct = {dispatch}) adjust_args(need_device_ptr : x)
int not_a_pointer(int x);

#pragma omp declare variant(narrow) match(user = {condition(limit > 1)})
int on_parameter(int limit);

#pragma omp declare variant(narrow) match(user = {condition(score(limit) : 1)})
int variable_score(int x);

void use(int x) {
  variable_score(x);
#pragma omp dispatch
  x = narrow(x) + 1;
#pragma omp begin metadirective when(device = {kind(gpus)} : parallel)
}
