! Reduces over the ranks what only the device has.
program main
  use mpi
  integer :: parts(0:1) = 0, totals(0:1), error
  call mpi_init(error)
  !$acc data copyin(parts)
  !$acc serial
  parts(1) = 5
  !$acc end serial
  call mpi_allreduce(parts, totals, 2, mpi_integer, mpi_sum, mpi_comm_world, error)
  !$acc end data
  call mpi_finalize(error)
end program
