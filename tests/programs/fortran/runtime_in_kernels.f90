! Statements that Flang turns into calls of its runtime, which a GPU has its own version of.
! expect: assign 1 1 2 3 4 10 8 6
! expect: allocate 3 4 T T 7 T F 5 2 4 9
! expect: derived 5 1 2 7 1 F 9
! expect: numbers 1.5 -.5 5. 3 .75 T (-8.,0.) 4 7 5
! expect: output -12 T 1.E+20 1.25E-03 100. .1 ab
module calls
  implicit none
  type :: bag
    integer :: tags(2) = [1, 2]
    integer, allocatable :: items(:)
  end type
  type :: shelf
    type(bag) :: bags(2)
    type(bag), allocatable :: spare
  end type
contains
  subroutine double(packed)
    !$omp declare target
    integer :: packed(3)
    packed = 2 * packed
  end subroutine

  subroutine assignments(left, right)
    !$omp declare target
    integer, pointer :: left(:), right(:)
    integer, target :: a(5)
    integer :: b(5)
    a = [1, 2, 3, 4, 5]
    b = a
    left => a(2:5)
    right => a(1:4)
    left = right
    call double(b(5:3:-1))
    print *, 'assign', a, b(5:3:-1)
  end subroutine

  subroutine allocations(n)
    !$omp declare target
    integer :: n, i, status
    integer, allocatable :: grid(:, :), list(:), moved(:)
    integer, pointer :: p(:), q(:)
    logical :: same
    allocate(grid(n:n + 1, 2), source=7)
    allocate(grid(1, 1), stat=status)
    allocate(p(n))
    q => p
    same = associated(p, q)
    q => p(::2)
    list = [(i, i = 1, n)]
    list = [list(2:2), list(2:) + 2, 9, 9]
    call move_alloc(list, moved)
    print *, 'allocate', lbound(grid, n - 2), size(grid), status /= 0, same, grid(n, 2), .not. associated(p, q), &
      allocated(list), size(moved), moved(1:2), moved(5)
    deallocate(p)
  end subroutine

  subroutine derived_types()
    !$omp declare target
    type(shelf) :: one, other, many(2)
    one%bags(2)%items = [5, 6]
    allocate(one%spare)
    one%spare%items = [7]
    other = one
    one%bags(2)%items(1) = 0
    one%spare%items = [9, 9]
    many = one
    print *, 'derived', other%bags(2)%items(1), other%spare%tags, other%spare%items, size(other%spare%items), &
      allocated(other%bags(1)%items), many(2)%spare%items(2)
  end subroutine

  subroutine numbers(x, v, bits, n)
    !$omp declare target
    real(8) :: x, v(:)
    integer :: bits(:), n
    print *, 'numbers', mod(x, 2d0), modulo(x, -2d0), norm2(v), exponent(x), fraction(x + 0.5d0), &
      spacing(x) == 4 * epsilon(x), cmplx(-2, 0, 8)**n, iall(bits), iany(bits), iparity(bits, mask=bits == 5)
    print *, 'output', -12_2, .true., 1e20, 1.25d-3, 100.0, 0.1, 'a', 'b'
  end subroutine
end module

program main
  use calls
  implicit none
  !$omp target
  block
    integer, pointer :: left(:), right(:)
    call assignments(left, right)
    call allocations(3)
    call derived_types()
    call numbers(5.5d0, [3d0, 4d0], [4, 5, 6], 3)
  end block
  !$omp end target
end program
