! Variants in the heads of constructs and under `dispatch`, the `isa` trait, and `interop`.
! not-on host: the host's copy is no device's
! flags: -Rpass=offload
! says: this call of `pick` uses the base procedure on the host; `on_target` (score 2) on devices
! expect: host 111110 1 1
! expect: device 222222 2 2
! expect: changing 2, isa 2 1
! expect: dispatch 1 2 1 1 2, pointers T F F, object T
! expect: interop T T
module choices
  use iso_c_binding
  use omp_lib
  implicit none
  private :: on_target, is_late, calls
  integer :: calls = 0
  logical :: had_object
  type(c_ptr) :: seen
contains
  integer function on_target()
    on_target = 2
  end function
  integer function pick()
    !$omp declare variant(on_target) match(construct={target})
    pick = 1
  end function
  subroutine heads(digits, added, count)
    !$omp declare target
    integer :: digits, added, count, i, a(2)
    digits = 0; added = 0; count = 0; a = [1, 2]
    test: if (pick() == 0) then
      digits = -1
    else if (pick() == 1) then test
      digits = 1
    else test
      digits = pick()
    end if test
    do i = 1, pick()
    end do
    digits = 10 * digits + i - 1
    select case (pick())
    case (1)
      digits = 10 * digits + 1
    case (2)
      digits = 10 * digits + 2
    end select
    associate (k => pick())
      digits = 10 * digits + k
    end associate
    i = 0
    do while (i < pick())
      i = i + 1
    end do
    where (a < pick())
      a = 1 + pick() - 1
    elsewhere
      a = 0
    end where
    digits = 100 * digits + 10 * i + sum(a)
    !$omp atomic
    added = added + pick()
    !$omp simd reduction(+: count)
    do i = 1, pick()
      count = count + 1
    end do
  end subroutine

  logical function is_late()
    is_late = calls >= 2
  end function
  logical function never()
    never = .false.
  end function
  logical function goes_on()
    !$omp declare variant(never) match(user={condition(is_late())})
    calls = calls + 1
    goes_on = calls < 9
  end function
  integer function by_isa()
    !$omp declare variant(on_target) match(device={isa(sse2)})
    by_isa = 1
  end function
  integer function by_rare_isa()
    !$omp declare variant(on_target) match(device={isa("avx512vp2intersect")})
    by_rare_isa = 1
  end function

  integer function foreign(address, extra, object)
    type(c_ptr), value :: address
    integer, optional :: extra
    integer(omp_interop_kind), value :: object
    seen = address
    had_object = object /= omp_interop_none
    foreign = 2
  end function
  integer function work(data, scale)
    type(c_ptr), value :: data
    integer, optional :: scale
    !$omp declare variant(foreign) match(construct={dispatch}) adjust_args(need_device_ptr: data) &
    !$omp append_args(interop(targetsync))
    seen = data
    work = 1
  end function
end module

program dispatch
  use choices
  implicit none
  integer :: digits, added, count, got(5)
  integer, target :: x(4)
  integer(omp_interop_kind) :: object
  logical :: translated(3), made
  type(c_ptr) :: p

  call heads(digits, added, count)
  print '(a,*(1x,i0))', 'host', digits, added, count
  !$omp target map(digits, added, count)
  call heads(digits, added, count)
  !$omp end target
  print '(a,*(1x,i0))', 'device', digits, added, count
  count = 0
  do while (goes_on())
    count = count + 1
  end do
  print '(a,i0,a,2(1x,i0))', 'changing ', count, ', isa', by_isa(), by_rare_isa()

  p = c_loc(x)
  !$omp target data map(x)
  got(1) = work(p)
  !$omp dispatch device(omp_get_default_device()) depend(in: x) nowait
  got(2) = work(scale=3, data=c_loc(x))
  translated(1) = c_associated(seen, omp_get_mapped_ptr(p, omp_get_default_device()))
  !$omp dispatch novariants(got(1) == 1)
  got(3) = work(p)
  translated(2) = .not. c_associated(seen, p)
  !$omp dispatch nocontext(got(1) == 1)
  got(4) = work(p)
  !$omp dispatch is_device_ptr(p) novariants(.false.)
  got(5) = work(p)
  !$omp end dispatch
  translated(3) = .not. c_associated(seen, p)
  !$omp end target data
  print '(a,5(1x,i0),a,3(1x,l1),a,l1)', 'dispatch', got, ', pointers', translated, ', object ', had_object

  !$omp interop init(targetsync: object) device(0)
  made = object /= omp_interop_none
  !$omp interop use(object) depend(inout: x)
  !$omp interop destroy(object)
  print '(a,2(1x,l1))', 'interop', made, object == omp_interop_none
end program
