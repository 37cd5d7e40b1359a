! Transformed loops under other directives, scans, and the values that leave a loop.
! expect: tiles 1 1 2 2 3 3 1 1 2 2 3 3 4 4 5 5 6 6, ends 7 4
! expect: unrolled 0 0 0 1 1 1 0, twice 55 11, tasks 210, inner 7
! expect: scans T T T T 5050 5060
! expect: conditional 98 -1 2 9, triangle 45, loop 11
! expect: originals 107 107 107 107 107 107
module sums
  implicit none
  private
  public :: tally, orphan
  type :: tally
    integer :: total, step
  end type
  !$omp declare reduction(add: tally: merge(omp_out, omp_in)) initializer(omp_priv = tally(0, omp_orig%total))
contains
  subroutine merge(out, in)
    !$omp declare target
    type(tally) :: out, in
    out%total = out%total + in%total
  end subroutine
  subroutine orphan(t)
    type(tally) :: t
    !$omp task in_reduction(add: t)
    t%total = t%total + t%step / 7 + mod(t%step, 7)
    !$omp end task
  end subroutine
end module

program loops
  use omp_lib
  use sums
  implicit none
  integer :: owner(6, 3), threads(7), i, j, s, last, tasks, inner
  integer :: a(100), b(100), c(100), d(2, 100), e(100), pair(2), x, y, t
  integer :: hit, miss, section, lane, corner, after
  type(tally) :: r(6), one

  s = 0; tasks = 0; inner = 0
  !$omp target map(owner, threads, i, j, s, last, tasks, inner)
  !$omp parallel do collapse(2) schedule(static, 1) num_threads(6) lastprivate(i, j)
  !$omp tile sizes(2, 2)
  do j = 1, 3
    do i = 1, 6
      owner(i, j) = omp_get_thread_num() + 1
    end do
  end do
  !$omp end tile
  !$omp end parallel do
  !$omp parallel do schedule(static, 1) num_threads(2)
  !$omp unroll partial(3)
  do t = 1, 7
    threads(t) = omp_get_thread_num()
  end do
  !$omp parallel do reduction(+: s) lastprivate(last)
  !$omp unroll partial
  !$omp tile sizes(3)
  do last = 1, 10
    s = s + last
  end do
  !$omp taskloop reduction(+: tasks) grainsize(2)
  !$omp tile sizes(3)
  do t = 20, 1, -1
    tasks = tasks + t
  end do
  !$omp unroll full
  do t = 1, 8
    if (t == 3) cycle
    inner = inner + 1
  end do
  !$omp end target
  print '(a,18(1x,i0),a,2(1x,i0))', 'tiles', owner, ', ends', i, j
  print '(a,7(1x,i0),a,2(1x,i0),2(a,i0))', 'unrolled', threads, ', twice', s, last, ', tasks ', tasks, ', inner ', inner

  a = [(i, i = 1, 100)]; x = 0; y = 10; pair = 0; s = 0
  !$omp target map(x, y)
  !$omp parallel num_threads(3)
  !$omp do reduction(inscan, +: x, pair)
  do i = 1, 100
    x = x + a(i)
    pair = pair + [1, a(i)]
    !$omp scan inclusive(x, pair)
    b(i) = x
    d(:, i) = pair
  end do
  !$omp do simd reduction(inscan, +: y)
  do i = 1, 100
    c(i) = y
    !$omp scan exclusive(y)
    y = y + a(i)
  end do
  !$omp do reduction(inscan, max: s) private(t)
  do i = 1, 100
    t = mod(7 * a(i), 50)
    s = max(s, t)
    !$omp scan inclusive(s)
    e(i) = s - t
  end do
  !$omp end parallel
  !$omp end target
  print '(a,4(1x,l1),2(1x,i0))', 'scans', all(b == a * (a + 1) / 2), all(c == b - a + 10), &
    all(d(1, :) == a .and. d(2, :) == b), all(e == [(maxval(mod(7 * a(:i), 50)) - mod(7 * i, 50), i = 1, 100)]), x, y

  miss = -1
  !$omp target map(hit, miss, section, lane, corner, after)
  !$omp parallel do lastprivate(conditional: hit, miss) num_threads(4) schedule(static, 1)
  do i = 1, 100
    if (mod(i, 7) == 0) hit = i
    if (i > 100) miss = i
  end do
  !$omp parallel sections lastprivate(conditional: section)
  section = 1
  !$omp section
  section = 2
  !$omp section
  if (a(1) > 1) section = 3
  !$omp end parallel sections
  !$omp simd lastprivate(conditional: lane)
  do i = 1, 100
    if (a(i) < 10) then
      lane = a(i)
    end if
  end do
  !$omp parallel do collapse(2) lastprivate(corner) num_threads(5)
  do i = 1, 5
    do j = i + 1, 5
      corner = 10 * i + j
    end do
  end do
  !$omp parallel loop
  do i = 1, 10
    b(i) = 0
  end do
  after = i
  !$omp end target
  print '(a,4(1x,i0),2(a,i0))', 'conditional', hit, miss, section, lane, ', triangle ', corner, ', loop ', after

  ! Each term is 1 only if its copy saw the original at 7.
  one = tally(7, 0)
  !$omp target teams distribute parallel do reduction(add: one) num_teams(10)
  do i = 1, 100
    one%total = one%total + one%step - 6
  end do
  r(1) = one; one = tally(7, 0)
  !$omp target map(one, r)
  !$omp parallel num_threads(4)
  !$omp do reduction(add: one)
  do i = 1, 100
    one%total = one%total + one%step - 6
  end do
  !$omp end do nowait
  !$omp end parallel
  r(2) = one; one = tally(7, 0)
  !$omp taskloop reduction(add: one) num_tasks(10)
  do i = 1, 100
    one%total = one%total + one%step - 6
  end do
  r(3) = one; one = tally(7, 0)
  !$omp taskgroup task_reduction(add: one)
  do i = 1, 100
    !$omp task in_reduction(add: one)
    one%total = one%total + one%step - 6
    !$omp end task
  end do
  !$omp end taskgroup
  r(4) = one
  !$omp end target
  one = tally(7, 0)
  !$omp parallel do reduction(task, add: one) num_threads(3)
  do i = 1, 100
    call orphan(one)
  end do
  r(5) = one; one = tally(7, 0)
  !$omp taskgroup task_reduction(add: one)
  do i = 1, 100
    call orphan(one)
  end do
  !$omp end taskgroup
  r(6) = one
  print '(a,*(1x,i0))', 'originals', r%total
end program
