! Where only the device knows that an assignment would allocate the host's variable, the program stops.
! run-fails
! says: a kernel cannot allocate `a` as the assignment at
program main
  implicit none
  integer, allocatable :: a(:)
  integer :: b(4), n
  b = 1; n = 3
  allocate(a(2))
  !$acc serial copy(a)
  a = b(:n)
  !$acc end serial
  print *, a
end program
