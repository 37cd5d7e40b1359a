! `maxval` and `minval` in parallel give what they give in order, for NaNs, infinities, empty arrays and masks.
! expect: differences 0 0 0 0 0 0
program main
  use, intrinsic :: ieee_arithmetic
  implicit none
  real :: f(100), nan, inf
  integer :: differences(6)
  nan = ieee_value(1., ieee_quiet_nan); inf = ieee_value(1., ieee_positive_inf)
  f = nan;  differences(1) = compared(f)
  f = -inf; differences(2) = compared(f)
  f = inf;  differences(3) = compared(f)
  f = nan; f(40) = 2; f(70) = -3
  differences(4) = compared(f)
  f(40) = -huge(f); f(70) = -inf
  differences(5) = compared(f)
  differences(6) = compared(f(:0))
  print '(a,*(1x,i0))', 'differences', differences
contains
  integer function compared(f)
    real :: f(:), plain(6), kernel(6), shared(6), columns(size(f), 1), top
    columns(:, 1) = f
    plain = [maxval(f), minval(f), maxval(abs(f), f > 5), minval(f, mask=f /= 2), maxval(columns, 1), maxval(f, dim=1)]
    !$acc kernels
    top = maxval(f)
    kernel(1) = top; kernel(2) = minval(f); kernel(3) = maxval(abs(f), f > 5); kernel(4) = minval(f, mask=f /= 2)
    kernel(5:5) = maxval(columns, 1); kernel(6) = maxval(f, dim=1)
    !$acc end kernels
    !$omp parallel workshare num_threads(3)
    top = maxval(f)
    shared(1) = top; shared(2) = minval(f); shared(3) = maxval(abs(f), f > 5); shared(4) = minval(f, mask=f /= 2)
    shared(5:5) = maxval(columns, 1); shared(6) = maxval(f, dim=1)
    !$omp end parallel workshare
    compared = count(differs(plain, kernel)) + count(differs(plain, shared))
  end function
  elemental logical function differs(x, y)
    real, intent(in) :: x, y
    differs = x /= y .and. (x == x .or. y == y)
  end function
end program
