! Races of lanes, tasks and loops with no barrier between them, in Fortran.
! flags: -fsanitize=offload --offload-arch=cpu
! env: FERRY_CHECK=continue
! run-fails
! says: the kernel reads `s`, and another iteration writes it
! says: `private(work)`
! says: `reduction(+: total)`
! says: and another task
! says: `!$omp barrier`
#ifdef FIXED
#define EITHER(wrong, right) right
#else
#define EITHER(wrong, right) wrong
#endif
module helpers
contains
  subroutine smooth(line)
    !$acc routine vector
    integer, intent(inout) :: line(:)
    integer :: k
    !$acc loop vector
    do k = 2, size(line)
      line(k) = line(EITHER(k - 1, k)) + 1 ! <- reported
    end do
  end subroutine
end module

program main
  use helpers
  implicit none
  integer, parameter :: n = 8
  integer :: a(n, n), cube(n, n, n), rows(n), work(2), line(n), i, j, k, s, t, total, running
  integer, allocatable :: heap(:)
  a = reshape([(i, i = 1, n * n)], [n, n])
  total = 0
  running = 0
  !$omp target teams distribute parallel do private(s, t, work, heap)
  do i = 1, n
    s = 0
    !$omp simd EITHER(private(t), reduction(+: s))
    do j = 1, n
      s = s + a(j, i) ! <- reported
    end do
    !$omp simd private(t) EITHER(safelen(4), private(work))
    do j = 1, n
      work(1) = a(j, i) ! <- reported
      t = 0
      do k = 1, 2
        t = t + k
      end do
      cube(1, j, i) = a(j, i) + t
    end do
    allocate(heap(n), source=i)
    !$omp simd
    do j = 2, n - 1
      heap(j) = heap(EITHER(j - 1, j + 1)) + 1 ! <- reported
    end do
    !$omp simd private(heap)
    do j = 1, n
      heap(1) = j
      cube(2, j, i) = heap(1)
      !$omp ordered simd
      s = 2 * s - j
      !$omp end ordered
    end do
    rows(i) = s + heap(2)
    deallocate(heap)
  end do

  !$acc parallel loop gang private(line)
  do i = 1, n
    line = i
    call smooth(line)
    !$acc loop worker private(s, work)
    do j = 1, n
      s = line(j)
      !$acc loop vector EITHER(independent, reduction(+: s))
      do k = 1, n
        s = s + a(k, j) ! <- reported
      end do
      !$acc loop vector EITHER(independent, private(work))
      do k = 1, n
        t = s + k
        work(2) = t ! <- reported
        cube(k, j, i) = t
      end do
    end do
  end do
  !$acc parallel loop EITHER(gang, reduction(+: total))
  do i = 1, n
    total = total + rows(i) ! <- reported
  end do
  !$acc parallel loop EITHER(copy(t), private(t))
  do i = 1, n
    t = a(1, i) ! <- reported
    line(i) = a(2, i)
  end do

  t = 0
  !$acc parallel copy(t)
  do concurrent (i = 1:n)
    t = a(2, i)
    line(i) = t
  end do
  !$acc end parallel

  !$omp target teams distribute simd private(t)
  do i = 1, n
    t = line(i)
    line(i) = t
  end do
  !$omp target parallel map(total, running)
  !$omp do
  do i = 1, n
    rows(i) = i
  end do
  !$omp end do EITHER(nowait, )
  !$omp single
  total = total + rows(n) ! <- reported
  !$omp taskloop EITHER(shared(total), reduction(+: total))
  do i = 1, n
    total = total + line(i) ! <- reported
  end do
  !$omp end single
  !$omp do reduction(inscan, +: running) private(t)
  do i = 1, n
    t = rows(i)
    running = running + t
    !$omp scan inclusive(running)
    line(i) = running - t
  end do
  !$omp end target parallel
#ifdef FIXED
  print '(i0, 1x, i0)', total, cube(n, n, n)
#endif
end program
