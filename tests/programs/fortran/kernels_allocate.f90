! An assignment in `kernels` gives an allocatable the value's shape, and a kernel's own allocatables get theirs.
! expect: new 0 3 2 4 6 8, grown 1 3 3 5 7, scalar 20, kept 5 1 2 3
! expect: own 2 6 12, repeated 8 16 24 32
program main
  implicit none
  integer, allocatable :: new(:), grown(:), scalar, kept(:), own(:), repeated(:)
  integer :: source(0:3), sums(3), n, i
  source = [2, 4, 6, 8]; n = 2
  allocate(grown(1), kept(5:7), repeated(4))
  !$acc kernels
  new = source
  grown = new(:n) + 1
  scalar = sum(source)
  kept = source(:2) / 2
  do i = 1, 4
    repeated = source * i
  end do
  !$acc end kernels
  print '(a,6(1x,i0),a,5(1x,i0),a,i0,a,4(1x,i0))', 'new', lbound(new), ubound(new), new, ', grown', lbound(grown), &
    ubound(grown), grown, ', scalar ', scalar, ', kept', lbound(kept), kept
  !$acc parallel loop gang private(own)
  do i = 1, 3
    own = source(:i - 1)
    sums(i) = sum(own)
  end do
  print '(a,3(1x,i0),a,4(1x,i0))', 'own', sums, ', repeated', repeated
end program
