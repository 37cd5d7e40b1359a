! threadprivate, copyin, copyprivate, ordered, doacross, cancellation and the allocate clause.
! env: OMP_CANCELLATION=true
! expect: copied 3, kept 3, broadcast 3, aligned 3
! expect: order 12345678, paths 70, finished 0
module state
  integer :: counter = 7
  integer, allocatable :: list(:)
!$omp threadprivate(counter, list)
end module

program threads
  use omp_lib
  use state
  implicit none
  integer :: copied, kept, broadcast, aligned, order, paths(5, 5), finished, i, j, own(2), member
  common /block/ member
!$omp threadprivate(/block/)
  copied = 0; kept = 0; broadcast = 0; aligned = 0; order = 0; finished = 0; own = 4
  list = [1, 2, 3]; counter = 5; member = 6
!$omp parallel num_threads(3) copyin(counter, list, /block/) reduction(+: copied)
  if (counter == 5 .and. sum(list) == 6 .and. member == 6) copied = 1
  counter = omp_get_thread_num(); list(1) = counter; member = counter
!$omp end parallel
!$omp parallel num_threads(3) firstprivate(own) allocate(align(512): own) reduction(+: kept, broadcast, aligned)
  if (all([counter, list(1), member] == omp_get_thread_num())) kept = 1
  if (mod(loc(own), 512) == 0 .and. own(2) == 4) aligned = 1
!$omp single
  own = 9; counter = 8
!$omp end single copyprivate(own, counter)
  if (sum(own) + counter == 26) broadcast = 1
!$omp do ordered schedule(dynamic)
  do i = 1, 8
!$omp ordered
    order = 10 * order + i
!$omp end ordered
  end do
!$omp do ordered(2) schedule(static, 1)
  do i = 1, 5
    do j = 1, 5
!$omp ordered doacross(sink: i - 1, j)
      paths(i, j) = 1
      if (i > 1 .and. j > 1) paths(i, j) = paths(i - 1, j) + paths(i, j - 1)
!$omp ordered doacross(source:)
    end do
  end do
!$omp end parallel
!$omp parallel num_threads(3)
!$omp do
  do i = 1, 9
!$omp cancel do
    finished = 1
  end do
!$omp cancel parallel if (omp_get_thread_num() == 1)
!$omp barrier
  finished = 2
!$omp end parallel
  print '(4(a,i0))', 'copied ', copied, ', kept ', kept, ', broadcast ', broadcast, ', aligned ', aligned
  print '(3(a,i0))', 'order ', order, ', paths ', paths(5, 5), ', finished ', finished
end
