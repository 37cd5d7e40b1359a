! The index of `do concurrent` is its own, whatever a loop around it counts with.
! flags: -fdo-concurrent-to-openmp=device
! expect: 1 18
! expect: 2 36
implicit none
integer :: a(3, 2), weights(2)
data (weights(k), k = 1, 2) /1, 2/
integer :: j, k
integer(8) :: i
a = 0
do i = 1, 2
  do concurrent (j = 1:2, i = 1:3)
    a(i, j) = a(i, j) + int(i) * weights(j) * (kind(i) / 8)
  end do
  print '(i0, 1x, i0)', i, sum(a)
end do
end
