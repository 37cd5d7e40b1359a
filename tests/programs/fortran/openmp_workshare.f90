! `workshare` gives the results of the plain statements, and its threads share them out where that is safe.
! expect: threads 2 2 2
! expect: shifted 1 1 2 3 4 5, scaled 5 5 10 15 20 25, total 80
! expect: masked -5 -5 0 0 40 50
! expect: forall 11 0 13 21 0 23 31 0 33, reversed 6 5 4 3 2 1
! expect: grown 4 4 4, from 1, counted 3
module shared
  use iso_c_binding
  interface
    pure integer(c_int) function own_number() bind(c, name='omp_get_thread_num')
      import
    end function
  end interface
contains
  elemental integer function thread(unused)
    !$omp declare target
    integer, intent(in) :: unused
    thread = own_number()
  end function
  subroutine orphaned(grown, source, counted)
    integer, allocatable :: grown(:)
    integer :: source(:), counted
    !$omp workshare
    grown = source + 1
    grown = 2 * grown
    !$omp atomic
    counted = counted + size(grown)
    !$omp end workshare
  end subroutine
end module

program workshare
  use shared
  implicit none
  integer :: owner(6), a(6), b(6), c(6), m(3, 3), r(6), total, i, j, counted
  integer, allocatable :: grown(:)

  a = [(i, i = 1, 6)]; r = a; m = 0
  !$omp target parallel num_threads(3) map(total)
  !$omp workshare
  owner = thread(a)
  a(2:) = a(:5)
  b = 80 * a / sum(a)
  total = sum(b)
  where (b < 10)
    c = -b
  elsewhere (b < 20)
    c = 0
  elsewhere
    c = 2 * b
  end where
  rows: forall (integer :: i = 1:3, j = 3:1:-1, i /= 2)
    m(i, j) = 10 * j
    m(i, j) = m(i, j) + i
  end forall rows
  forall (i = 1:6) r(i) = r(7 - i)
  !$omp end workshare
  !$omp end target parallel
  print '(a,*(1x,i0))', 'threads', count(owner == 0), count(owner == 1), count(owner == 2)
  print '(2(a,6(1x,i0)),a,i0)', 'shifted', a, ', scaled', b, ', total ', total
  print '(a,*(1x,i0))', 'masked', c
  print '(a,9(1x,i0),a,6(1x,i0))', 'forall', m, ', reversed', r

  counted = 0
  allocate(grown(0:1))
  !$omp parallel num_threads(3)
  call orphaned(grown, [1, 1, 1], counted)
  !$omp end parallel
  print '(a,3(1x,i0),2(a,i0))', 'grown', grown, ', from ', lbound(grown), ', counted ', counted
end program
