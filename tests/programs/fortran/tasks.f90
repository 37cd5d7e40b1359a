! Tasks copy or share every kind of variable, follow their dependences, and reduce.
! expect: fibonacci 55, rows 12 24 36, strided 1 0 2 0 3 0
! expect: chain 85, reads 2 5 10 21 42 85, kernel 170
! expect: sum 5050, tasks 6, last 7 68, product 720, mixed 333
program tasks
  use omp_lib
  implicit none
  integer :: rows(3), strided(6), chain, reads(6), i, j, total, count, fresh, last, product, mixed
  integer(omp_depend_kind) :: object
  strided = 0; chain = 1; total = 0; count = 0; fresh = 0; product = 1; mixed = 0
!$omp parallel num_threads(3) reduction(task, +: mixed)
  mixed = mixed + 100
!$omp task in_reduction(+: mixed)
  mixed = mixed + 11
!$omp end task
!$omp single
  call spawn(3, rows, strided(1::2))
!$omp taskwait
  print '(a,i0,a,3(1x,i0),a,6(1x,i0))', 'fibonacci ', fibonacci(10), ', rows', rows, ', strided', strided
  do j = 1, 6
!$omp task depend(inout: chain) firstprivate(j)
    chain = 2 * chain + mod(j + 1, 2)
!$omp end task
!$omp task depend(in: chain) firstprivate(j)
    reads(j) = chain
!$omp end task
  end do
!$omp depobj(object) depend(in: chain)
!$omp target nowait depend(depobj: object) depend(out: last) map(to: chain) map(from: last)
  last = 2 * chain
!$omp end target
!$omp taskwait depend(inout: chain)
  print '(a,i0,a,6(1x,i0),a,i0)', 'chain ', chain, ', reads', reads, ', kernel ', last
!$omp taskloop reduction(+: total) grainsize(7)
  do i = 100, 1, -1
    total = total + i
  end do
!$omp taskloop num_tasks(6) collapse(2) firstprivate(fresh) reduction(+: count) lastprivate(i, last)
  do i = 0, 6
    do j = 0, 8, 2
      if (fresh == 0) count = count + 1
      fresh = 1
      last = 10 * i + j
    end do
  end do
  fresh = i
!$omp taskgroup task_reduction(*: product)
  do j = 1, 6
!$omp task in_reduction(*: product) firstprivate(j)
    product = product * j
!$omp end task
  end do
!$omp end taskgroup
!$omp end single
!$omp end parallel
  print '(3(a,i0),1x,i0,2(a,i0))', 'sum ', total, ', tasks ', count, ', last ', fresh, last, ', product ', product, ', mixed ', mixed
contains
  recursive integer function fibonacci(n) result(value)
    integer, intent(in) :: n
    integer :: a, b
    value = n
    if (n < 2) return
!$omp task shared(a)
    a = fibonacci(n - 1)
!$omp end task
    b = fibonacci(n - 2)
!$omp taskwait
    value = a + b
  end function

  ! Its tasks may run after it has returned.
  subroutine spawn(n, sums, marks)
    integer :: n, sums(n), marks(0:), automatic(n), k
    integer, allocatable :: heap(:)
    do k = 1, n
      automatic = k
      heap = [k, 8 * k]
!$omp task shared(sums, marks)
      sums(k) = sum(automatic) + sum(heap)
      marks(k - 1) = k
!$omp end task
    end do
  end subroutine
end
