! As waste.c, with the two standards taking turns.
program waste
  implicit none
  integer, parameter :: n = 1000, steps = 10
  real(8), allocatable :: table(:), field(:), scratch(:), input(:)
  real(8) :: x
  integer :: step, i, k
  logical :: fixed

  allocate (table(n), field(n), scratch(n), input(n), source=0d0)
  fixed = command_argument_count() > 0
  !$omp target enter data map(to: table) map(alloc: scratch, field) if (fixed)
  do step = 1, steps
    !$omp target teams loop map(to: table) map(alloc: scratch) ! waste: `table` was sent again 9 times, 72.0 kB in all ! waste: `scratch` was allocated again 9 times, 72.0 kB in all
    do i = 1, n
      scratch(i) = table(i)
    end do
  end do
  !$acc parallel loop copyout(field)
  do i = 1, n
    field(i) = i
  end do
  !$acc parallel loop copy(field) private(x) num_gangs(merge(8, 1, fixed)) vector_length(1) gang ! waste: `field` was sent to the device once, 8.00 kB each way, just after coming back at waste.f90:19 ! waste: the kernel ran on one thread
  do i = 1, 64
    x = field(i)
    !$acc loop seq
    do k = 1, 100000
      x = sqrt(x + k)
    end do
    field(i) = x
  end do
  !$omp target teams loop if (fixed) ! waste: the kernel ran on the host
  do i = 1, n
    field(i) = field(i) + 1
  end do
  !$omp target exit data map(release: table, scratch) map(from: field) if (fixed)
  !$acc data copy(input) if (fixed)
  !$acc parallel loop copyin(input) copyout(scratch)
  do i = 1, n
    scratch(i) = input(i)
  end do
  !$acc parallel loop copy(input) ! waste: `input` was sent again once, 8.00 kB in all
  do i = 1, n
    input(i) = i
  end do
  !$acc end data
  input = -1
  !$acc data copyin(input)
  !$acc update device(input) if (.not. fixed) ! exactly: `input` was updated on the device with the same bytes once, 8.00 kB in all
  !$acc update self(input) if (.not. fixed) ! exactly: `input` was copied back unchanged once, 8.00 kB in all
  !$acc end data
end program
