! Bound procedures and dynamic types in kernels. A binding that only the host can run draws no message.
! expect: 20 -1 7 5 660 1063 7 0
! expect: 3
! silent
module gases
  implicit none
  private
  public :: gas, ideal, stiff, cell, evaluate, settings
  type, abstract :: gas
    integer :: gamma = 2
  contains
    procedure(law), deferred :: pressure
    procedure :: show, plus
    generic :: operator(+) => plus
  end type
  abstract interface
    integer function law(self, density)
      import
      class(gas), intent(in) :: self
      integer, intent(in) :: density
    end function
  end interface
  type, extends(gas) :: ideal
  contains
    procedure :: pressure => ideal_pressure
  end type
  type, extends(ideal) :: stiff
    integer, allocatable :: table(:)
  contains
    procedure :: pressure => stiff_pressure
  end type
  type :: cell
    class(gas), allocatable :: content
    type(cell), pointer :: next => null()
  end type
  type :: hidden
    integer :: scale = 10
  end type
  type(hidden) :: settings
contains
  integer function ideal_pressure(self, density)
    class(ideal), intent(in) :: self
    integer, intent(in) :: density
    ideal_pressure = self%gamma * density
  end function

  integer function stiff_pressure(self, density)
    class(stiff), intent(in) :: self
    integer, intent(in) :: density
    stiff_pressure = self%ideal%pressure(density) + self%table(2)
  end function

  integer function plus(self, more)
    class(gas), intent(in) :: self
    integer, intent(in) :: more
    plus = self%pressure(1) + more
  end function

  subroutine show(self)
    class(gas), intent(in) :: self
    write(*, '(i0)') self%gamma
  end subroutine

  integer function evaluate(anything)
    class(*), intent(in) :: anything
    select type (anything)
    type is (integer)
      evaluate = anything
    type is (ideal)
      evaluate = -1
    class is (ideal)
      evaluate = anything + 1000
    end select
  end function
end module

program main
  use gases
  implicit none
  type(cell) :: cells(2)
  class(gas), allocatable :: own
  class(*), allocatable :: number
  integer :: found(4, 2), i
  allocate(ideal :: cells(1)%content)
  cells(2)%content = stiff(gamma=3, table=[50, 60])
  number = 7
  !$omp target teams distribute parallel do private(own)
  do i = 1, 2
    found(1, i) = cells(i)%content%pressure(i) * settings%scale
    own = cells(i)%content
    found(2:3, i) = [evaluate(own), evaluate(number)]
    own = ideal(4)
    found(4, i) = merge(own + 1, 0, same_type_as(own, cells(i)%content))
  end do
  print '(*(i0, :, 1x))', found
  call cells(2)%content%show()
end program
