! The intrinsics that Flang leaves to its runtime, which a GPU has from Ferry.
! expect: 10 13 -28 42 7 7 7 6 2 2 3 1 1 2 0 3 2 1 2 2 1 0 0 1 -1 7 5 13
! expect: 4 0 4 0 7 7 6 4 -2 -2 8 9 -2 -2 7 6 -1 0 4 7 7 7 -1 6 9 9 4 5 7 5 -1 5
! expect: 1077936128 3 1 2 0 0 2 179 10 20 30 40 0 4 7 7 -1 6
! expect: ab--  cccc  |
program main
  implicit none
  integer :: a(2, 3) = reshape([4, 0, 7, 7, -1, 6], [2, 3]), found(20, 7), dim, order(4), row
  real :: x(2, 2) = reshape([3, 4, 5, 12], [2, 2])
  logical :: back
  character(4) :: words(2) = [' ab ', 'cc  ']
  character(16) :: text
  dim = 2; back = .true.; found = 0
  !$omp target
  found(:8, 1) = [sum(a, dim), product(a, dim, a /= 0), maxval(a, dim), minval(a, dim, a > 4)]
  found(:10, 2) = [maxloc(a, back=back), minloc(a, dim), findloc(a, 7), findloc(a, 6, dim), maxloc(words), minloc(words)]
  found(:10, 3) = [count(a > 0, dim), merge(1, 0, [any(a < 0, dim), all(a > -1, dim)]), iany(a, dim), nint(norm2(x, dim - 1))]
  found(:14, 4) = [spread(a(:, 1), dim, 2), pack(a, a > 4, [1, 2, 3, 4]), unpack([8, 9], a == 7, -2)]
  found(:18, 5) = [cshift(a, [1, -1], dim), eoshift(a, 1, 9, dim), reshape(a(1, :), [2, 3], [5], [2, 1])]
  found(:8, 6) = [transfer(x(1, 1), 0), scan(words, 'bc'), verify(words, ' c'), index(words, 'c', back), nint(1e3 * erfc_scaled(x(1, 1)))]
  order = [2, 4, 1, 3]
  order(order) = 10 * order
  forall (row = 1:2) a(row, :row) = a(3 - row, :row)
  found(:10, 7) = [order, a]
  text = trim(adjustl(words(1))) // repeat('-', dim) // adjustr(words(2)) // maxval(words) // '|'
  !$omp end target
  print '(*(i0, :, 1x))', found(:8, 1), found(:10, 2:3)
  print '(*(i0, :, 1x))', found(:14, 4), found(:18, 5)
  print '(*(i0, :, 1x))', found(:8, 6), found(:10, 7)
  print '(a)', trim(text)
end program
