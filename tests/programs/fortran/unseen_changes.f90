! What a region does to its variables through calls, and code with labels that is compiled twice.
! expect: conditional 5 -1 3
! expect: absent 0 0 0, present 1 1 1
! expect: grown 55
! expect: labels 200 100
! expect: atomic 2000 2000, renamed 6
module tools
  implicit none
  type counter
    integer :: calls = 0
  contains
    procedure :: next
  end type
  integer :: score
contains
  integer function next(self)
    class(counter) :: self
    self%calls = self%calls + 1
    next = 0
  end function

  subroutine perhaps(i, value)
    integer :: i, value
    if (i == 10) value = 7
    if (i == 60) value = 5
  end subroutine

  integer function given(a, p)
    real, allocatable, optional :: a(:)
    real, pointer, optional :: p(:)
    given = merge(1, 0, present(a)) + merge(2, 0, present(p))
  end function

  function passed_on(a, p) result(seen)
    real, allocatable, optional :: a(:)
    real, pointer, optional :: p(:)
    integer :: seen(3)
    !$omp target
    seen(1) = given(a, p)
    !$omp end target
    !$acc serial
    seen(2) = given(a, p)
    !$acc end serial
    !$omp task shared(seen)
    seen(3) = given(a, p)
    !$omp end task
    !$omp taskwait
  end function

  ! The kernel has a version for arrays with gaps.
  integer function sum_but_ten(a) result(total)
    integer :: a(:), i
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do 30 i = 1, size(a)
      go to (10, 20), mod(i, 2) + 1
10    if (a(i) - 10) 20, 30, 20
20    total = total + a(i)
30  continue
  end function
end module

program main
  use tools
  use tools, only: score, points => score
  implicit none
  type(counter) :: own
  integer :: i, j, last, never, direct, total, a(20)
  integer, allocatable :: line(:)
  real, allocatable :: none(:)

  last = 5
  never = -1
  !$omp parallel do num_threads(2) schedule(static) lastprivate(conditional: last, never, direct)
  do i = 1, 100
    if (i == 20) last = 9
    call perhaps(i, last)
    call perhaps(0, never)
    if (i == 3) direct = i
    if (i > 70) cycle
    call perhaps(0, direct)
  end do
  print '(a,3(1x,i0))', 'conditional', last, never, direct
  print '(2(a,3(1x,i0)))', 'absent', passed_on(), ', present', passed_on(none)

  total = 0
  !$omp target teams distribute parallel do private(line) reduction(+: total)
  do i = 1, 10
    line = [(j, j = 1, i)]
    total = total + size(line)
  end do
  print '(a,1x,i0)', 'grown', total

  a = [(i, i = 1, 20)]
  print '(a,2(1x,i0))', 'labels', sum_but_ten(a), sum_but_ten(a(1::2))

  ! The function is called once, however often the update is tried.
  total = 0
  last = 0
  !$omp parallel firstprivate(own) reduction(+: total)
  !$omp do
  do i = 1, 2000
    !$omp atomic
    last = max(last, own%next() + i)
  end do
  total = own%calls
  !$omp end parallel
  !$omp target map(score)
  !$omp atomic write
  points = 5
  score = score + 1
  !$omp end target
  print '(a,2(1x,i0),a,i0)', 'atomic', last, total, ', renamed ', score
end program
