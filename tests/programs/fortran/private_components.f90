! A private copy's allocatable components are allocated as the original's are (OpenMP 5.2, section 5.3).
! expect: parallel T
! expect: lastprivate 100 3
! expect: reduction 5050 10100
! expect: tasks 5050
! expect: target 5050 5050
! expect: from a kernel 100 100 7, reduced 5050, grown 4 4
! expect: openacc 5050 5050
module work_m
  implicit none
  type work
    integer, allocatable :: v(:), unused(:)
    integer :: fresh = 7
  end type
  type, extends(work) :: more
    real, allocatable :: extra(:)
  end type
  type nested
    type(work) :: pair(2)
    type(work), allocatable :: many(:)
  end type
  !$omp declare reduction(add : work : add_to(omp_out, omp_in)) initializer(clear(omp_priv))
contains
  subroutine add_to(total, part)
    !$omp declare target
    type(work), intent(inout) :: total
    type(work), intent(in) :: part
    total%v(:) = total%v + part%v
  end subroutine
  subroutine clear(total)
    type(work), intent(inout) :: total
    total%v(:) = 0
  end subroutine
  ! The tasks outlive `w`.
  subroutine spawn(y)
    integer :: y(100), i
    type(work) :: w
    allocate(w%v(2))
    do i = 1, 100
      !$omp task private(w) shared(y)
      w%v(2) = i
      y(i) = w%v(2)
      !$omp end task
    end do
  end subroutine
end module

program main
  use work_m
  implicit none
  type(work) :: w, row(2)
  type(nested) :: n
  class(work), allocatable :: c
  integer :: i, y(100), z(100)
  logical :: fine
  allocate(w%v(0:2), row(2)%v(4), n%pair(2)%v(3), n%many(2))
  allocate(n%many(1)%v(5))
  allocate(c, source=more(v=[1], extra=[1., 2.]))
  w%fresh = 1
  fine = .true.
  !$omp parallel private(w, row, n, c) reduction(.and. : fine)
  fine = lbound(w%v, 1) == 0 .and. size(w%v) == 3 .and. w%fresh == 7 .and. .not. allocated(w%unused)
  fine = fine .and. size(row(2)%v) == 4 .and. .not. allocated(row(1)%v)
  fine = fine .and. size(n%pair(2)%v) == 3 .and. size(n%many(1)%v) == 5 .and. .not. allocated(n%many(2)%v)
  select type (c)
  type is (more)
    fine = fine .and. size(c%extra) == 2
  class default
    fine = .false.
  end select
  !$omp end parallel
  print '(a,1x,l1)', 'parallel', fine

  !$omp parallel do lastprivate(w)
  do i = 1, 100
    w%v(:) = i
  end do
  print '(a,2(1x,i0))', 'lastprivate', w%v(0), size(w%v)

  w%v = 0
  !$omp parallel do reduction(add : w)
  do i = 1, 100
    w%v(0:1) = w%v(0:1) + [i, 2 * i]
  end do
  print '(a,2(1x,i0))', 'reduction', w%v(0:1)

  !$omp parallel
  !$omp single
  call spawn(y)
  !$omp end single
  !$omp end parallel
  print '(a,1x,i0)', 'tasks', sum(y)

  y = 0
  !$omp target teams distribute parallel do private(n)
  do i = 1, 100
    n%many(1)%v(5) = i
    y(i) = n%many(1)%v(5)
  end do
  !$omp target private(row)
  do i = 1, 100
    row(2)%v(4) = i
    z(i) = row(2)%v(4)
  end do
  !$omp end target
  print '(a,2(1x,i0))', 'target', sum(y), sum(z)

  w%v = 0
  !$omp target teams distribute parallel do lastprivate(n) reduction(add : w)
  do i = 1, 100
    n%many(1)%v(5) = i
    n%pair(2)%v(1) = i
    w%v(0) = w%v(0) + i
  end do
  !$omp target firstprivate(w)
  w%v = [w%v, 1]
  y(1) = size(w%v)
  !$omp end target
  !$acc serial firstprivate(w)
  w%v = [w%v, 1]
  y(2) = size(w%v)
  !$acc end serial
  print '(a,3(1x,i0),a,i0,a,2(1x,i0))', 'from a kernel', n%many(1)%v(5), n%pair(2)%v(1), n%many(2)%fresh, &
    ', reduced ', w%v(0), ', grown', y(:2)

  y = 0
  z = 0
  !$acc parallel loop private(w)
  do i = 1, 100
    w%v(2) = i
    y(i) = w%v(2)
  end do
  !$acc kernels
  !$acc loop independent private(n)
  do i = 1, 100
    n%pair(2)%v(3) = i
    z(i) = n%pair(2)%v(3)
  end do
  !$acc end kernels
  print '(a,2(1x,i0))', 'openacc', sum(y), sum(z)
end program
