! Variants are chosen for each copy of the code, and mappers and `tile` do what they say.
! not-on host: the host's copy is no device's
! expect: variants 1 2 3 1
! expect: metadirective 55 1
! expect: mapper 6 1
! expect: tile 1 2 4 5 3 6
module picks
  implicit none
  logical :: wanted = .false.
  type :: buffer
    integer :: n, spare = 1
    integer, pointer :: data(:)
  end type
  !$omp declare mapper(buffer :: b) map(to: b) map(b%data(1:b%n))
contains
  integer function on_target()
    on_target = 2
  end function
  integer function on_request()
    on_request = 3
  end function
  integer function pick()
    !$omp declare variant(on_target) match(construct={target})
    pick = 1
  end function
  integer function ask()
    !$omp declare variant(on_request) match(user={condition(wanted)})
    ask = 1
  end function
  integer function routine()
    !$omp declare target
    routine = pick()
  end function
end module

program variants
  use picks, only: routine, ask, wanted, buffer
  implicit none
  integer :: got, before, after, i, j, s, flag, order(6)
  type(buffer) :: b
  !$omp target map(from: got)
  got = routine()
  !$omp end target
  before = ask()
  wanted = .true.
  after = ask()
  print '(a,*(1x,i0))', 'variants', routine(), got, after, before

  s = 0; flag = 0
  !$omp target map(s, flag)
  !$omp metadirective when(device={kind(nohost)}: parallel do reduction(+: s)) otherwise(simd reduction(+: s))
  do i = 1, 10
    s = s + i
  end do
  !$omp begin metadirective when(device={kind(host)}: parallel num_threads(4))
  !$omp atomic
  flag = flag + 1
  !$omp end metadirective
  !$omp end target
  print '(a,*(1x,i0))', 'metadirective', s, flag

  b%n = 3
  allocate(b%data(3), source=1)
  !$omp target
  b%data = 2 * b%data
  b%spare = 7
  !$omp end target
  print '(a,*(1x,i0))', 'mapper', sum(b%data), b%spare

  s = 0
  !$omp tile sizes(2, 2)
  do j = 0, 1
    do i = 1, 3
      s = s + 1
      order(s) = 3 * j + i
    end do
  end do
  print '(a,*(1x,i0))', 'tile', order
end program
