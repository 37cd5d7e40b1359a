! Kernels call internal procedures and statement functions, which see the kernel's variables and not the host's.
! expect: 11 15 19 5 5 5 120 11
! expect: 110 114 118 5 5 5 714 110
! expect: 4 10 18
module solver
  implicit none
contains
  subroutine step(n, a, strided, name, extra)
    type :: point
      integer :: x
    end type
    integer :: n, a(0:n), strided(-1:), i, own, total, factor, x, scaled
    integer, allocatable :: table(:)
    integer, optional :: extra
    character(*) :: name
    type(point) :: origin
    scaled(x) = x * factor + own + 0.9

    factor = 2; origin%x = 7; total = 0
    allocate(table(5:5 + n), source=1)
    !$omp target teams distribute parallel do private(own) reduction(+:total)
    do i = 0, n
      own = weight(i)
      call record
      call add(amount=sum(double([scaled(i + 1), 1])))
    end do
    print '(*(i0, :, 1x))', a, strided, total, weight(0)
  contains
    pure integer function weight(i)
      integer, intent(in) :: i
      integer :: automatic(n)
      automatic = factor
      weight = sum(automatic) * i + table(5 + i) + origin%x + offset()
    end function

    pure integer function offset()
      offset = len(name)
      if (present(extra)) offset = offset + extra
    end function

    elemental integer function double(value)
      integer, intent(in) :: value
      double = value * factor
    end function

    subroutine record
      a(i) = own
      strided(i - 1) = lbound(table, 1)
    end subroutine

    subroutine add(amount)
      integer :: amount
      total = total + amount
    end subroutine
  end subroutine
end module

program main
  use solver
  implicit none
  integer :: a(3), b(6) = 0, large(100), i
  interface entry_of
    procedure look_up
  end interface
  call step(2, a, b(::2), 'abc')
  call step(2, a, b(1:3), 'ab', 100)
  large = 3
  !$acc parallel loop
  do i = 1, 3
    a(i) = 2 * look_up(i) - entry_of(i) + square(i)
  end do
  print '(*(i0, :, 1x))', a
contains
  integer function look_up(at)
    !$acc routine seq
    integer :: at
    look_up = large(at) * at
  end function

  integer function square(value)
    integer :: value
    square = value**2 + entry_of(0 * value + 1) - 3
  end function
end program
