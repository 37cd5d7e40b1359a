! What programs in use rely on: a data region with no clause, and the outer loop's variable in an inner `private`.
! expect: 270
integer :: a(4, 3), j, k
!$acc data
!$acc kernels
!$acc loop independent
do k = 1, 3
  !$acc loop independent private(j, k)
  do j = 1, 4
    a(j, k) = 10 * k + j
  end do
end do
!$acc end kernels
!$acc end data
print '(i0)', sum(a)
end
