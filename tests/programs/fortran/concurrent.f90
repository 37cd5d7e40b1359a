! `do concurrent`, offloaded and under both standards' directives.
! flags: -fdo-concurrent-to-openmp=device
! expect: locality 114 30 10 -7, default 21
! expect: endings 15 15 9
! expect: nested 330
! expect: components 110 55 18
! expect: openacc 78 78 12 78
! expect: openmp 78 12 78 78
module loops
  implicit none
  type :: counted
    integer :: calls = 2
  end type
  type :: box
    integer, allocatable :: v(:)
  end type
  type :: state
    type(box) :: inner
    type(box), allocatable :: rows(:)
    integer, pointer :: p(:) => null()
  end type
contains
  ! It stays sequential, since kernels call it.
  pure integer function triangle(n)
    integer, intent(in) :: n
    integer :: k
    triangle = 0
    do concurrent (k = 1:n) reduce(+: triangle)
      triangle = triangle + k
    end do
  end function

  subroutine nested(n, total)
    integer :: n, total, i, j, s, w(n), rows(n)
    do concurrent (j = 1:n) local(s, w) shared(rows, n) default(none)
      s = 0
      do concurrent (i = 1:n)
        w(i) = i * j
      end do
      do concurrent (i = 1:n) reduce(+: s)
        s = s + w(i)
      end do
      rows(j) = s + 7 * j
    end do
    total = sum(rows)
  end subroutine
end module

program concurrent
  use loops
  implicit none
  integer :: a(4, 3), b(5), c(5), d(5), i, j, t, base, s, high, r(4), pair(0:1)
  integer, target :: pointed(10)
  type(counted) :: own
  type(state) :: x

  a = 0; base = 10; s = 0; i = -7; own%calls = 100
  do concurrent (i = 1:4, j = 1:3, i /= j) local(t, pair) local_init(base)
    t = i
    pair(mod(j, 2)) = t
    base = base + pair(mod(j, 2))
    a(i, j) = base
  end do
  do concurrent (integer(8) :: k = 10:2:-2) reduce(+: s)
    s = s + int(k)
  end do
  do concurrent (j = 1:3) local(own)
    own%calls = own%calls + j + 3
    b(j) = own%calls
  end do
  print '(a,4(1x,i0),a,i0)', 'locality', sum(a), s, base, i, ', default ', sum(b(:3))

  d = 0
  do 10 concurrent (i = 1:5)
10 b(i) = i
  do 20, concurrent (i = 1:5)
    c(i) = merge(i, 0, triangle(i) == i * (i + 1) / 2)
20 continue
  odd: do concurrent (i = 1:5)
    if (mod(i, 2) == 0) cycle odd
    d(i) = i
  end do odd
  print '(a,*(1x,i0))', 'endings', sum(b), sum(c), sum(d)

  call nested(5, s)
  print '(a,*(1x,i0))', 'nested', s

  allocate(x%inner%v(10), x%rows(3))
  x%p => pointed
  pointed = [(i, i = 1, 10)]
  x%rows = box([1, 2, 3])
  do concurrent (i = 1:10)
    x%inner%v(i) = 2 * x%p(i)
  end do
  do concurrent (j = 1:3)
    do concurrent (i = 1:3)
      x%rows(j)%v(i) = j
    end do
  end do
  print '(a,*(1x,i0))', 'components', sum(x%inner%v), sum(pointed), sum([(x%rows(j)%v, j = 1, 3)])

  s = 0; high = 0
  !$acc parallel loop gang vector copyout(a) reduction(max: high)
  do concurrent (j = 1:3, i = 1:4) reduce(+: s)
    a(i, j) = i + 4 * (j - 1)
    s = s + a(i, j)
    high = max(high, a(i, j))
  end do
  r(1:3) = [sum(a), s, high]
  !$acc parallel copyout(a)
  do concurrent (integer :: m = 1:4, n = 1:3)
    a(m, n) = m + 4 * (n - 1)
  end do
  !$acc end parallel
  print '(a,*(1x,i0))', 'openacc', r(1:3), sum(a)

  s = 0; high = 0
  !$omp target teams distribute parallel do collapse(2) map(from: a) reduction(max: high)
  do j = 1, 3
    do concurrent (i = 1:4) local(t) reduce(+: s)
      t = i + 4 * (j - 1)
      a(i, j) = t
      s = s + t
      high = max(high, t)
    end do
  end do
  r(1:2) = [s, high]
  !$omp target data map(from: a)
  do concurrent (i = 1:4, j = 1:3)
    a(i, j) = i + 4 * (j - 1)
  end do
  !$omp end target data
  s = 0
  !$omp parallel do
  do concurrent (i = 1:4, j = 1:3) reduce(+: s)
    s = s + a(i, j)
  end do
  print '(a,*(1x,i0))', 'openmp', r(1:2), sum(a), s
end program
