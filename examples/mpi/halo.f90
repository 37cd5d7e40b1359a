! The program of halo.c, in Fortran with OpenACC. Each rank has a strip of columns.
!
!   OMPI_FC=ferryfc mpif90 -O2 -fopenacc halo.f90 -o halo
!   mpirun -n 2 ./halo
program halo
  use mpi_f08
  use openacc
  implicit none
  integer, parameter :: n = 96, steps = 100
  real(8), parameter :: angle = 2 * acos(-1d0) / n
  real(8), allocatable :: u(:, :), v(:, :), wave(:, :)
  real(8) :: height
  integer :: rank, ranks, support, first, columns, left, right, step, wrong, i, j

  call MPI_Init_thread(MPI_THREAD_FUNNELED, support)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  first = rank * n / ranks
  columns = (rank + 1) * n / ranks - first
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  print '(3(a, i0))', 'rank ', rank, ' has ', columns, ' columns on device ', acc_get_device_num(acc_get_device_type())

  allocate (u(n, 0:columns + 1), v(n, 0:columns + 1), source=0d0)
  wave = reshape([((cos(angle * (i + first + j)), i = 1, n), j = 1, columns)], [n, columns])
  u(:, 1:columns) = wave

  !$acc data copy(u) create(v)
  do step = 1, steps, 2
    call exchange(u)
    call diffuse(v, u)
    call exchange(v)
    call diffuse(u, v)
  end do
  !$acc end data

  height = cos(angle)**steps
  wrong = count(.not. abs(u(:, 1:columns) - height * wave) < 1d-12)
  call MPI_Allreduce(MPI_IN_PLACE, wrong, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(a, f6.4, a, i0, a)', 'the wave has faded to ', height, ', with ', wrong, ' wrong points'
  call MPI_Finalize()
  if (wrong /= 0) error stop

contains

  ! Columns 0 and columns + 1 are copies of the neighbours' edges.
  subroutine exchange(u)
    real(8), intent(inout) :: u(n, 0:columns + 1)
    !$acc host_data use_device(u)
    call MPI_Sendrecv(u(:, 1), n, MPI_REAL8, left, 0, u(:, columns + 1), n, MPI_REAL8, right, 0, MPI_COMM_WORLD, &
                      MPI_STATUS_IGNORE)
    call MPI_Sendrecv(u(:, columns), n, MPI_REAL8, right, 1, u(:, 0), n, MPI_REAL8, left, 1, MPI_COMM_WORLD, &
                      MPI_STATUS_IGNORE)
    !$acc end host_data
  end subroutine

  subroutine diffuse(next, u)
    real(8), intent(inout) :: next(n, 0:columns + 1)
    real(8), intent(in) :: u(n, 0:columns + 1)
    integer :: i, j
    !$acc parallel loop collapse(2) present(next, u)
    do j = 1, columns
      do i = 1, n
        next(i, j) = (u(i, j - 1) + u(i, j + 1) + u(modulo(i - 2, n) + 1, j) + u(modulo(i, n) + 1, j)) / 4
      end do
    end do
  end subroutine
end program
