! The array statements of `kernels` run in parallel, and must give what the same text gives on the host.
! flags: -Rpass=offload
! says: nest of 2 loops is spread over gangs
! says: nest of 2 loops is proved independent
! says: this array statement runs on one thread
! expect: differences: 0 0 0 0 0 0 0 0
module arrays
  implicit none
  integer, parameter :: n = 6, weights(n) = [1, 2, 3, 3, 2, 1]
  type :: point
    real :: x, v
  end type
  type :: state
    real :: m(n, n), s(8)
    real, allocatable :: a(:), b(:)
    type(point) :: p(n)
  end type
contains
  elemental real function twice(x)
    !$acc routine seq
    real, intent(in) :: x
    twice = 2 * x
  end function

  subroutine start(t)
    type(state), intent(out) :: t
    integer :: i
    allocate(t%a(0:n - 1), t%b(n))
    t%a(:) = [(i * i - 9, i = 1, n)]
    t%b(:) = [(7 - 2 * i, i = 1, n)]
    t%m = reshape([(mod(i * 7, 5), i = 1, n * n)], [n, n])
    t%p = [(point(i, -i * i), i = 1, n)]
    t%s = 0
  end subroutine

  subroutine work(t, u, q, on_device)
    type(state), target :: t
    real :: u(:, :), size, total
    real, pointer :: q(:), shifted(:)
    logical :: on_device
    integer :: order(n), step, i, j, pick
    order = [3, 1, 2, 6, 5, 4]
    shifted => t%b(2:)
    if (.not. on_device) then
#define STATEMENTS \
      t%a = t%a + twice(t%b) * weights; \
      t%a(1:) = t%a(:n - 2) - t%a(0); \
      t%b(n:1:-1) = t%b + t%a(order - 1); \
      shifted = q(:n - 1) + 1; \
      t%p%x = t%p%x + t%p%v; \
      u = transpose(t%m) + spread(t%b, 1, n); \
      u(:, 1) = u(:, n); \
      t%m = matmul(t%m, u) - cshift(u, -1, dim=2); \
      u(2, :) = sum(t%m, dim=1) + matmul(t%b, t%m); \
      where (t%a > 0) t%a = -t%a(n - 1:0:-1); \
      where (u > 3); u = u - 1; t%m = 0; elsewhere (t%m < 0); t%m = u; elsewhere; u = 9; end where; \
      total = sum(u); \
      size = maxval(abs(t%a)) - minval(t%b, mask=t%b > 0) + count(u == 9); \
      t%s(1:4) = total + dot_product(t%a, t%b) + product(weights, weights > 1); \
      if (any(u < 0) .or. all(t%m >= 0)) t%s(5:6) = size; \
      do step = 1, 3; t%b = t%b - minval(t%b) + step; t%s(7) = t%s(7) + sum(t%b); end do; \
      do j = 2, n; do i = 1, n; u(i, j) = u(i, j) + u(i, j - 1); end do; end do; \
      do j = 1, n; do i = 1, n; \
        if (i > j) then; pick = 1; else; select case (i); case default; pick = 2; case (1); pick = 3; end select; end if; \
        t%m(i, j) = t%m(i, j) + pick; \
      end do; end do; \
      pick = 0; \
      do i = 1, n; if (i == 1) then; pick = 5; else if (i == 4) then; pick = 7; end if; t%b(i) = t%b(i) + pick; end do; \
      t%s(7:8) = t%s(7:8) + [1, 2]
      STATEMENTS
      return
    end if
    !$acc kernels copy(t, t%a, t%b)
    STATEMENTS
    !$acc end kernels
  end subroutine
end module

program kernels
  use arrays
  implicit none
  type(state), target :: t(2)
  real :: u(2 * n, n, 2)
  real, pointer :: q(:)
  integer :: k
  u = 0
  do k = 1, 2
    call start(t(k))
    q => t(k)%b
    call work(t(k), u(::2, :, k), q, k == 2)
  end do
  print '(a,*(1x,i0))', 'differences:', count(t(1)%a /= t(2)%a), count(t(1)%b /= t(2)%b), count(t(1)%m /= t(2)%m), &
    count(t(1)%s /= t(2)%s), count(t(1)%p%x /= t(2)%p%x), count(u(:, :, 1) /= u(:, :, 2)), count(t(2)%s(:4) == 0), &
    count(u(2::2, :, 2) /= 0)
end program
