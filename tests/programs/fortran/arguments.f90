! Absent arguments that are passed on, assumed rank, dummy procedures, and names that generated code might meet.
! expect: 8 18 1017
! expect: -2 2 -1 4 5 3 3 4 ax4
module tools
  implicit none
  integer :: shared(2) = 0
contains
  integer function given(scalar, array)
    integer, optional :: scalar, array(:)
    given = 0
    if (present(scalar)) given = scalar
    if (present(array)) given = given + sum(array)
  end function

  integer function cube(value)
    !$omp declare target indirect
    integer :: value
    cube = value**3
  end function

  integer function total(rule, len, lbound, size) result(max)
    procedure(cube) :: rule
    integer, optional :: len, lbound(:)
    integer, allocatable, optional :: size(:)
    integer :: ferry_bound_1
    max = 0
    !$omp target teams distribute parallel do reduction(max:max)
    do ferry_bound_1 = 1, 2
      max = rule(ferry_bound_1) + given(len, lbound)
      if (present(size)) max = max + size(1)
    end do
  end function

  subroutine mark(any_rank, count)
    integer :: any_rank(..), count
    !$omp target map(from: count)
    count = size(any_rank)
    select rank (any_rank)
    rank (1)
      any_rank(2) = -1
    end select
    !$omp end target
    select rank (any_rank)
    rank (1)
      !$acc serial
      any_rank(1) = -2
      !$acc end serial
    end select
  end subroutine
end module

program main
  use tools, only: total, cube, mark, one => shared, other => shared
  implicit none
  integer :: values(5) = [1, 2, 3, 4, 5], count
  integer, allocatable :: more(:)
  character(:), allocatable :: text
  more = [1000]
  text = 'abc'
  print '(*(i0, :, 1x))', total(cube), total(cube, 10), total(cube, lbound=values(::2), size=more)
  call mark(values(::2), count)
  !$omp target
  one(1) = len(text)
  other(2) = other(1) + 1
  text(2:3) = 'x' // achar(48 + one(2))
  !$omp end target
  print '(7(i0, 1x), i0, 1x, a)', values, count, one, text
end program
