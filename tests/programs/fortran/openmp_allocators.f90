! Each way to ask for an allocator or an alignment gives memory that has it, and that is released as usual.
! expect: statements T T T T T 6
! expect: declared T T T T 15 15
! expect: clauses T T T T 3
! expect: reduced 40 T
! expect: device T T T T 4
module memory
  use omp_lib
  implicit none
  real :: table(5)
  !$omp allocate(table) align(2048) allocator(omp_high_bw_mem_alloc)
  type :: holder
    integer, allocatable :: part(:)
  end type
contains
  logical function at(address, bytes)
    !$omp declare target
    integer(8), value :: address
    integer, value :: bytes
    at = mod(address, int(bytes, 8)) == 0
  end function
  integer function on_stack(n, allocator, ok)
    integer, value :: n
    integer(omp_allocator_handle_kind), value :: allocator
    logical :: ok(2)
    integer :: automatic(0:n), scalar
    !$omp allocate(automatic) allocator(allocator)
    !$omp allocate(scalar) align(512)
    integer :: i
    ok = [at(loc(automatic), 1024), at(loc(scalar), 512)]
    !$omp parallel do
    do i = 0, n
      automatic(i) = i
    end do
    scalar = sum(automatic)
    on_stack = scalar
    if (n > 0) return
    on_stack = -1
  end function
end module

program allocators
  use memory
  implicit none
  integer(omp_allocator_handle_kind) :: wide, own
  type(omp_alloctrait), parameter :: traits(1) = omp_alloctrait(omp_atk_alignment, 1024)
  integer, allocatable :: a(:), b(:, :), c
  real, pointer :: p(:)
  integer, target :: goal(3) = 1
  integer, pointer :: q(:)
  type(holder) :: h
  integer :: fixed(7), n, first, second
  !$omp allocate(fixed) align(256)
  logical :: ok(4)

  wide = omp_init_allocator(omp_default_mem_space, 1, traits)
  !$omp allocate(a) allocator(wide)
  !$omp allocate align(256)
  allocate(a(3), b(2, 0:4), source=2)
  !$omp allocators allocate(allocator(wide): h%part, c) allocate(align(4096): p)
  if (allocated(a)) allocate(h%part(9), c, p(5), stat=n)
  !$omp end allocators
  print '(a,5(1x,l1),1x,i0)', 'statements', at(loc(a), 1024), at(loc(b), 256), at(loc(h%part), 1024), at(loc(c), 1024), &
    at(loc(p), 4096), sum(a) + n
  deallocate(b, h%part, c, p)

  first = on_stack(5, wide, ok(:2))
  second = on_stack(5, wide, ok(:2))
  print '(a,4(1x,l1),2(1x,i0))', 'declared', ok(:2), at(loc(table), 2048), at(loc(fixed), 256), first, second

  q => goal
  !$omp parallel firstprivate(a, q) private(b, fixed) allocate(wide: a, b, fixed, q) num_threads(2)
  allocate(b(3, 3))
  !$omp single
  ok = [at(loc(a), 1024) .and. all(a == 2), at(loc(b), 1024), at(loc(fixed), 1024), associated(q, goal)]
  n = sum(q)
  !$omp end single
  deallocate(a)
  !$omp end parallel
  print '(a,4(1x,l1),1x,i0)', 'clauses', ok, n

  n = 0
  !$omp parallel do reduction(task, +: n) allocate(wide: n) num_threads(2) lastprivate(ok)
  do first = 1, 20
    ok = at(loc(n), 1024)
    n = n + 1
    !$omp task in_reduction(+: n)
    n = n + 1
    !$omp end task
  end do
  print '(a,i0,1x,l1)', 'reduced ', n, ok(1)

  !$omp target uses_allocators(traits(traits): own) map(ok, n) private(fixed) allocate(own: fixed)
  block
    integer, allocatable :: heap(:)
    integer :: local(4)
    !$omp allocate(local) align(128) allocator(omp_low_lat_mem_alloc)
    !$omp allocators allocate(own: heap)
    allocate(heap(4))
    heap = 1
    local = heap
    n = sum(local)
    ok(:3) = [at(loc(fixed), 1024), at(loc(heap), 1024), at(loc(local), 128)]
  end block
  !$omp end target
  !$omp target teams uses_allocators(own(traits)) map(ok) private(first) allocate(own: first) num_teams(1)
  ok(4) = at(loc(first), 1024)
  !$omp end target teams
  print '(a,4(1x,l1),1x,i0)', 'device', ok, n
end program
