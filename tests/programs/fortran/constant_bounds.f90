! A kernel keeps the bounds that a declaration makes constant, also where other bounds leave the array empty.
! expect: 0 2 -1 2 12 0 3 1 3 -2 4
! expect: 0 2 1 0 0 1 0 1 3 -2 4
! expect: 1 0 2 10
module shapes
contains
  subroutine show(x, y, z, n, absent)
    integer :: n, x(0:2, -1:n), y(n - 2 - 2 * min(n, 0):n + 1), z(3, -2:*), seen(11)
    integer, optional :: absent(0:n)
    !$omp target map(from: seen) map(z(:, -2:-1))
    seen = [lbound(x, 1), ubound(x, 1), lbound(x, 2), ubound(x, 2), size(x), lbound(y), ubound(y), &
            lbound(z, 1), ubound(z, 1), lbound(z, 2), z(1, -1)]
    if (present(absent)) seen = absent(0)
    !$omp end target
    print '(*(i0, :, 1x))', seen
  end subroutine

  subroutine shifted(a, b)
    integer :: a(0:, 2:), b(0:), seen(4)
    !$acc serial copyout(seen)
    seen = [lbound(b), size(b), lbound(a, 2), a(0, 3)]
    !$acc end serial
    print '(*(i0, :, 1x))', seen
  end subroutine
end module

use shapes
integer :: i, x(12), y(4), z(6) = [(i, i = 1, 6)], a(4, 4) = reshape([(i, i = 1, 16)], [4, 4])
x = 0; y = 0
call show(x, y, z, 2)
call show(x, y, z, -2)
call shifted(a(2::2, ::2), y(2:1))
end
