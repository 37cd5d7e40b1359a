! A kernel does not get a variable that it only makes private copies of, so its tasks must not ask for the original.
! expect: 1 0 4 0 9 0 7
program taskloop_private
  implicit none
  integer, target :: store(6) = 0
  integer, pointer :: odd(:)
  integer :: i, square
  odd => store(::2)
  square = 7
  !$omp target
  !$omp parallel masked
  !$omp taskloop private(square)
  do i = 1, 3
    square = i * i
    odd(i) = square
  end do
  !$omp end parallel masked
  !$omp end target
  print '(*(i0,:,1x))', store, square
end program
