// Clang's errors about a clause point into the directive, on whichever of its lines, and those about code at the code.
#define LENGTH 4
void names(float *v) {
#pragma omp target map(to : v[0:LENGTH]) \
	map(from : reslt)
  v[0] = LENGTH + undeclared;
  {
#pragma omp single
  }
}
#pragma omp barrier
