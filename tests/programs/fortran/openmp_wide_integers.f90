! With wide default kinds the routines, and the code that directives become, work as before.
! flags: -fdefault-integer-8 -fdefault-real-8
! env: OMP_PLACES=threads(1)
! expect: settings 3 T F 2 4 5 7
! expect: places 1 T 0, paused 0, tool -2
! expect: kernel 2 1 5050 120 T
! expect: undeclared 6 -1
! expect: interop 0 T device_num success 0
program wide
  use, intrinsic :: omp_lib
  implicit none
  integer(omp_sched_kind) :: kind
  integer(omp_interop_kind) :: object
  integer(omp_interop_rc_kind) :: code
  integer(omp_allocator_handle_kind) :: allocator
  integer :: chunk, ids(1), places(1), team, ancestor, i, total, product, device, x
  logical :: aligned
  !$omp declare reduction(times: integer, real: omp_out = omp_out * omp_in) initializer(omp_priv = 1)

  call omp_set_num_threads(3)
  call omp_set_dynamic(.true.)
  call omp_set_nested(.false.)
  call omp_set_max_active_levels(2)
  call omp_set_num_teams(4)
  call omp_set_teams_thread_limit(5)
  call omp_set_schedule(omp_sched_dynamic, 7)
  chunk = -1
  call omp_get_schedule(kind, chunk)
  print '(a,1x,i0,2(1x,l1),*(1x,i0))', 'settings', omp_get_max_threads(), omp_get_dynamic(), kind /= omp_sched_dynamic, &
    omp_get_max_active_levels(), omp_get_max_teams(), omp_get_teams_thread_limit(), chunk
  call omp_set_dynamic(.false.)

  ids = -1; places = -1
  call omp_get_place_proc_ids(0, ids)
  call omp_get_partition_place_nums(places)
  device = omp_get_default_device()
  call omp_set_default_device(device)
  print '(a,i0,1x,l1,1x,i0,2(a,i0))', 'places ', omp_get_place_num_procs(0), ids >= 0 .and. ids < 9999, places, &
    ', paused ', omp_pause_resource(omp_pause_soft, device), ', tool ', omp_control_tool(omp_control_tool_flush, 0)

  total = 0; product = 1
  allocator = omp_init_allocator(omp_default_mem_space, 1, [omp_alloctrait(omp_atk_alignment, 256)])
  !$omp target map(team, ancestor, total, product, aligned)
  !$omp parallel num_threads(2) private(x) allocate(allocator: x)
  !$omp masked filter(1)
  team = omp_get_team_size(1)
  ancestor = omp_get_ancestor_thread_num(1)
  aligned = mod(loc(x), 256) == 0
  !$omp end masked
  !$omp do reduction(times: product)
  do i = 1, 100
    if (i <= 5) product = product * i
    !$omp atomic
    total = total + i
  end do
  !$omp end parallel
  !$omp end target
  print '(a,4(1x,i0),1x,l1)', 'kernel', team, ancestor, total, product, aligned
  call undeclared()

  !$omp interop init(target: object) device(device)
  x = omp_get_interop_int(object, omp_ipr_device_num, code) - device
  print '(a,i0,1x,l1,2(1x,a),1x,i0)', 'interop ', x, .not. associated(omp_get_interop_str(object, omp_ipr_device_num)), &
    omp_get_interop_name(object, omp_ipr_device_num), omp_get_interop_rc_desc(object, code), &
    omp_get_num_interop_properties(object)
  !$omp interop destroy(object)
end program

subroutine undeclared()
  integer :: omp_get_max_teams, omp_get_team_size
  call omp_set_num_teams(6)
  print '(a,2(1x,i0))', 'undeclared', omp_get_max_teams(), omp_get_team_size(9)
end subroutine
