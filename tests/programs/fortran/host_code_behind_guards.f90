! What only the host has is not judged where a device cannot reach it, even without optimisation.
! flags: -O0 -g
! not-on host: the host counts the calls
! expect: 15 0
module guards
  use omp_lib
  use openacc
  implicit none
  integer :: calls = 0
contains
  subroutine note()
    calls = calls + 1
    write (0, '(i0)') calls
  end subroutine
  logical function on(type)
    !$acc routine seq
    integer(acc_device_kind), intent(in) :: type
    on = acc_on_device(type)
  end function
  logical function at_home()
    !$acc routine seq
    at_home = omp_is_initial_device()
  end function
  integer function counted(x)
    !$acc routine seq
    integer, intent(in) :: x
    logical :: is_away
    is_away = on(acc_device_not_host)
    if (acc_on_device(acc_device_host)) call note()
    if (on(acc_device_host) .or. .not. is_away) call note()
    if (at_home()) calls = calls + 1
    counted = x
  end function
end module
program main
  use guards
  integer :: i, total
  total = 0
  !$acc parallel loop reduction(+: total)
  do i = 1, 5
    total = total + counted(i)
  end do
  print '(i0,1x,i0)', total, calls
end program
