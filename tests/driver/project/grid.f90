module grid
  !$ use omp_lib, only: omp_lock_kind
  implicit none
  integer :: spacing = 5
  !$omp declare target(spacing)
contains
  integer function position(cell)
    !$omp declare target
    integer, value :: cell
    position = spacing * cell
  end function
end module
