! A reduction follows its operator or intrinsic through a rename.
! expect: 5050 100 1 127 5050
module base_m
  implicit none
  intrinsic :: max, min, ior
  type tally
    integer :: hits = 0
  end type
  interface operator(.join.)
    module procedure join
  end interface
  !$omp declare reduction(.join. : tally : omp_out = omp_out .join. omp_in)
contains
  type(tally) function join(a, b)
    !$omp declare target
    type(tally), intent(in) :: a, b
    join%hits = a%hits + b%hits
  end function
end module

! Here `max` is no intrinsic.
subroutine shadowed(total)
  integer :: total, i
  interface
    integer function max(a, b)
      integer, intent(in) :: a, b
    end function
  end interface
  !$omp declare reduction(max : integer : omp_out = max(omp_out, omp_in)) initializer(omp_priv = 0)
  total = 0
  !$omp parallel do reduction(max : total)
  do i = 1, 100
    total = max(total, i)
  end do
end subroutine

integer function max(a, b)
  integer, intent(in) :: a, b
  max = a + b
end function

program main
  use base_m, only: tally, operator(.with.) => operator(.join.), min => max, max => min, either => ior
  implicit none
  type(tally) :: s
  integer :: i, top, bottom, bits, total
  top = 0
  bottom = 50
  bits = 0
  !$omp target teams distribute parallel do reduction(.with. : s) reduction(min : top) reduction(max : bottom) &
  !$omp& reduction(either : bits)
  do i = 1, 100
    s%hits = s%hits + i
    top = min(top, i)
    bottom = max(bottom, i)
    bits = either(bits, i)
  end do
  call shadowed(total)
  print '(*(i0,:,1x))', s%hits, top, bottom, bits, total
end program
