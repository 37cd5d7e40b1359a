! A common block is mapped whole, so a procedure that divides it differently finds it present. Equivalenced variables
! stay one piece of storage.
! expect: data 10 26
! expect: enter 20 52
! expect: update 30 78
! expect: acc data 40 104
! expect: acc enter 50 130
! expect: acc declare 60 156
! expect: declare target 70 182
! expect: equivalence 1 12 20 7
subroutine fill(factor)
  common /work/ flat(8)
  !$omp target teams distribute parallel do
  do i = 1, 8
    flat(i) = factor * i
  end do
end subroutine

subroutine acc_fill(factor)
  common /work/ flat(8)
  !$acc parallel loop present(flat)
  do i = 1, 8
    flat(i) = factor * i
  end do
end subroutine

subroutine show(title)
  character(*) :: title
  common /work/ u(4), v(4)
  print '(a,2(1x,i0))', title, nint(sum(u)), nint(sum(v))
end subroutine

subroutine declared_fill
  common /kept/ flat(8)
  common /lasting/ whole(8)
  !$acc parallel loop present(/kept/)
  do i = 1, 8
    flat(i) = 6 * i
  end do
  !$omp target teams distribute parallel do
  do i = 1, 8
    whole(i) = 7 * i
  end do
end subroutine

subroutine declared
  common /kept/ u(4), v(4)
  common /lasting/ x(4), y(4)
  !$acc declare create(/kept/)
  !$omp declare target(/lasting/)
  call declared_fill
  !$acc update self(/kept/)
  print '(a,2(1x,i0))', 'acc declare', nint(sum(u)), nint(sum(v))
  !$omp target update from(/lasting/)
  print '(a,2(1x,i0))', 'declare target', nint(sum(x)), nint(sum(y))
end subroutine

subroutine overlaid
  integer :: left(3), right(3)
  equivalence (left(3), right(1))
  left = [1, 2, 3]
  right(2:) = [4, 7]
  !$omp target
  left(2) = 12
  left(3) = 10
  right(2) = 2 * right(1)
  !$omp end target
  print '(a,4(1x,i0))', 'equivalence', left(:2), right(2:)
end subroutine

program main
  common /work/ u(4), v(4)
  !$omp target data map(tofrom: /work/)
  call fill(1.)
  !$omp end target data
  call show('data')

  !$omp target enter data map(alloc: /work/)
  call fill(2.)
  !$omp target exit data map(from: /work/)
  call show('enter')

  !$omp target enter data map(to: /work/)
  call fill(3.)
  !$omp target update from(/work/)
  !$omp target exit data map(delete: /work/)
  call show('update')

  !$acc data copyout(/work/)
  call acc_fill(4.)
  !$acc end data
  call show('acc data')

  !$acc enter data create(/work/)
  call acc_fill(5.)
  !$acc exit data copyout(/work/)
  call show('acc enter')

  call declared
  call overlaid
end program
