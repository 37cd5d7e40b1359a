! Compute constructs, loop levels, what `kernels` may run in parallel, routines and declared data.
! expect: levels 5500 550
! expect: kernels 10100 200 5050 100
! expect: routine 30
! expect: declared 12
! expect: attached 15 -1
module tools
  implicit none
  type :: field
    real, allocatable :: u(:)
  end type
contains
  subroutine double(x, n)
    !$acc routine vector
    integer :: n, x(n), i
    !$acc loop vector
    do i = 1, n
      x(i) = 2 * x(i)
    end do
  end subroutine

  subroutine add(x)
    integer :: x(3), i
    !$acc declare copy(x)
    !$acc serial loop present(x)
    do i = 1, 3
      x(i) = x(i) + i + 1
    end do
    if (size(x) == 3) return
    x = 0
  end subroutine
end module

program acc
  use tools
  implicit none
  integer :: a(100), b(100), rows(10), m(5, 3), i, j, s, t, total, low
  type(field) :: f

  total = 0
  !$acc parallel loop gang reduction(+: total) copyout(rows)
  do j = 1, 10
    s = 0
    !$acc loop vector reduction(+: s)
    do i = 1, 10
      t = i * j
      s = s + t
    end do
    rows(j) = s
    total = total + 550
  end do
  print '(a,*(1x,i0))', 'levels', total, rows(10)

  s = 0
  !$acc kernels async(1)
  do i = 1, 100
    t = 2 * i
    a(i) = t
    s = s + t
  end do
  b(1) = 1
  do i = 2, 100
    b(i) = b(i - 1) + i
  end do
  a = 3
  a(100:1:-1) = a(100:1:-1) - min(b, 2) - merge(1, 0, b == 1)
  !$acc end kernels
  !$acc wait(1)
  print '(a,*(1x,i0))', 'kernels', s, t, b(100), sum(a)

  m = 1
  !$acc parallel loop num_gangs(2)
  do j = 1, 3
    call double(m(:, j), 5)
  end do
  print '(a,*(1x,i0))', 'routine', sum(m)

  call add(a(1:3))
  print '(a,*(1x,i0))', 'declared', sum(a(1:3))

  allocate(f%u(-1:3), source=1.0)
  !$acc enter data copyin(f)
  !$acc enter data copyin(f%u)
  !$acc parallel loop default(present) copyout(low)
  do i = -1, 3
    f%u(i) = 3 * f%u(i)
    if (i == 0) low = lbound(f%u, 1)
  end do
  !$acc exit data copyout(f%u)
  !$acc exit data delete(f)
  print '(a,*(1x,i0))', 'attached', int(sum(f%u)), low
end program
