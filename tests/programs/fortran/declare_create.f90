! A variable of `declare create` has storage on the device however it gets storage on the host.
! not-on host: it shows two memories
! expect: allocate 6, assign 15, call 28, move 36, submodule 45
! expect: swapped 10 200, host 0
! expect: freed F F F, local F, pointer 8 F
! expect: common 12 7, saved 3, linked 10
module fields
  implicit none
  integer, allocatable :: a(:), b(:)
  integer, pointer :: p(:)
  integer :: table(4)
  !$acc declare create(a, p) device_resident(b) link(table)
  interface
    module subroutine resize(n)
      integer :: n
    end subroutine
  end interface
contains
  integer function total()
    !$acc routine seq
    total = -1
    if (allocated(a)) total = sum(a)
  end function

  ! Numbers the elements on the device, and adds them up there.
  integer function numbered()
    integer :: i
    !$acc parallel loop
    do i = lbound(a, 1), ubound(a, 1)
      a(i) = i
    end do
    !$acc serial copyout(numbered)
    numbered = total()
    !$acc end serial
  end function

  integer function next()
    !$acc routine seq
    integer, save :: calls = 0
    !$acc declare copyin(calls)
    calls = calls + 1
    next = calls
  end function

  subroutine swap()
    integer, allocatable :: spare(:)
    call move_alloc(a, spare)
    call move_alloc(to=a, from=b)
    call move_alloc(spare, b)
  end subroutine
end module

submodule (fields) sizes
contains
  module procedure resize
    deallocate(a)
    allocate(integer :: a(n))
  end procedure
end submodule

subroutine in_common()
  !$acc routine seq
  integer :: c(3), factor
  common /shared/ c, factor
  !$acc declare create(/shared/)
  c = c * factor
end subroutine

program mirrored
  use openacc
  use fields, renamed => a
  implicit none
  integer :: r(5), i, c(3), factor, d(2), e
  integer, allocatable :: other(:)
  integer, pointer :: view(:)
  type :: holder
    integer, allocatable :: values(:)
  end type
  type(holder) :: kept
  logical :: is_allocated, was_left
  common /shared/ c, factor
  common /plain/ d, e
  !$acc declare create(/shared/)
  !$acc routine(in_common) seq

  allocate(renamed(3))
  r(1) = numbered()
  renamed = [renamed, 0, 0]
  r(2) = numbered()
  call grow(renamed)
  r(3) = numbered()
  allocate(other(0:8))
  if (r(3) > 0) call move_alloc(other, renamed)
  r(4) = numbered()
  call resize(9)
  r(5) = numbered()
  print '(5(a,i0))', 'allocate ', r(1), ', assign ', r(2), ', call ', r(3), ', move ', r(4), ', submodule ', r(5)

  renamed = [0, 0]
  b = [0, 0, 0, 0, 0]
  where (b > 0)
    b = 1
  end where
  !$acc kernels
  renamed = 100
  b = 2
  !$acc end kernels
  call swap()
  !$acc kernels
  r(1) = sum(renamed)
  r(2) = sum(b)
  !$acc end kernels
  print '(3(a,i0))', 'swapped ', r(1), ' ', r(2), ', host ', sum(b)

  call move_alloc(renamed, kept%values)
  deallocate(b)
  !$acc serial copyout(is_allocated)
  is_allocated = allocated(b)
  r(1) = total()
  !$acc end serial
  call local(view)
  was_left = acc_is_present(view)
  allocate(p(4))
  view => p
  !$acc kernels
  p = 2
  r(2) = sum(p)
  !$acc end kernels
  deallocate(p)
  print '(a,3(1x,l1),a,l1,a,i0,1x,l1)', 'freed', acc_is_present(kept%values), is_allocated, r(1) /= -1, ', local ', was_left, &
    ', pointer ', r(2), acc_is_present(view)

  c = [1, 2, 3]; factor = 2; d = 3; e = 1; table = [1, 2, 3, 4]
  !$acc update device(/shared/)
  !$acc serial copy(/plain/) copyin(table)
  call in_common()
  e = e + sum(d)
  do i = 1, 3
    r(1) = next()
  end do
  r(2) = sum(table)
  !$acc end serial
  !$acc update self(c)
  print '(4(a,i0))', 'common ', sum(c), ' ', e, ', saved ', r(1), ', linked ', r(2)
contains
  subroutine grow(x)
    integer, allocatable, intent(out) :: x(:)
    allocate(x(7))
  end subroutine

  subroutine local(where)
    integer, pointer :: where(:)
    integer, allocatable, target :: work(:)
    !$acc declare create(work)
    work = [1, 2, 3]
    where => work
    if (acc_is_present(work)) return
    error stop
  end subroutine
end program
