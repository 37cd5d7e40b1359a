! flags: -fdo-concurrent-to-openmp=device
! expect: 114 30
program concurrent
  implicit none
  integer :: a(4, 3), i, j, t, base, s
  a = 0; base = 10; s = 0
  do concurrent (i = 1:4, j = 1:3, i /= j) local(t) local_init(base)
    t = i
    base = base + t
    a(i, j) = base
  end do
  do concurrent (integer :: k = 2:10:2) reduce(+: s)
    s = s + k
  end do
  print '(i0,1x,i0)', sum(a), s
end program
