! Every kind of variable reaches a kernel with its own bounds, and comes back.
! expect: explicit 0 55
! expect: assumed 5 30 30
! expect: gaps 1 0 2 0 3 0
! expect: dynamic -2 3 T F 33 12
! expect: overlap 1 1 2 3
! expect: optional 7 -1
! expect: text abXd 4 -3.0 4.0
! expect: nested 6 60 9
! expect: common 3 8
module shapes
  implicit none
  type :: row
    integer :: n = 3
    integer, allocatable :: v(:)
  end type
  type :: table
    type(row) :: rows(2)
    integer, pointer :: p(:) => null()
  end type
contains
  subroutine assumed(a, b, n)
    integer :: a(5:), b(*), n, i, low
    !$omp target teams distribute parallel do map(b(1:n)) lastprivate(low)
    do i = 1, n
      a(4 + i) = i
      b(i) = 10 * i
      low = lbound(a, 1)
    end do
    if (n == 4) print '(a,*(1x,i0))', 'assumed', low, 10 * a(7), b(3)
  end subroutine

  integer function either(x)
    integer, optional :: x
    !$omp target map(from: either)
    either = -1
    if (present(x)) either = x
    !$omp end target
  end function
end module

program kinds
  use shapes, only: table, assumed, either
  implicit none
  integer :: e(0:10), g(6), h(4), i, size, lo, hi, k, m(2)
  integer, allocatable :: a(:), none(:)
  integer, target :: t(4)
  integer, pointer :: p(:), q(:)
  logical :: has, lacks
  character(4) :: text
  complex :: z
  type(table) :: grid
  common /work/ k, m

  size = 10
  !$omp target parallel do
  do i = 0, size
    e(i) = i
  end do
  print '(a,*(1x,i0))', 'explicit', e(0), sum(e)

  call assumed(g, h, 4)
  g = 0
  call assumed(g(1:5:2), h, 3)
  print '(a,*(1x,i0))', 'gaps', g

  allocate(a(-2:3), source=5)
  t = [1, 2, 3, 4]
  p(0:) => t
  q => null()
  !$omp target map(from: lo, hi, has, lacks)
  lo = lbound(a, 1); hi = ubound(a, 1); has = allocated(a); lacks = allocated(none)
  a(3) = 8
  p(1) = 4
  q => null()
  !$omp end target
  print '(a,2(1x,i0),2(1x,l1),2(1x,i0))', 'dynamic', lo, hi, has, lacks, sum(a), sum(t)

  t = [1, 2, 3, 4]
  p => t(1:3); q => t(2:4)
  !$omp target map(t)
  q = p
  !$omp end target
  print '(a,*(1x,i0))', 'overlap', t
  print '(a,*(1x,i0))', 'optional', either(7), either()

  text = 'abcd'; z = (1, 2)
  !$omp target map(z, lo)
  text(3:3) = 'X'; lo = len(text); z = z * z
  !$omp end target
  print '(a,1x,a,1x,i0,2(1x,f0.1))', 'text', text, lo, z

  grid%rows(2)%v = [1, 2, 3]
  grid%p => t
  !$omp target map(grid, grid%p) map(from: lo)
  lo = sum(grid%rows(2)%v)
  grid%rows(2)%v(3) = 60
  grid%p(4) = 3 * grid%rows(1)%n
  !$omp end target
  print '(a,*(1x,i0))', 'nested', lo, grid%rows(2)%v(3), grid%p(4)

  k = 1; m = 4
  !$omp target map(/work/)
  k = 3; m(2) = m(1) + m(2)
  !$omp end target
  print '(a,*(1x,i0))', 'common', k, m(2)
end program
