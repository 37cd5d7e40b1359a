! The routines of omp_lib, in the forms that only Fortran has.
! expect: threads 3 5, parallel F, dynamic T, level -1, schedule T 4
! expect: locks F T 2
! expect: format [n=%n      ] 4, captured [n=] 3
! expect: aligned T, copied 0 0 7 8
program routines
  use omp_lib
  use iso_c_binding
  implicit none
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nest
  integer(omp_sched_kind) :: kind
  integer(omp_allocator_handle_kind) :: allocator
  integer :: threads, chunk, length, captured, device, to, from
  integer, target :: sent(2) = [7, 8], received(2)
  logical :: taken
  character(10) :: long
  character(2) :: short
  type(c_ptr) :: block, remote

  call omp_set_num_threads(3)
  threads = omp_get_max_threads()
  call omp_set_num_threads(5_8)
  call omp_set_dynamic(.true.)
  call omp_set_schedule(ior(omp_sched_guided, omp_sched_monotonic), chunk_size=4)
  call omp_get_schedule(kind, chunk)
  print '(a,i0,1x,i0,2(a,l1),a,i0,a,l1,1x,i0)', 'threads ', threads, omp_get_max_threads(), ', parallel ', &
    omp_in_parallel(), ', dynamic ', omp_get_dynamic(), ', level ', omp_get_team_size(1), ', schedule ', &
    kind == ior(omp_sched_guided, omp_sched_monotonic), chunk

  call omp_init_lock(lock)
  call omp_set_lock(lock)
  taken = omp_test_lock(lock)
  call omp_unset_lock(lock)
  call omp_init_nest_lock_with_hint(nest, omp_sync_hint_contended)
  call omp_set_nest_lock(nest)
  print '(a,2(1x,l1),1x,i0)', 'locks', taken, omp_test_lock(lock), omp_test_nest_lock(nest)

  call omp_set_affinity_format('n=%n   ')
  length = omp_get_affinity_format(long)
  captured = omp_capture_affinity(short, '')
  print '(3a,i0,3a,i0)', 'format [', long, '] ', length, ', captured [', short, '] ', captured

  allocator = omp_init_allocator(omp_default_mem_space, 1, [omp_alloctrait(omp_atk_alignment, 1024)])
  block = omp_alloc(8_c_size_t, allocator)
  device = omp_get_default_device()
  remote = omp_target_alloc(8_c_size_t, device)
  to = omp_target_memcpy(remote, c_loc(sent), 8_c_size_t, 0_c_size_t, 0_c_size_t, device, omp_initial_device)
  from = omp_target_memcpy(c_loc(received), remote, 8_c_size_t, 0_c_size_t, 0_c_size_t, omp_initial_device, device)
  print '(a,l1,a,4(1x,i0))', 'aligned ', mod(transfer(block, 0_c_intptr_t), 1024) == 0, ', copied', to, from, received
  call omp_free(block, allocator)
end
