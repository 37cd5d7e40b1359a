! A dummy array is declared with one column too many, and so overlaps a neighbour that is mapped too.
! expect: 24 4
subroutine fill(a, n)
  integer :: a(4, n + 1)
  !$acc parallel loop collapse(2) default(present)
  do j = 1, n
    do i = 1, 4
      a(i, j) = j
    end do
  end do
end subroutine

program main
  integer :: mass(4, 3), next(4)
  common /work/ mass, next
  next = 1
  !$acc enter data create(mass)
  !$acc enter data copyin(next)
  call fill(mass, 3)
  !$acc exit data copyout(mass, next)
  print '(i0, 1x, i0)', sum(mass), sum(next)
end program
