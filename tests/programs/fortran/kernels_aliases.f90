! Each loop or array statement in `kernels` reaches one array by two ways, and must keep Fortran's order. Each loop adds
! one to the element before, so a chain that is unbroken ends with its length.
! expect: pointers 3000
! expect: components 3000
! expect: dummies 2999 1499
! expect: associate 6000
! expect: equivalence 3000
! expect: common 2999 1499
! expect: pointee 3000
! expect: parts 3000 2999 2999 1499
! expect: calls 3000 6000
! expect: private offset 3000
! expect: truncated 0
! env: OMP_NUM_THREADS=4
module ways
  implicit none
  integer, parameter :: n = 3000
  type :: view
    integer, pointer :: at(:)
  end type
  type :: base
    integer :: v(0:n)
  end type
  type, extends(base) :: child
  end type
  integer :: flat(0:n), kept(0:n)
  common /block/ flat
  !$acc declare create(kept)
contains
  subroutine dummies(to, from)
    integer, target :: to(:), from(:)
    integer :: i
    !$acc kernels
    do i = 1, n
      to(i) = from(i) + 1
    end do
    !$acc end kernels
  end subroutine

  subroutine shift(to, from)
    integer, target :: to(:), from(:)
    !$acc kernels
    to = from
    !$acc end kernels
  end subroutine

  subroutine layouts
    integer :: first, rest(n), i
    common /block/ first, rest
    flat = 0
    !$acc data copy(/block/)
    !$acc kernels
    do i = 1, n
      rest(i) = flat(i - 1) + 1
    end do
    rest = flat(:n - 1)
    !$acc end kernels
    !$acc end data
    print '(a,2(1x,i0))', 'common', rest(n), rest(n / 2)
  end subroutine

  pure integer function earlier(i)
    !$acc routine seq
    integer, intent(in) :: i
    earlier = kept(i - 1)
  end function

  pure integer function next_to(pair)
    !$acc routine seq
    integer, intent(in) :: pair(2)
    next_to = pair(2)
  end function
end module

program main
  use ways
  implicit none
  integer, target :: a(0:n)
  integer :: whole(0:n), tail(n), i, k, offsets(n), pointee(n)
  equivalence (whole(1), tail(1))
  pointer (address, pointee)
  integer, pointer :: q(:), r(:)
  type(view) :: one, two
  type(child) :: c
  complex :: z(0:n)

  q => a(1:); r => a(:n - 1); one%at => q; two%at => r
  a = 0
  !$acc data copy(a)
  !$acc kernels
  do i = 1, n
    q(i) = r(i) + 1
  end do
  !$acc end kernels
  !$acc end data
  print '(a,1x,i0)', 'pointers', a(n)

  a = 0
  !$acc data copy(a) copyin(one, two, one%at, two%at)
  !$acc kernels
  do i = 1, n
    one%at(i) = two%at(i) + 1
  end do
  !$acc end kernels
  !$acc end data
  print '(a,1x,i0)', 'components', a(n)

  a = 0
  !$acc data copy(a)
  call dummies(a(1:), a(:n - 1))
  call shift(a(1:), a(:n - 1))
  !$acc end data
  print '(a,2(1x,i0))', 'dummies', a(n), a(n / 2)

  a = 0
  !$acc data copy(a)
  associate (later => a(1:))
    !$acc kernels
    do i = 1, n
      later(i) = a(i - 1) + 1
    end do
    associate (sooner => a(:n - 1))
      do i = 1, n
        a(i) = sooner(i) + 2
      end do
    end associate
    !$acc end kernels
  end associate
  !$acc end data
  print '(a,1x,i0)', 'associate', a(n)

  whole = 0
  !$acc data copy(whole)
  !$acc kernels
  do i = 1, n
    tail(i) = whole(i - 1) + 1
  end do
  !$acc end kernels
  !$acc end data
  print '(a,1x,i0)', 'equivalence', whole(n)
  call layouts

  a = 0
  address = loc(a(1))
  !$acc data copy(a)
  !$acc kernels
  do i = 1, n
    pointee(i) = a(i - 1) + 1
  end do
  !$acc end kernels
  !$acc end data
  print '(a,1x,i0)', 'pointee', a(n)

  z = 0; c%v = 0
  !$acc kernels
  do i = 1, n
    z(i)%re = real(z(i - 1)) + 1
  end do
  z(1:)%im = real(z(:n - 1))
  do i = 1, n
    c%base%v(i) = c%v(i - 1) + 1
  end do
  c%v(1:) = c%base%v(:n - 1)
  !$acc end kernels
  print '(a,4(1x,i0))', 'parts', nint(z(n)%re), nint(z(n)%im), c%v(n), c%v(n / 2)

  !$acc kernels
  kept = 0; a = 0
  do i = 1, n
    kept(i) = earlier(i) + 1
  end do
  do i = n - 1, 0, -1
    a(i) = next_to(a(i)) + 1
  end do
  do i = 1, n
    a(i) = hosted(i) + 1
  end do
  !$acc end kernels
  !$acc update self(kept)
  print '(a,2(1x,i0))', 'calls', kept(n), a(n)

  offsets = [(-mod(i, 4), i = 1, n)]
  a = 0
  !$acc kernels loop private(k)
  do i = 1, n
    k = offsets(i)
    a(i + k) = nint(sqrt(real(a(i + k) + 1)**2))
  end do
  print '(a,1x,i0)', 'private offset', sum(a)

  ! Each step truncates, so this is no reduction.
  k = 100
  !$acc kernels
  do i = 1, 1000
    k = k - real(i) / 2000
  end do
  !$acc end kernels
  print '(a,1x,i0)', 'truncated', k
contains
  pure integer function hosted(i)
    integer, intent(in) :: i
    hosted = a(i - 1)
  end function
end program
