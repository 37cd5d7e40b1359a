! Two warnings, and their harmless twins.
subroutine results(a, n)
  integer :: n
  real :: a(n), total, largest, scratch, forgotten(4), filled(4)
  total = 0
  !$omp target
  total = sum(a)
  scratch = 1
  !$omp end target
  scratch = 2
  !$acc parallel
  largest = maxval(a)
  !$acc end parallel
  print *, total, largest, scratch

  !$omp target data map(from: forgotten, filled)
  forgotten(1) = 1; filled(1) = 1
  call fill(filled)
  !$omp end target data
  print *, forgotten
end subroutine
