! A static schedule deals out the iterations of the whole nest, also with code between its loops.
! expect: strays 0 sum 300 tasks 300
program between
  use omp_lib
  implicit none
  integer :: threads(24), i, j, row, team, total, done(24)

  total = 0
  !$omp target parallel do collapse(2) schedule(static, 1) num_threads(4) private(row) reduction(+: total) &
  !$omp map(from: threads, team)
  do i = 1, 3
    row = 8 * (i - 1)
    do j = 1, 8
      threads(row + j) = omp_get_thread_num()
      total = total + row + j
      if (row + j > 1) cycle
      team = omp_get_num_threads()
    end do
  end do

  !$omp parallel masked taskloop collapse(2) grainsize(5) private(row)
  do i = 1, 3
    row = 8 * (i - 1)
    do j = 1, 8
      done(row + j) = row + j
    end do
  end do
  print '(3(a, i0))', 'strays ', count(threads /= [(mod(i, team), i = 0, 23)]), ' sum ', total, ' tasks ', sum(done)
end program
