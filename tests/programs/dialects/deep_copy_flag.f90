! flags: -gpu=deepcopy
! not-on host: with one memory, the host would see the kernel's writes before the update
! expect: 6 60 7
! expect: 12 120 8
! expect: 24 240 9
! expect: 48
module shapes
  type cell
    integer, allocatable :: values(:)
  end type
  type grid
    type(cell), allocatable :: cells(:)
    integer, pointer :: weights(:), unused(:)
    type(grid), pointer :: next
    integer :: steps
  end type
contains
  subroutine double(g, i)
    !$acc routine seq
    type(grid) :: g
    g%cells(2)%values(i) = 2 * g%cells(2)%values(i)
    g%next%weights(i) = 2 * g%next%weights(i)
    if (i == 1) g%steps = g%steps + 1
  end subroutine

  subroutine show(g)
    type(grid) :: g
    print '(*(i0, :, 1x))', sum(g%cells(2)%values), sum(g%next%weights), g%steps
  end subroutine
end module

program main
  use shapes
  type(grid), target :: g, other
  allocate(g%cells(2), other%weights(3))
  g%cells(2)%values = [1, 2, 3]
  other%weights = [10, 20, 30]
  g%steps = 7
  g%next => other
  other%next => g

  !$acc enter data copyin(g)
  !$acc parallel loop present(g)
  do i = 1, 3
    call double(g, i)
  end do
  call show(g)
  !$acc update self(g)
  call show(g)
  !$acc exit data delete(g)

  !$acc parallel loop
  do i = 1, 3
    call double(g, i)
  end do
  call show(g)

  !$acc data copy(g)
  !$acc serial default(present)
  g%cells(2)%values = 2 * g%cells(2)%values
  !$acc end serial
  !$acc end data
  print '(i0)', sum(g%cells(2)%values)
end program
