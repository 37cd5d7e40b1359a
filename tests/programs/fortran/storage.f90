! A `save` with no list makes variables shared in a task, and a flag makes the others start as zero. OpenACC reduces a
! structure, and a `do concurrent` that stays serial may hold one that reduces.
! flags: -finit-local-zero
! expect: saved 1 2
! expect: zero 0 0 0
! expect: structure 55 10 20 10 -1
! expect: nested 6 6
module storage
  type :: pair
    integer :: n(2) = 0
  end type
  type :: moments
    real(8) :: total = 0
    type(pair) :: inner
  end type
contains
  integer function calls()
    integer :: count
    save
    !$omp task
    count = count + 1
    !$omp end task
    !$omp taskwait
    calls = count
  end function
  integer function leftovers(n)
    integer, value :: n
    integer :: automatic(n)
    logical :: seen
    real_work: if (seen) then
      leftovers = 100
    end if real_work
    !$omp target map(leftovers)
    block
      complex :: z(3)
      leftovers = leftovers + sum(automatic) + k + int(sum(z))
      z = 5
    end block
    !$omp end target
    automatic = 7; k = 7; seen = .true.
  end function
end module

program main
  use storage
  type(moments) :: sums
  type(pair) :: most
  integer :: got(3), s
  got(1) = calls(); got(2) = calls()
  print '(a,*(1x,i0))', 'saved', got(:2)
  got = [(leftovers(40), i = 1, 3)]
  print '(a,*(1x,i0))', 'zero', got

  most%n = -99
  !$acc parallel loop reduction(+: sums) reduction(max: most)
  do i = 1, 10
    sums%total = sums%total + i
    sums%inner%n = sums%inner%n + [1, 2]
    most%n = max(most%n, [i, -i])
  end do
  print '(a,*(1x,i0))', 'structure', int(sums%total), sums%inner, most

  do concurrent (j = 1:2) local(s)
    s = 0
    do concurrent (i = 1:3) reduce(+: s)
      s = s + i
    end do
    got(j) = s
  end do
  print '(a,*(1x,i0))', 'nested', got(:2)
end program
