! An optional argument is a subscript of a component, or goes to a binding that shares its name with a variable.
! expect: 2 8 0 4
module gases
  implicit none
  type gas
    integer, allocatable :: ratio(:, :)
    integer :: levels(2) = 4
  contains
    procedure, nopass :: given
  end type
contains
  integer function given(which)
    !$omp declare target
    integer, optional :: which
    given = 0
    if (present(which)) given = which
  end function

  subroutine scale(this, which)
    type(gas) :: this
    integer, optional, intent(in) :: which
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, 2
      this%ratio(i, which) = this%ratio(i, which) * this%levels(which)
    end do
  end subroutine

  integer function ask(these, which)
    type(gas) :: these(1)
    integer, optional :: which
    integer :: given
    !$omp target map(from: given)
    given = these(1)%given(which)
    !$omp end target
    ask = given
  end function
end module

program main
  use gases
  type(gas) :: air(1)
  allocate(air(1)%ratio(2, 2), source=1)
  call scale(air(1), 2)
  print '(*(i0, :, 1x))', sum(air(1)%ratio, 1), ask(air), ask(air, 4)
end program
