! Private copies, reductions, atomics and worksharing, in kernels and on the host.
! expect: reductions 5050 100 1 T 25 25 25 25 100.0
! expect: declared 5050 100
! expect: last 101 200 300
! expect: triangle 55 25
! expect: atomics 100 100 5050 50.0 4950
! expect: team 1 2 3 4 40
program sharing
  implicit none
  type :: pair
    integer :: total = 0, count = 0
  end type
  !$omp declare reduction(both : pair : omp_out = pair(omp_out%total + omp_in%total, omp_out%count + omp_in%count))
  integer :: i, j, s, most, least, bins(0:3), t, step, n, ticket, tickets, parts(4), work(3)
  integer, allocatable :: scratch(:)
  logical :: every
  real :: half
  complex(8) :: z
  type(pair) :: p

  s = 0; most = 0; least = 9; every = .true.; bins = 0; z = 0
  !$omp target teams distribute parallel do reduction(+: s, bins, z) reduction(max: most) &
  !$omp& reduction(min: least) reduction(.and.: every)
  do i = 1, 100
    s = s + i; most = max(most, i); least = min(least, i); every = every .and. i > 0
    bins(mod(i, 4)) = bins(mod(i, 4)) + 1
    z = z + 1
  end do
  print '(a,3(1x,i0),1x,l1,4(1x,i0),1x,f0.1)', 'reductions', s, most, least, every, bins, real(z)

  !$omp target parallel do reduction(both: p)
  do i = 1, 100
    p = pair(p%total + i, p%count + 1)
  end do
  print '(a,*(1x,i0))', 'declared', p

  allocate(scratch(2:3))
  step = 0; work = 1
  !$omp parallel do lastprivate(i, t) linear(step: 3) private(scratch) firstprivate(work)
  do i = 1, 100
    scratch = i
    t = work(2) * (scratch(2) + scratch(3))
    step = step + 3
  end do
  print '(a,*(1x,i0))', 'last', i, t, step

  s = 0; n = 0
  !$omp target teams loop collapse(2) reduction(+: s)
  do j = 10, 1, -1
    do i = 1, j
      s = s + 1
    end do
  end do
  !$omp parallel do simd collapse(2) reduction(+: n)
  do j = 1, 5
    inner: do i = 1, 10
      if (mod(i, 2) == 0) cycle inner
      n = n + 1
    end do inner
  end do
  print '(a,*(1x,i0))', 'triangle', s, n

  n = 0; most = 0; s = 0; half = 0; tickets = 0
  !$omp target teams distribute parallel do map(n, most, s, half) private(ticket) reduction(+: tickets)
  do i = 1, 100
    !$omp atomic capture
    ticket = n
    n = n + 1
    !$omp end atomic
    tickets = tickets + ticket
    !$omp atomic
    most = max(most, i)
    !$omp atomic
    s = s + (i + 0.5)
    !$omp atomic update
    half = 0.5 + half
  end do
  print '(a,3(1x,i0),1x,f0.1,1x,i0)', 'atomics', n, most, s, half, tickets

  n = 0
  !$omp parallel num_threads(4) default(none) shared(parts, n)
  !$omp sections
  parts(1) = 1
  !$omp section
  parts(2) = 2
  !$omp end sections nowait
  !$omp single
  block
    parts(3) = 3
  end block
  !$omp workshare
  parts(4:) = parts(3:3) + 1
  !$omp end workshare
  do j = 1, 10
    !$omp critical (count)
    n = n + 1
    !$omp end critical (count)
  end do
  !$omp end parallel
  print '(a,*(1x,i0))', 'team', parts, n
end program
