! A task in a kernel uses a device global that the kernel also maps.
! expect: 10
module m
  integer :: a(4)
  !$omp declare target enter(a)
end module
use m
  !$omp target teams num_teams(1) map(always, from: a)
  !$omp parallel
  !$omp single
  !$omp task
  do i = 1, 4
    a(i) = i
  end do
  !$omp end task
  !$omp end single
  !$omp end parallel
  !$omp end target teams
  print '(i0)', sum(a)
end
