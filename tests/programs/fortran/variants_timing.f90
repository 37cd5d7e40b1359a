! A `user` condition is evaluated where its call is, and the code that a metadirective repeats is ordinary code.
! not-on host: the host's copy is no device's
! expect: timing 4 4 4 4 8
! expect: repeated 1 3 3 1
! expect: chosen 2 36 2
! expect: device 5 1 2
module timing
  implicit none
  logical :: wanted = .false.
contains
  logical function arms(result)
    logical, intent(in) :: result
    wanted = .true.
    arms = result
  end function
  integer function four()
    four = 4
  end function
  integer function lazy()
    !$omp declare variant(four) match(user={condition(wanted)})
    lazy = 1
  end function
  integer function three()
    three = 3
  end function
  integer function threads()
    !$omp declare variant(three) match(construct={parallel})
    threads = 1
  end function
  integer function five()
    five = 5
  end function
  integer function by_default_device()
    !$omp declare variant(five) match(target_device={kind(nohost)})
    by_default_device = 1
  end function
  integer function by_initial_device()
    !$omp declare variant(five) match(target_device={device_num(1000), kind(nohost)})
    by_initial_device = 1
  end function
end module

program variants_timing
  use timing
  use omp_lib, only: omp_get_num_threads
  implicit none
  integer, parameter :: depth = 2
  integer :: got(5), i, j, a(8), offset

  got = 0
  test: if (arms(.false.)) then
    got(1) = -1
  else if (lazy() == 1) then test
    got(1) = 1
  else if (lazy() == 4) then test
    got(1) = 4
    goto 10
    got(1) = 5
10  continue
  else test
    got(1) = -2
  end if test
  wanted = .false.
  if (arms(.true.)) got(2) = lazy()
  !$omp parallel num_threads(lazy())
  !$omp masked
  got(3) = omp_get_num_threads()
  !$omp end masked
  !$omp end parallel
  j = 0
  !$omp target teams distribute reduction(+: j)
  do i = 1, lazy()
    j = j + 1
  end do
  got(4) = j
  !$omp parallel do collapse(2) reduction(+: got) default(none)
  do j = 1, 2
    do i = 1, lazy()
      got(5) = got(5) + 1
    end do
  end do
  print '(a,*(1x,i0))', 'timing', got

  do i = 1, 4
    !$omp begin metadirective when(user={condition(i == 2 .or. i == 3)}: parallel num_threads(1))
    named: do j = 1, 1
      got(i) = threads()
    end do named
    !$omp end metadirective
  end do
  print '(a,*(1x,i0))', 'repeated', got(:4)

  offset = 2
  !$omp begin metadirective when(user={condition(offset > 1)}: target map(got))
  got(1) = hosted()
  !$omp end metadirective
  !$omp target map(from: a)
  !$omp metadirective when(device={kind(gpu)}: teams distribute parallel do collapse(depth)) &
  !$omp when(device={arch(amdgcn)}: teams loop) otherwise(parallel do collapse(depth))
  do j = 0, 1
    do i = 1, 4
      a(4 * j + i) = 4 * j + i
    end do
  end do
  !$omp end target
  !$omp metadirective when(device={kind(fpga)}: error)
  !$omp metadirective when(device={kind(host)}: parallel do)
  do concurrent (i = 2:2)
    got(i) = i
  end do
  print '(a,*(1x,i0))', 'chosen', got(1), sum(a), got(2)

  !$omp target map(got)
  got(3) = inside()
  !$omp end target
  print '(a,*(1x,i0))', 'device', by_default_device(), by_initial_device(), got(3)
contains
  integer function hosted()
    hosted = offset
  end function
  integer function inside_there()
    inside_there = offset
  end function
  integer function inside()
    !$omp declare variant(inside_there) match(device={kind(nohost)})
    inside = 1
  end function
end program
