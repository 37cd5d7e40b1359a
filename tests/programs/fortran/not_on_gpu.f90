! only-on gpu: the CPU device has all of Flang's runtime
! build-fails
! says: a GPU cannot run this input or output statement
! says: `RandomNumber`
program main
  real :: x
  !$omp target
  call random_number(x) ! <- reported
  write(10, *) x ! <- reported
  !$omp end target
end program
