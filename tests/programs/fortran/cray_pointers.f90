! A pointee follows its Cray pointer, so a private pointer gives each thread its own.
! expect: private 4920 1
! expect: default 4920 1
! expect: first and last 4920 40
! expect: tasks 4920 1
! expect: threadprivate 1 2
! expect: target 4920 1
! expect: openacc 4920 1
! expect: mapped 4962 8
module own_m
  real(8) :: cell
  pointer (own, cell)
  !$omp threadprivate(own)
end module

subroutine run(n)
  use own_m
  use omp_lib
  implicit none
  integer :: n, i, j
  real(8) :: store(6, 40), column(n), loose(*)
  pointer (at, column), (other, loose)

  store = 0
  at = loc(store)
  !$omp parallel do private(at)
  do j = 1, 40
    at = loc(store(1, j))
    column(:) = j
  end do
  call show('private')

  !$omp parallel do default(private) shared(store)
  do j = 1, 40
    other = loc(store(1, j))
    loose(1:6) = j
  end do
  call show('default')

  !$omp parallel do firstprivate(at) lastprivate(at)
  do j = 1, 40
    at = loc(store(1, j))
    column = j
  end do
  print '(a,2(1x,i0))', 'first and last', nint(sum(store)), nint(column(1))
  store = 0

  !$omp parallel private(at)
  !$omp single
  do j = 1, 40, 2
    at = loc(store(1, j))
    !$omp task
    column = j
    !$omp end task
    !$omp task
    at = at + 48
    column = j + 1
    !$omp end task
  end do
  !$omp end single
  !$omp end parallel
  call show('tasks')

  !$omp parallel num_threads(2)
  own = loc(store(1 + omp_get_thread_num(), 1))
  !$omp barrier
  do i = 1, 100000
    cell = 1 + omp_get_thread_num()
  end do
  !$omp end parallel
  print '(a,2(1x,i0))', 'threadprivate', nint(store(1:2, 1))

  !$omp target teams distribute parallel do private(at)
  do j = 1, 40
    at = loc(store(1, j))
    column(:) = j
  end do
  call show('target')

  !$acc parallel loop private(at) copy(store)
  do j = 1, 40
    at = loc(store(1, j))
    column(:) = j
  end do
  print '(a,2(1x,i0))', 'openacc', nint(sum(store)), nint(store(1, 1))

  at = loc(store)
  !$omp target teams distribute parallel do
  do i = 1, 6
    column(i) = 8
  end do
  call show('mapped')
contains
  subroutine show(title)
    character(*) :: title
    print '(a,2(1x,i0))', title, nint(sum(store)), nint(store(1, 1))
    store = 0
  end subroutine
end subroutine

program main
  call run(6)
end program
