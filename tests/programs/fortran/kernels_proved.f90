! Loops that `kernels` runs in parallel, with many forms of subscripts, calls, temporaries and reductions.
! flags: -Rpass=offload
! says: `top` is recognised as a `max` reduction
! says: `bits` is recognised as a `^` reduction
! expect: 876750 41542000 249002 2064 250500 165687259
module helpers
  implicit none
  integer :: weight = 3
  !$acc declare copyin(weight)
  type :: dual
    integer :: value, slope
  end type
  interface operator (*)
    module procedure times
  end interface
  interface doubled
    module procedure doubled_integer, doubled_real
  end interface
contains
  pure integer function weighed(x)
    !$acc routine seq
    integer, intent(in) :: x
    weighed = weight * x
  end function
  integer function doubled_integer(x)
    !$acc routine seq
    integer :: x
    doubled_integer = 2 * x
  end function
  elemental real function doubled_real(x)
    !$acc routine seq
    real, intent(in) :: x
    doubled_real = 2 * x
  end function
  pure subroutine halves(x, low, high)
    !$acc routine seq
    integer, intent(in) :: x
    integer, intent(out) :: low, high
    low = x / 2
    high = x - low
  end subroutine
  pure type(dual) function times(p, q)
    !$acc routine seq
    type(dual), intent(in) :: p, q
    times = dual(p%value * q%value, p%value * q%slope + p%slope * q%value)
  end function
end module

program main
  use helpers
  implicit none
  integer, parameter :: n = 500
  integer :: a(2 * n + 1), b(n), m(4, n), i, j, top, bits, low, high, t, square
  type(dual) :: d(n)
  square(j) = j * j
  a = 0; top = 0; bits = 0
  !$acc kernels
  do i = 1, n
    a(1 + i) = weighed(i)
  end do
  do i = 1, n
    a(2 * i) = a(2 * i) + doubled(i) + nint(doubled(real(i)))
  end do
  do i = 0, n - 1
    call halves(a(i + 1), low, high)
    b(n - i) = high - low + square(i)
  end do
  do i = 1, n
    if (b(i) > top) top = b(i)
    bits = ieor(bits, a(i))
  end do
  do i = 1, n
    d(i) = dual(i, 1) * dual(i, 1)
    m(:, i) = [(i + j, j = 1, 4)]
    select case (mod(i, 3))
    case (0)
      t = 1
    case default
      t = 2
    end select
    block
      integer :: u
      u = 0
      do while (u < t)
        u = u + 1
        if (u == 2) exit
      end do
      where (m(:, i) > 9) m(:, i) = m(:, i) + u
    end block
  end do
  forall (j = 1:4, i = 1:n, i /= j) m(j, i) = m(j, i) + b(i)
  !$acc end kernels
  print '(*(i0,:,1x))', sum(a), sum(b), top, bits, sum(d%slope), sum(m)
end program
