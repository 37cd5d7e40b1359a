! A variant is chosen for every call that Flang resolves to its base procedure. The digits are 1 for a base procedure.
! not-on host: the host's copy is no device's
! expect: host 1 1 1 1 1 1 1 1 7
! expect: device 2 2 2 2 2 2 2 1 7
! expect: around 1 3 1
! expect: dynamic 1 4 4 4 3 1
! expect: dispatch 5 1 1 1
! expect: internal 1 2
module shapes
  implicit none
  private
  public :: cell, weight, same, operator(.by.), operator(+), assignment(=), sized, eager, wanted, solve, threads
  logical :: wanted = .false.
  type :: cell
    integer :: n = 0
  contains
    procedure :: kind => cell_kind
  end type
  interface weight
    module procedure weight_int, weight_real
  end interface
  interface same
    module procedure same, other
  end interface
  interface operator(.by.)
    module procedure by
  end interface
  interface operator(+)
    module procedure add
  end interface
  interface assignment(=)
    module procedure set
  end interface
  interface eager
    module procedure lazy
  end interface
  interface solve
    module procedure solve_int, solve_real
  end interface
contains
  pure integer function two(i)
    integer, intent(in) :: i
    two = 2
  end function
  pure integer function weight_int(i)
    integer, intent(in) :: i
    !$omp declare variant(two) match(device={kind(nohost)})
    weight_int = 1
  end function
  integer function weight_real(x)
    real, intent(in) :: x
    weight_real = 1
  end function
  integer function same(i)
    integer, intent(in) :: i
    !$omp declare variant(two) match(construct={target})
    same = 1
  end function
  integer function other(x)
    real, intent(in) :: x
    other = 7
  end function
  integer function by(i)
    integer, intent(in) :: i
    !$omp declare variant(two) match(construct={target})
    by = 1
  end function
  type(cell) function add_there(a, b)
    type(cell), intent(in) :: a, b
    add_there%n = 2
  end function
  type(cell) function add(a, b)
    type(cell), intent(in) :: a, b
    !$omp declare variant(add_there) match(construct={target})
    add%n = 1
  end function
  subroutine set_there(a, i)
    type(cell), intent(out) :: a
    integer, intent(in) :: i
    a%n = 2
  end subroutine
  subroutine set(a, i)
    type(cell), intent(out) :: a
    integer, intent(in) :: i
    !$omp declare variant(set_there) match(construct={target})
    a%n = 1
  end subroutine
  integer function kind_there(self)
    class(cell), intent(in) :: self
    kind_there = 2
  end function
  integer function cell_kind(self)
    class(cell), intent(in) :: self
    !$omp declare variant(kind_there) match(construct={target})
    cell_kind = 1
  end function
  integer function sized()
    character(weight(0)) :: text
    sized = len(text)
  end function
  integer function three()
    three = 3
  end function
  integer function threads()
    !$omp declare variant(three) match(construct={parallel})
    threads = 1
  end function
  integer function four()
    four = 4
  end function
  integer function lazy()
    !$omp declare variant(four) match(user={condition(wanted)})
    lazy = 1
  end function
  integer function five(i)
    integer, intent(in) :: i
    five = 5
  end function
  integer function solve_int(i)
    integer, intent(in) :: i
    !$omp declare variant(five) match(construct={dispatch})
    solve_int = 1
  end function
  integer function solve_real(x)
    real, intent(in) :: x
    solve_real = 1
  end function
end module

program variants_resolved
  use shapes, heavy => weight
  use omp_lib, only: omp_get_num_threads
  implicit none
  integer :: got(9), i
  type(cell) :: a, b
  b = 0; a = b + b
  got = [heavy(0), same(0), .by. 0, a%n, b%n, a%kind(), sized(), heavy(0.), same(0.)]
  print '(a,*(1x,i0))', 'host', got
  !$omp target map(from: got) private(a, b)
  b = 0; a = b + b
  got = [heavy(0), same(0), .by. 0, a%n, b%n, a%kind(), sized(), heavy(0.), same(0.)]
  !$omp end target
  print '(a,*(1x,i0))', 'device', got

  ! A clause belongs to the context around its directive.
  !$omp parallel num_threads(threads())
  got(1) = omp_get_num_threads()
  !$omp task final(threads() == 3) shared(got)
  got(2) = merge(3, 0, is_final())
  !$omp end task
  !$omp end parallel
  print '(a,*(1x,i0))', 'around', got(:2), same(0)

  got(1) = eager()
  wanted = .true.
  got(2) = eager()
  if (same(0) == 0) then
    got(3) = 0
  else if (eager() == 4) then
    got(3) = 4
  end if
  got(4) = 0
  !$omp parallel do reduction(+: got) num_threads(2)
  do i = 1, eager()
    got(4) = got(4) + 1
  end do
  got(5) = 0
  do while (eager() == 4)
    got(5) = got(5) + 1
    wanted = got(5) < 3
  end do
  print '(a,*(1x,i0))', 'dynamic', got(:5), eager()

  !$omp dispatch
  got(1) = solve(0)
  !$omp dispatch
  got(2) = solve(0.)
  !$omp dispatch novariants(.true.)
  got(3) = solve(0)
  print '(a,*(1x,i0))', 'dispatch', got(:3), solve(0)

  i = 1
  got(1) = inside()
  !$omp target map(got)
  got(2) = inside()
  !$omp end target
  print '(a,*(1x,i0))', 'internal', got(:2)
contains
  integer function inside_there()
    inside_there = 2 * i
  end function
  integer function inside()
    !$omp declare variant(inside_there) match(construct={target})
    inside = 1
  end function
  logical function is_final()
    use omp_lib, only: omp_in_final
    is_final = omp_in_final()
  end function
end program
