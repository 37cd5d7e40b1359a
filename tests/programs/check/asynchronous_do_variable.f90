! The variable of a loop in an asynchronous `kernels` is private, so the host may use its own meanwhile.
! flags: -fsanitize=offload --offload-arch=cpu
! silent
! expect: 55 15
program counting
  implicit none
  integer, save :: i
  integer :: a(10), total
  !$acc kernels async copyout(a)
  !$acc loop
  do i = 1, 10
    a(i) = i
  end do
  !$acc end kernels
  total = 0
  do i = 1, 5
    total = total + i
  end do
  !$acc wait
  print '(i0, 1x, i0)', sum(a), total
end
