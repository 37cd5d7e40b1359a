! flags: -Rpass=offload --offload-arch=none
module loops
  implicit none
  real :: table(100)
  !$acc declare create(table)
contains
  pure real function looked_up(i)
    !$acc routine seq
    integer, intent(in) :: i
    looked_up = table(i)
  end function

  pure real function second(pair)
    !$acc routine seq
    real, intent(in) :: pair(2)
    second = pair(2)
  end function

  subroutine proved(a, n, top, bits)
    integer :: n, i, bits
    real :: a(2 * n), top
    !$acc kernels
    do i = 1, n; a(1 + i) = looked_up(i); end do
    do i = 1, n; a(2 * i) = a(2 * i - 1); end do
    do i = 1, n; a(n - i + 1) = sqrt(a(n - i + 1)); end do
    do i = 1, n; if (a(i) > top) top = a(i); bits = ieor(bits, int(a(i))); end do
    !$acc end kernels
  end subroutine

  subroutine refused(a, n, k)
    integer :: n, i, k
    real :: a(n + 1)
    !$acc kernels
    do i = 1, n; table(i + 1) = looked_up(i); end do
    do i = 1, n; a(i) = second(a(i)); end do
    do i = 1, n; k = k - a(i); end do
    do i = 1, n; print *, a(i); end do
    a(:2) = [a(2), a(1)]
    !$acc end kernels
  end subroutine
end module
