! says: this loop may end early, so it runs in order
! expect: 4 3 5 7 9
! expect: 1 2 3 4
! expect: 3 3 3 3 3 3 0 0
integer :: y(8) = [0, 0, 0, 1, 1, 1, 1, 1], first, a(8), rows(4)
first = huge(first)
a = 0
!$acc parallel
!$acc loop gang, vector reduction(min:first)
do j = 1, 8
  if (y(j) > 0) then
    first = j
    exit
  end if
end do
!$acc end parallel

!$acc parallel loop num_gangs(3)
do i = 1, 4
  total = 0
  !$acc loop vector reduction(+:total)
  do j = 1, 100
    if (j > 2 * i + 1) exit
    total = total + 1
  end do
  rows(i) = nint(total)
end do
print '(*(i0, :, 1x))', first, rows

rows = 0
!$acc parallel loop gang
do i = 1, 4
  !$acc loop
  do j = 1, 100
    if (j > i) exit
    rows(i) = rows(i) + 1
  end do
end do
print '(*(i0, :, 1x))', rows

!$acc parallel loop gang vector
do i = 1, 8
  if (i > 6) exit
  a(i) = a(i) + 1
end do
!$acc kernels loop independent
do i = 1, 8
  if (i > 6) exit
  a(i) = a(i) + 2
end do
print '(*(i0, :, 1x))', a
end
