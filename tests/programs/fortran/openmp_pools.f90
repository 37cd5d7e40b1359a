! Allocatables and local variables use up a pool until they are released, however that happens. A `taskgroup` places its
! tasks' copies. Kernels with `in_reduction` or `uses_allocators` are deferred: they wait for an event that comes later.
! expect: pool T F T F T F T
! expect: device F T
! expect: taskgroup 6 3 T
! expect: deferred 106 0 4 8 0 1
module pools
  use omp_lib
  use iso_c_binding, only: c_ptr, c_associated
  implicit none
  type(omp_alloctrait), parameter :: small(2) = &
    [omp_alloctrait(omp_atk_pool_size, 1000), omp_alloctrait(omp_atk_fallback, omp_atv_null_fb)]
  type :: holder
    integer, allocatable :: part(:)
  end type
contains
  logical function has_room(pool)
    integer(omp_allocator_handle_kind), value :: pool
    type(c_ptr) :: memory
    memory = omp_alloc(600_8, pool)
    has_room = c_associated(memory)
    call omp_free(memory, pool)
  end function
  logical function has_room_beside_local(pool)
    integer(omp_allocator_handle_kind), value :: pool
    integer :: local(150)
    !$omp allocate(local) allocator(pool)
    has_room_beside_local = has_room(pool)
  end function
  subroutine add_later(sum, value, gate)
    integer :: sum, value, gate
    !$omp target in_reduction(+: sum) nowait depend(in: gate)
    sum = sum + value
    !$omp end target
  end subroutine
end module

program openmp_pools
  use pools
  implicit none
  integer(omp_allocator_handle_kind) :: pool, wide, own
  integer(omp_event_handle_kind) :: opened
  integer, allocatable :: a(:)
  type(holder), allocatable :: h
  integer :: i, total, bins(4), gate, ran
  logical :: ok(7), is_placed

  pool = omp_init_allocator(omp_default_mem_space, 2, small)
  ok(1) = has_room(pool)
  !$omp allocators allocate(pool: a)
  allocate(a(150))
  ok(2) = has_room(pool)
  deallocate(a)
  ok(3) = has_room(pool)
  allocate(h)
  !$omp allocators allocate(pool: h%part)
  allocate(h%part(150))
  ok(4) = has_room(pool)
  deallocate(h)
  ok(5) = has_room(pool)
  ok(6) = has_room_beside_local(pool)
  ok(7) = has_room(pool)
  print '(a,*(1x,l1))', 'pool', ok

  !$omp target uses_allocators(own(small)) map(from: ok)
  ok(1) = has_room_beside_local(own)
  ok(2) = has_room(own)
  !$omp end target
  print '(a,*(1x,l1))', 'device', ok(:2)

  wide = omp_init_allocator(omp_default_mem_space, 1, [omp_alloctrait(omp_atk_alignment, 4096)])
  total = 0; bins = 0; is_placed = .true.
  !$omp taskgroup task_reduction(+: total, bins(2:3)) task_reduction(.and.: is_placed) allocate(wide: total, bins)
  do i = 1, 3
    !$omp task shared(total, bins, is_placed)
    !$omp task in_reduction(+: total, bins(2:3)) in_reduction(.and.: is_placed)
    total = total + i
    bins(2) = bins(2) + 1
    is_placed = is_placed .and. mod(loc(total), 4096) == 0 .and. mod(loc(bins(2)), 4096) == 0
    !$omp end task
    !$omp end task
  end do
  !$omp end taskgroup
  print '(a,2(1x,i0),1x,l1)', 'taskgroup', total, sum(bins), is_placed

  total = 100; bins = 0
  !$omp taskgroup task_reduction(+: total, bins(2:3))
  !$omp task detach(opened) depend(out: gate)
  !$omp end task
  do i = 0, 3
    call add_later(total, i, gate)
    !$omp target in_reduction(+: bins(2:3)) nowait depend(in: gate)
    bins(2:3) = bins(2:3) + [1, 2]
    !$omp end target
  end do
  !$omp target uses_allocators(own(small)) map(from: ran) nowait depend(in: gate)
  ran = merge(1, 0, has_room(own))
  !$omp end target
  call omp_fulfill_event(opened)
  !$omp end taskgroup
  print '(a,*(1x,i0))', 'deferred', total, bins, ran
end program
