! expect: 6 4
integer :: a(8), pass
a = 0
!$acc loop seq
do pass = 1, 3
  !$acc data copy(a)
  !$acc kernels
  a = a + pass
  !$acc end kernels
  !$acc end data
end do
print '(i0, 1x, i0)', a(8), pass
end
