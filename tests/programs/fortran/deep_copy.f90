! Structures on the device: manual deep copy, attaching by clause and by routine, and device addresses.
! flags: -fdefault-integer-8
! not-on host: it shows two memories
! expect: array 3 12 30, bounds kept T
! expect: nested 14, missing 0
! expect: attached 30, again 300, counted T F
! expect: addresses 12 8 T, absent T
! expect: memory 1 2 3, queue 2, scalar 42
module shapes
  use openacc
  implicit none
  type :: row
    integer, allocatable :: v(:)
    integer, pointer :: p(:) => null()
  end type
  type :: grid
    type(row) :: first
    type(row), allocatable :: spare, rows(:)
  end type
contains
  subroutine fill(x, n, value)
    integer :: n, x(n), value, i
    !$acc parallel loop deviceptr(x)
    do i = 1, n
      x(i) = value
    end do
  end subroutine

  ! No clause here says that `factor` is on the device.
  subroutine scale(x, factor)
    integer :: x(:), factor
    !$acc kernels
    x = x * factor
    !$acc end kernels
  end subroutine
end module

program deep
  use shapes
  use, intrinsic :: iso_c_binding
  implicit none
  type(grid) :: g
  type(row) :: h
  integer, target :: one(3), two(2:4), plain(4), lone(1)
  integer :: i, j, s, factor, queues(2)
  logical :: is_set(2), differs, stays
  type(c_ptr) :: memory

  allocate(g%rows(3))
  !$acc enter data copyin(g, g%rows)
  do j = 1, 3
    allocate(g%rows(j)%v(0:j + 1))
    !$acc enter data create(g%rows(j)%v)
  end do
  !$acc parallel loop gang default(present)
  do j = 1, 3
    !$acc loop vector
    do i = lbound(g%rows(j)%v, 1), ubound(g%rows(j)%v, 1)
      g%rows(j)%v(i) = i * j
    end do
  end do
  !$acc update self(g%rows(1)%v(0:2))
  !$acc exit data delete(g%rows(1)%v) copyout(g%rows(2)%v, g%rows(3)%v)
  !$acc exit data copyout(g%rows)
  print '(a,3(1x,i0),a,l1)', 'array', (sum(g%rows(j)%v), j = 1, 3), ', bounds kept ', lbound(g%rows(3)%v, 1) == 0
  !$acc exit data delete(g)

  ! The structure comes after its array, and `spare` is not allocated.
  g%first%v = [1, 2, 4]
  !$acc data copy(g%first%v) copyin(g%spare%v(1:2))
  !$acc serial copyin(g) copyout(s)
  g%first%v = 2 * g%first%v
  s = 0
  if (allocated(g%spare)) s = g%spare%v(1)
  !$acc end serial
  !$acc end data
  print '(2(a,i0))', 'nested ', sum(g%first%v), ', missing ', s

  one = 10; two = 100
  g%rows(1)%p => one
  call acc_copyin(one); call acc_copyin(two); call acc_copyin(g)
  !$acc enter data copyin(g%rows)
  one = 0; two = 0
  call acc_attach(g%rows(1)%p)
  !$acc serial present(g) copyout(s)
  s = sum(g%rows(1)%p)
  !$acc end serial
  g%rows(1)%p => two
  call acc_attach_async(g%rows(1)%p, 1)
  !$acc enter data attach(g%rows(1)%p) async(1)
  !$acc serial present(g) copyout(j) wait(1)
  j = sum(g%rows(1)%p(2:4))
  !$acc end serial
  nullify(g%rows(1)%p)
  do i = 1, 2
    call acc_detach(g%rows(1)%p)
    !$acc serial present(g)
    is_set(i) = associated(g%rows(1)%p)
    !$acc end serial
  end do
  print '(2(a,i0),a,2(1x,l1))', 'attached ', s, ', again ', j, ', counted', is_set

  allocate(h%v(4))
  memory = c_loc(plain)
  !$acc data copyout(plain, h%v)
  !$acc host_data use_device(plain, h%v)
  call fill(plain, 4, 3)
  call fill(h%v(1:4), size(h%v), 2)
  differs = c_associated(c_loc(plain)) .and. .not. c_associated(c_loc(plain), memory)
  !$acc end host_data
  !$acc end data
  !$acc host_data use_device(plain) if_present
  block
    stays = c_associated(c_loc(plain), memory)
  end block
  print '(a,2(1x,i0),1x,l1,a,l1)', 'addresses', sum(plain), sum(h%v), differs, ', absent ', stays

  memory = acc_malloc(24)
  plain = [0, 1, 2, 3]
  call acc_memcpy_to_device_async(memory, plain(2), 24_4, 7)
  queues = [integer :: acc_async_sync, 7]
  i = acc_wait_any(2, queues)
  call acc_memcpy_from_device(one, memory, 24)
  call acc_free(memory)
  factor = 21; lone = 2
  call acc_copyin(factor)
  factor = 0
  call scale(lone, factor)
  print '(a,3(1x,i0),2(a,i0))', 'memory', one, ', queue ', i, ', scalar ', lone
end program
