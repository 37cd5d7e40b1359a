! Each kind of fault in Fortran with OpenMP, named in Fortran's terms. With FIXED, each has what its report asks for.
! flags: -fsanitize=offload --offload-arch=cpu
! env: FERRY_CHECK=continue
! run-fails
! says: faults at 14 lines
! says: the host reads `heat(2,-1)`, but the device has a newer value
! says: !$omp target update from(heat)
! says: the kernel reads `mesh%cells(0)%mass`, but the host has a newer value
! says: the kernel reads `factors(2)`, but the host has a newer value
! says: !$omp target update to(factors)
! says: the kernel reads `work(4)`, which nothing has initialised
! says: the host reads `half(3)`, which came back from the device uninitialised
! says: the host reads `result`, but the device
! says: the kernel writes `field(1,3)`, which is outside the mapped section `field(:,1:2)`
! says: `line(2:n)` reaches `line(9)`, outside the host object `line(1:8)`
! says: the kernel reads the target of `mesh%extra` through a host pointer
! says: the host frees `line` while it is mapped
! says: !$omp target exit data map(delete: line)
! says: the host reads `half(1)` while an unfinished `nowait` operation
! says: !$omp taskwait
! says: `reduction(+: total)`
! says: `private(t)`
module data
  implicit none
  type cell
    integer :: id = 0
    real(8) :: mass = 0
  end type
  type grid
    type(cell), allocatable :: cells(:)
    real, pointer :: extra(:) => null()
  end type
  real :: factors(0:3) = 1
  !$omp declare target(factors)
  real, volatile :: sink
contains
  subroutine stale_copies()
    real(8), allocatable :: heat(:,:), copy(:,:)
    type(grid) :: mesh
    character(400) :: text
    integer :: i
    real :: seen
    allocate(heat(0:3,-2:1), source=0d0)
    !$omp target data map(tofrom: heat) ! <- reported
    !$omp target
    heat(2,-1) = 1 ! <- reported
    !$omp end target
#ifdef FIXED
    !$omp target update from(heat)
#endif
    write(text, '(16f4.1)') heat ! <- reported
    copy = heat ! <- reported
    !$omp end target data

    allocate(mesh%cells(-1:1))
    !$omp target enter data map(to: mesh)
    text = '2.5'
    read(text, *) mesh%cells(0)%mass ! <- reported
    factors(2) = 3 ! <- reported
#ifdef FIXED
    !$omp target update to(mesh%cells, factors)
#endif
    !$omp target map(from: seen)
    seen = mesh%cells(0)%mass ! <- reported
    seen = seen + factors(2) ! <- reported
    !$omp end target
    !$omp target exit data map(delete: mesh)
  end subroutine

  subroutine compute(result)
    real :: result
#ifdef FIXED
    !$omp target map(tofrom: result)
#else
    !$omp target map(to: result)
#endif
    result = 4 ! <- reported
    !$omp end target
  end subroutine

  subroutine undefined_values()
    real :: work(3:5), half(4), result
    work = 1; half = 1; result = 0
#ifdef FIXED
    !$omp target map(to: work) map(tofrom: half)
#else
    !$omp target map(alloc: work) map(from: half)
#endif
    half(1:2) = merge(1, 2, work(4) > 0) ! <- reported
    !$omp end target
    sink = sum(half) ! <- reported
    call compute(result)
    sink = result ! <- reported
    !$omp target map(tofrom: half) nowait ! <- reported
    half = 2
    !$omp end target
#ifdef FIXED
    !$omp taskwait
#endif
    sink = half(1) ! <- reported
    !$omp taskwait
  end subroutine

  subroutine bad_storage(n)
    integer :: n, j, status
    real :: field(2,3), seen
    real, allocatable :: line(:)
    type(grid) :: mesh
    !$omp target teams distribute map(from: field(:,1:2)) ! <- reported
    do j = 1, n - 6
      field(1,j) = j ! <- reported
    end do
    allocate(mesh%extra(2), source=1.0)
#ifdef FIXED
    !$omp target map(to: mesh, mesh%extra) map(from: seen)
#else
    !$omp target map(to: mesh) map(from: seen)
#endif
    seen = mesh%extra(1) ! <- reported
    !$omp end target
    deallocate(mesh%extra)
    allocate(line(8), stat=status)
    !$omp target data map(alloc: line(2:n)) ! <- reported
    !$omp end target data
    !$omp target enter data map(alloc: line)
#ifdef FIXED
    !$omp target exit data map(delete: line)
#endif
    deallocate(line, stat=status) ! <- reported
  end subroutine

  subroutine races()
    integer :: i, total, t, a(8)
    total = 0
#ifdef FIXED
    !$omp target teams distribute parallel do reduction(+: total)
#else
    !$omp target teams distribute parallel do map(total)
#endif
    do i = 1, 8
      total = total + i ! <- reported
    end do
#ifdef FIXED
    !$omp target parallel do private(t)
#else
    !$omp target parallel do
#endif
    do i = 1, 8
      t = i * i; a(i) = t ! <- reported
    end do
    sink = total + a(8)
  end subroutine
end module

program main
  use data
  call stale_copies()
  call undefined_values()
#ifdef FIXED
  call bad_storage(8)
#else
  call bad_storage(9)
#endif
  call races()
#ifdef FIXED
  print '(i0)', int(sink)
#endif
end program
