! What each kind of statement does to a variable decides how regions share it, and whether its value must come back.
! env: OMP_NUM_THREADS=4
! expect: indices 100 100 100, built 2 4 6
! expect: read after 9 9 9 9 9 9
! expect: selected 6 60, ranked 3
! expect: declared 5 11
module cases
  implicit none
  type :: shape
    integer :: sides = 3
  end type
  type, extends(shape) :: solid
    integer :: faces(3) = [10, 20, 30]
  end type
contains
  ! Only a jump leads to the read of `last`, past an assignment.
  integer function read_after(way)
    integer :: way, a(9), i, last, unit_value, label
    character(1) :: nothing
    nothing = ' '
    !$acc kernels
    do i = 1, 9
      last = i
      a(i) = last
    end do
    !$acc end kernels
    select case (way)
    case (1)
      go to (10, 20), way + 1
    case (2)
      if (a(1) - 1) 10, 20, 10
    case (3)
      read (nothing, *, end=20) unit_value
    case (4)
      call leave(*20)
    case (5)
      assign 20 to label
      go to label
    end select
    outer: block
      if (way == 6) exit outer
      go to 10
    end block outer
    go to 20
10  last = 0
20  read_after = last
  end function

  subroutine leave(*)
    return 1
  end subroutine

  subroutine ranked(x, total)
    integer :: x(..), total, i
    select rank (x)
    rank (1)
      !$acc kernels
      total = 0
      do i = 1, size(x)
        total = total + x(i)
      end do
      !$acc end kernels
    end select
  end subroutine

  ! The region ends at the labelled `end` too, and an internal procedure's kernel finds the scalar present.
  subroutine declared(scalar, array)
    integer :: scalar, array(1)
    !$acc declare copy(scalar, array)
    call inner
    if (size(array) == 1) go to 99
    return
  contains
    subroutine inner
      !$acc serial
      scalar = scalar + 4
      array = array + 10
      !$acc end serial
    end subroutine
99 end subroutine
end module

program main
  use cases
  implicit none
  integer :: a(3), b(3), j, k, l, sides, faces, ferry_directive_0
  class(shape), allocatable :: thing
  character(20) :: line
  a = [1, 2, 3]; j = 100; k = 100; l = 100
  !$omp parallel num_threads(2) private(line) default(none) shared(a, b)
  write (line, '(3i2)') (a(k), k = 1, 3)
  !$omp single
  read (line, *) (b(j), j = 1, 3)
  b = b + [(a(l), l = 1, 3)]
  !$omp end single
  !$omp end parallel
  print '(a,3(1x,i0),a,3(1x,i0))', 'indices', j, k, l, ', built', b
  do j = 1, 6
    a(1) = read_after(j)
    write (line(2 * j - 1:), '(i2)') a(1)
  end do
  print '(2a)', 'read after', trim(line)

  allocate(solid :: thing)
  sides = 0; faces = 0
  !$omp parallel num_threads(2) default(none) shared(thing, faces) reduction(+: sides)
  select type (own => thing)
  type is (solid)
    sides = own%sides
    !$omp do reduction(+: faces)
    cases_of: do j = 1, 3
      faces = faces + own%faces(j)
    end do cases_of
  end select
  !$omp end parallel
  call ranked([1, 1, 1], ferry_directive_0)
  print '(a,2(1x,i0),a,i0)', 'selected', sides, faces, ', ranked ', ferry_directive_0
  j = 1; b = 1
  call declared(j, b)
  print '(a,2(1x,i0))', 'declared', j, b(1)
end program
