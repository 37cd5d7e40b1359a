! A structure that OpenACC copies with no clause takes along the allocatable components that the kernel names.
! expect: 12 6
! expect: 30
! expect: 33
! expect: 9
module shapes
  type inner
    integer, allocatable :: z(:)
  end type
  type outer
    integer, allocatable :: x(:), y(:), never(:)
    type(inner), allocatable :: part
  end type
contains
  subroutine put(o, i, value)
    !$acc routine seq
    type(outer) :: o
    integer, value :: i, value
    o%y(i) = value
  end subroutine
end module

program main
  use shapes
  type(outer) :: o
  allocate(o%part)
  o%x = [1, 2, 3]
  o%y = [0, 0, 0]
  o%part%z = [0, 0, 0]
  !$acc parallel loop
  do i = 1, 3
    o%y(i) = 2 * o%x(i)
    o%part%z(i) = o%x(i)
    if (allocated(o%never)) o%never(i) = 1
  end do
  print '(i0, 1x, i0)', sum(o%y), sum(o%part%z)

  ! The structure stays on the device while its components come and go.
  !$acc enter data copyin(o)
  o%x = [4, 5, 6]
  !$acc kernels
  o%y = 2 * o%x
  !$acc end kernels
  print '(i0)', sum(o%y)
  !$acc parallel loop
  do i = 1, 3
    call put(o, i, o%y(i) + 1)
  end do
  print '(i0)', sum(o%y)

  ! What is present already is not copied again.
  o%x = 3
  !$acc enter data copyin(o%x)
  total = 0
  !$acc parallel loop reduction(+:total)
  do i = 1, 3
    total = total + o%x(i)
  end do
  print '(i0)', nint(total)
  !$acc exit data delete(o%x, o)
end program
