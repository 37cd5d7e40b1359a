! flags: -Mpcast
! says: `compare` has no effect
! expect: 6
integer :: a(3)
!$acc data copyout(a)
!$acc kernels
a = 2
!$acc end kernels
!$acc compare(a(1:2), all)
!$acc end data
print '(i0)', sum(a)
end
