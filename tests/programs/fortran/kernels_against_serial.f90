! Loops that `kernels` and `do concurrent` may or may not run in parallel. Each line is what the serial program prints.
! flags: -fdo-concurrent-to-openmp=device
! env: OMP_NUM_THREADS=4
! expect: start 0
! expect: aliases 753400
! expect: scalars 846212
! expect: concurrent 769156
! expect: tiles 996631
module state
  implicit none
  integer, parameter :: n = 3000
  integer(8), target :: a(2 * n + 8), b(2 * n + 8)
  integer(8) :: kept, scratch(2)
  integer :: m
  type grid
    integer(8), allocatable :: u(:), v(:)
    integer :: size
  end type
contains
  subroutine report(name, more)
    character(*) :: name
    integer(8) :: more, hash
    integer :: i
    hash = more
    do i = 1, size(a)
      hash = modulo(hash * 31 + a(i) + 7 * b(i), 1000003_8)
      a(i) = mod(i, 13)
      b(i) = mod(i, 7)
    end do
    print '(a, 1x, i0)', name, hash
  end subroutine

  pure integer(8) function next(x)
    !$acc routine seq
    integer(8), intent(in) :: x(2)
    next = x(2)
  end function

  elemental integer(8) function twice(x)
    !$acc routine seq
    integer(8), intent(in) :: x
    twice = 2 * x
  end function

  subroutine targets(x, y, step)
    integer(8), target :: x(:), y(:)
    integer :: i, step
    !$acc kernels
    do i = 1, n, step
      x(i) = y(i) + twice(x(i))
    end do
    !$acc end kernels
  end subroutine

  subroutine aliases
    integer(8), pointer :: p(:), q(:)
    integer(8) :: c(n + 1), d(n)
    equivalence (c(2), d(1))
    integer :: i
    c = 1
    p => a(2:)
    q => a
    !$acc data copy(a, b, c)
    call targets(a(2:), a, 1)
    call targets(b, a, 2)
    !$acc kernels
    do i = 1, 40
      p(i) = mod(q(i), 1000_8) + 1
    end do
    do i = 1, n
      d(i) = c(i) + 1
    end do
    do i = n, 1, -1
      b(i) = next(b(i)) + 1
    end do
    !$acc end kernels
    associate (left => b(1:n), right => b(2:n + 1))
      !$acc kernels
      do i = 1, n
        right(i) = left(i) + 2
      end do
      !$acc end kernels
    end associate
    !$acc end data
    call report('aliases', c(n + 1))
  end subroutine

  subroutine scalars(t)
    integer(8) :: t, found, least, total, mask
    logical :: odd
    complex(8) :: z
    integer :: i, j
    found = -1; least = 99; total = 5; mask = 0; odd = .false.; z = 0
    !$acc kernels
    do i = 1, n
      t = twice(a(i)) + i
      b(n + 1 - i) = t
      kept = t + 1
    end do
    do i = 1, n
      if (a(i) /= 12) cycle
      found = i
    end do
    do m = 1, n
      if (b(m) + 3 < least) least = b(m) + 3
      total = total - a(m) + b(2 * m)
      mask = ieor(mask, b(m))
      odd = odd .neqv. a(m) > 5
      z = z + cmplx(a(m), 1, 8)
    end do
    do i = 1, n / 10
      do j = 1, mod(i, 10)
        a(10 * i + j) = j
      end do
    end do
    do i = 1, n
      if (b(i) < 500) exit
      a(i) = a(i) + 1
    end do
    !$acc end kernels
    call report('scalars', t + 3 * found + 5 * least + 7 * total + mask + kept + merge(1, 0, odd) + int(z%re + z%im, 8) + i)
  end subroutine

  subroutine concurrent
    type(grid) :: g
    integer(8) :: w(3), t, once
    integer :: i, k
    allocate (g%u(n), g%v(n))
    g%size = n
    g%u = a(:n)
    do concurrent (i = 1:g%size)
      do k = 1, 3
        w(k) = g%u(i) * k + i
      end do
      if (w(1) > 7) t = w(2)
      g%v(i) = w(1 + mod(i, 3))
      if (w(1) > 7) g%v(i) = g%v(i) + t
      if (i == 77) then
        once = w(3)
        b(1) = once
      end if
    end do
    do concurrent (i = 1:n)
      scratch(1) = g%v(i)
      scratch(2) = i
      a(i) = scratch(1 + mod(i, 2))
    end do
    call report('concurrent', once)
  end subroutine

  subroutine tiles(rows, columns, c)
    integer :: rows, columns, i, j
    integer(8) :: c(rows, columns), t, total
    total = 0
    !$acc parallel loop tile(4, columns / 5) copy(t) reduction(+:total)
    do j = columns, 1, -1
      do i = 1, rows, 2
        t = i * j + 1
        c(i, j) = c(i, j) + t
        total = total + t
      end do
    end do
    kept = t + total
  end subroutine
end module

program main
  use state
  integer(8) :: t
  call report('start', 0_8)
  call aliases
  call scalars(t)
  call concurrent
  call tiles(37, 61, a)
  call report('tiles', kept)
end program
