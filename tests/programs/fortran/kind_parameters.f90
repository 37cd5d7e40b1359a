! Each kind of a parameterised type has its own size, component types and reduction.
! expect: 78 12 6 13
module vectors
  implicit none
  type :: vec(k)
    integer, kind :: k = 4
    real(k) :: x(3) = 0
  end type
  !$omp declare reduction(join : vec(8) : omp_out%x = omp_out%x + omp_in%x)
  !$omp declare reduction(join : type(vec(k=4)) : omp_out%x = max(omp_out%x, omp_in%x))
end module

program main
  use vectors
  implicit none
  type(vec(8)) :: wide, counts
  type(vec) :: narrow
  integer :: i, seen
  !$omp target teams distribute parallel do reduction(join: wide, narrow) num_teams(2) thread_limit(3)
  do i = 1, 12
    wide%x = wide%x + i
    narrow%x = max(narrow%x, real(i))
    !$omp atomic
    counts%x(3) = counts%x(3) + 0.5
  end do
  !$omp task firstprivate(wide) shared(seen)
  seen = nint(sum(wide%x)) / 18
  !$omp end task
  !$omp taskwait
  print '(*(i0,:,1x))', nint(wide%x(3)), nint(narrow%x(3)), nint(counts%x(3)), seen
end program
