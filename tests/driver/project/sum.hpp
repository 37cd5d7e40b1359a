#pragma once

template <class F> int sum_on_device(int count, F term) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) firstprivate(term)
  for (int i = 1; i <= count; i++) sum += term(i);
  return sum;
}
