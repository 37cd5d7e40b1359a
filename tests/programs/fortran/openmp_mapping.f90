! Iterators, mappers at any depth, and the clauses that deal in device addresses.
! not-on host: with one memory, every write would show
! expect: iterators 2 4 6, updated 1 0 1 0 1 0, waited 3
! expect: list 30 1 2 3 4, tree 6
! expect: inner 2 2 5 8 2 1
! expect: addresses T T T T 7 7 7 8 8 8
! expect: optional T F, pointed T
module shapes
  implicit none
  integer, parameter, private :: used = 2
  type :: row
    integer, pointer :: data(:) => null()
  end type
  type :: node
    integer :: key, value
    type(node), pointer :: next => null()
  end type
  !$omp declare mapper(node :: n) map(to: n%key) map(n%value, n%next)
  type :: tree
    integer :: value = 1
    type(tree), pointer :: kids(:) => null()
  end type
  !$omp declare mapper(whole: tree :: t) map(t) map(mapper(whole), tofrom: t%kids)
  type :: rows
    type(row) :: each(3)
    integer :: spare = 1
  end type
  !$omp declare mapper(rows :: r) map(to: r) map(iterator(i = 1:used), tofrom: r%each(i)%data)
  type :: outer
    integer :: plain
    integer, allocatable :: owned(:)
    type(rows) :: inside(2)
    integer, private :: secret = 1
  end type
contains
  subroutine double_secret(o)
    !$omp declare target
    type(outer) :: o
    o%secret = 2 * o%secret
  end subroutine
  integer function secret_of(o)
    type(outer) :: o
    secret_of = o%secret
  end function
  subroutine fill(address, n, value)
    use iso_c_binding
    type(c_ptr), value :: address
    integer :: n, value
    integer, pointer :: elements(:)
    !$omp target is_device_ptr(address) private(elements)
    call c_f_pointer(address, elements, [n])
    elements = value
    !$omp end target
  end subroutine
  logical function is_translated(address)
    use iso_c_binding
    type(c_ptr), optional :: address
    type(c_ptr) :: host
    if (present(address)) host = address
    !$omp target data use_device_ptr(address)
    is_translated = present(address)
    if (present(address)) is_translated = .not. c_associated(address, host)
    !$omp end target data
  end function
  subroutine increment(array)
    integer :: array(:), i
    !$omp target teams loop has_device_addr(array)
    do i = 1, size(array)
      array(i) = array(i) + 1
    end do
  end subroutine
end module

program mapping
  use shapes
  use omp_lib
  use iso_c_binding
  implicit none
  type(row) :: table(3), one, other
  type(node), target :: nodes(4)
  type(node), pointer :: at
  type(tree) :: root
  type(outer) :: o
  integer :: i, j, a(6), flags(3), total
  integer, target :: x(3)
  integer, allocatable, target :: y(:)
  type(c_ptr) :: p, host
  logical :: moved(4)

  do i = 1, 3
    allocate(table(i)%data(i), source=2)
  end do
  !$omp target map(to: table) map(iterator(i = 1:3), tofrom: table(i)%data)
  do j = 1, 3
    table(j)%data(1) = sum(table(j)%data)
  end do
  !$omp end target
  a = 0
  !$omp target data map(a)
  a = 1
  !$omp target update to(iterator(integer(8) :: k = 5:1:-2): a(k))
  !$omp end target data
  !$omp parallel num_threads(2)
  !$omp single
  do i = 1, 3
    !$omp task depend(out: flags(i))
    flags(i) = 1
    !$omp end task
  end do
  !$omp task depend(iterator(k = 1:3), in: flags(k))
  total = sum(flags)
  !$omp end task
  !$omp end single
  !$omp end parallel
  print '(a,3(1x,i0),a,6(1x,i0),a,i0)', 'iterators', (table(i)%data(1), i = 1, 3), ', updated', a, ', waited ', total

  nodes = [(node(i, 0), i = 1, 4)]
  do i = 1, 3
    nodes(i)%next => nodes(i + 1)
  end do
  allocate(at, source=node(0, 0, nodes(1)))
  !$omp target map(at)
  block
    type(node), pointer :: each
    each => at%next
    do while (associated(each))
      each%value = each%key**2
      each%key = -1
      each => each%next
    end do
  end block
  !$omp end target
  allocate(root%kids(2))
  allocate(root%kids(2)%kids(3))
  !$omp target map(mapper(whole), tofrom: root)
  root%kids(2)%kids(3)%value = root%kids(2)%kids(1)%value + 5
  !$omp end target
  print '(a,5(1x,i0),a,i0)', 'list', sum(nodes%value), nodes%key, ', tree ', root%kids(2)%kids(3)%value

  o%plain = 1; o%owned = [1, 4]
  do j = 1, 2
    do i = 1, 2
      allocate(o%inside(j)%each(i)%data(1), source=i * j)
    end do
  end do
  !$omp target
  o%plain = 2
  o%owned = o%owned + 1
  o%inside(2)%each(2)%data = 2 * o%inside(2)%each(2)%data
  o%inside(2)%spare = 9
  call double_secret(o)
  !$omp end target
  print '(a,*(1x,i0))', 'inner', o%plain, o%owned, o%inside(2)%each(2)%data, secret_of(o), o%inside(2)%spare

  x = 0; y = x; host = c_loc(x); p = host
  !$omp target data map(x, y) use_device_ptr(p)
  moved(1) = c_associated(p, omp_get_mapped_ptr(host, omp_get_default_device())) .and. .not. c_associated(p, host)
  call fill(p, 3, 6)
  host = omp_get_mapped_ptr(c_loc(y), omp_get_default_device())
  !$omp target data use_device_addr(x, y(1:3))
  moved(2:3) = [c_associated(c_loc(x), p), c_associated(c_loc(y), host) .and. allocated(y)]
  call increment(x)
  call fill(c_loc(y), size(y), 8)
  !$omp end target data
  !$omp end target data
  moved(4) = c_associated(p, c_loc(x))
  print '(a,4(1x,l1),6(1x,i0))', 'addresses', moved, x, y

  !$omp target data map(x)
  moved(:2) = [is_translated(c_loc(x)), is_translated()]
  !$omp end target data
  allocate(one%data(1))
  !$omp target map(to: one) map(other)
  other%data => one%data
  !$omp end target
  print '(a,2(1x,l1),a,l1)', 'optional', moved(:2), ', pointed ', associated(other%data, one%data)
end program
