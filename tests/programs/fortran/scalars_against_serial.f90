! Scalars and scratch arrays that parallel loops change with no clause. Each line is what the serial program prints.
! flags: -fdo-concurrent-to-openmp=device
! env: OMP_NUM_THREADS=4
! expect: 2016978
! expect: 4033956
! expect: 4033957 4033958 4033959 4033960 4033961
! expect: 3025467
! expect: 2018979 2018980 2018981 2018982 2018983
! expect: 10045000 6 2005
! expect: 3 4 9 8 15 12 21 16 27 20
! expect: 237976 F 10050180
! expect: 249976
! expect: 2000 10050270 4
! expect: 2001000 7 1
module m
  implicit none
  integer, parameter :: n = 2000
  integer :: gi, gt
  type box
    integer :: lo, hi
    real(8), allocatable :: v(:)
  end type
contains
  pure subroutine put(a, i)
    !$acc routine seq
    integer, intent(inout) :: a(n)
    integer, intent(in) :: i
    a(i) = a(i) + i
  end subroutine
  subroutine old(x, t)
    !$acc routine seq
    integer :: x, t
    t = x * 2
  end subroutine
  subroutine rows(c, s, t)
    !$acc routine vector
    integer :: c(n), s, t, i
    s = 0
    !$acc loop vector reduction(+:s)
    do i = 1, n
      t = c(i) * 2
      s = s + t
    end do
  end subroutine
end module
program p
  use m
  implicit none
  integer :: a(n), b(n), c(n, 5), i, j, k, t, s, u, w(4), r(5)
  integer, allocatable :: tmp(:)
  type(box) :: x(10), y
  logical :: ok
  character(3) :: word
  a = [(mod(i, 17), i = 1, n)]
  do concurrent (i = 1:n)
    call put(a, i)
  end do
  print '(*(g0, :, 1x))', sum(a)
  !$acc parallel loop
  do i = 1, n
    call old(a(i), t)
    b(i) = t
  end do
  print '(*(g0, :, 1x))', sum(b)
  c = spread(a, 2, 5)
  !$acc parallel loop gang private(s, u)
  do j = 1, 5
    call rows(c(:, j), s, u)
    r(j) = s + j
  end do
  print '(*(g0, :, 1x))', r
  !$acc parallel private(w)
  !$acc loop gang
  do i = 1, n
    w = a(i)
    w(1 + mod(i, 4)) = 0
    b(i) = w(1) + w(2)
  end do
  !$acc end parallel
  print '(*(g0, :, 1x))', sum(b)
  !$acc parallel loop gang
  do j = 1, 5
    s = 0
    t = j
    !$acc loop vector
    do i = 1, n
      s = s + c(i, j)
      t = i + j
      c(i, j) = t
    end do
    r(j) = s + t
  end do
  print '(*(g0, :, 1x))', r
  !$acc kernels
  do gi = 1, 5
    do i = 1, n
      gt = c(i, gi)
      c(i, gi) = gt + 1
    end do
  end do
  !$acc end kernels
  print '(*(g0, :, 1x))', sum(c), gi, gt
  do k = 1, 10
    allocate (x(k)%v(k))
    x(k)%v = k
  end do
  allocate (tmp(3))
  do concurrent (k = 1:10)
    y%lo = k
    y%hi = 2 * k
    tmp(1) = y%lo
    tmp(2) = y%hi
    x(k)%v(1) = x(k)%v(k) + tmp(1 + mod(k, 2))
  end do
  print '(*(g0, :, 1x))', [(nint(x(k)%v(1)), k = 1, 10)]
  ok = .true.
  !$acc kernels
  do i = 1, n
    word = 'abc'
    if (a(i) > 100) word(2:2) = 'x'
    b(i) = ichar(word(2:2))
    ok = ok .and. b(i) > 98
  end do
  do 10 j = 1, 5
    do 10 i = 2, n
      if (c(i, j) > 50) goto 10
      c(i, j) = c(i - 1, j) + 2
10 continue
  !$acc end kernels
  print '(*(g0, :, 1x))', sum(b), ok, sum(c)
  do k = 1, 3
    !$acc kernels async(1)
    do i = 1, n
      b(i) = b(i) + k
    end do
    !$acc end kernels
    !$acc wait
  end do
  print '(*(g0, :, 1x))', sum(b)
  !$acc kernels
  do k = 1, 3
    !$acc loop independent collapse(2)
    do j = 1, 5
      do i = 1, j
        c(i, j) = c(i, j) + k
      end do
    end do
    select case (k)
    case (2)
      do i = 1, n
        b(i) = 1
      end do
    end select
  end do
  !$acc end kernels
  print '(*(g0, :, 1x))', sum(b), sum(c), k
  t = 7
  u = 0
  !$acc kernels
  do i = 1, n
    b(i) = i
    do j = 1, u
      t = i + j
    end do
  end do
  !$acc end kernels
  print '(*(g0, :, 1x))', sum(b), t, j
end program
