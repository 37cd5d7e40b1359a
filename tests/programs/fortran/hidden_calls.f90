! OpenACC's choices heed calls through bindings, generic names and operators, and inner loops that are cut short.
! flags: -Rpass=offload
! says: sequential, because several iterations may write the same `c`
! says: sequential, because it calls `+`
! expect: counted 1 5000
! expect: routines 1280
! expect: triangles 45 45
module hidden
  implicit none
  type :: counter
    integer :: n = 0, w(64) = 0
  contains
    procedure :: next, bump
  end type
  interface operator(+)
    module procedure add
  end interface
  interface increase
    module procedure increase_all
  end interface
contains
  integer function next(self)
    class(counter) :: self
    self%n = self%n + 1
    next = self%n
  end function
  integer function add(self, i)
    type(counter), intent(in) :: self
    integer, intent(in) :: i
    if (i > 0) print *, 'out of order'
    add = self%n + i
  end function
  subroutine bump(self)
    !$acc routine vector
    class(counter) :: self
    call increase(self%w)
  end subroutine
  subroutine increase_all(w)
    !$acc routine vector
    integer :: w(:), k
    !$acc loop vector
    do k = 1, size(w)
      w(k) = w(k) + 1
    end do
  end subroutine
end module

program hidden_calls
  use hidden
  implicit none
  type(counter) :: c, many(10)
  integer :: a(5000), b(10, 10), d(10, 10), i, j
  !$acc kernels
  do i = 1, 5000
    a(i) = c%next()
  end do
  do i = 1, 5000
    a(i) = c + (a(i) - 5000)
  end do
  !$acc end kernels
  print '(a,*(1x,i0))', 'counted', a(1), a(5000)

  !$acc parallel loop
  do i = 1, 10
    call many(i)%bump()
    call increase(many(i)%w)
  end do
  print '(a,1x,i0)', 'routines', sum([(sum(many(i)%w), i = 1, 10)])

  b = 0; d = 0
  !$acc kernels
  columns: do j = 1, 10
    do i = 1, 10
      if (i == j) cycle columns
      b(i, j) = 1
    end do
  end do columns
  !$acc end kernels
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, 10
    do i = 1, 10
      if (i == j) exit
      d(i, j) = 1
    end do
  end do
  print '(a,*(1x,i0))', 'triangles', sum(b), sum(d)
end program
