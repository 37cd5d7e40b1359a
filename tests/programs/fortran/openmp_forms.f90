! Each construct with a `block` for its body, with and without its `end` directive, and the clauses that an `end` takes.
! expect: blocks 2 2 1 2 1 1 1 2 1
! expect: ends 6 6 6 6 6 6 6 6 12
! expect: sections 1 2 3 4, copied 10
! expect: atomics 1 2 2 7 9 4 T
program forms
  use omp_lib
  implicit none
  integer :: n(9), e(9), s(4), i, x, copied, v, w
  integer, target :: cells(4)
  integer, pointer :: odd(:)
  logical :: swapped

  n = 0; e = 0; copied = 0
  !$omp target data map(n)
  block
    !$omp target
    block
      !$omp parallel num_threads(2)
      named: block
        integer :: own
        own = 1
        !$omp critical (counter)
        block
          n(1) = n(1) + own
        end block
        !$omp critical (counter)
        block
          n(2) = n(2) + own
        end block
        !$omp end critical (counter)
        !$omp single
        block
          n(3) = n(3) + 1
        end block
        !$omp scope reduction(+: n(4:4))
        block
          n(4) = n(4) + 1
        end block
        !$omp masked
        block
          !$omp taskgroup
          block
            !$omp task
            block
              n(5) = n(5) + 1
            end block
          end block
        end block
        !$omp workshare
        block
          n(6:7) = n(6:7) + 1
        end block
        !$omp do ordered
        do i = 1, 2
          !$omp ordered
          block
            n(8) = i
          end block
        end do
      end block named
      !$omp assume no_openmp
      block
        n(9) = 1
      end block
      !$omp end assume
    end block
  end block
  print '(a,*(1x,i0))', 'blocks', n

  !$omp target teams distribute parallel do simd reduction(+: e(1:1)) map(e)
  do i = 1, 3
    e(1) = e(1) + i
  end do
  !$omp end target teams distribute parallel do simd nowait
  !$omp taskwait
  !$omp target map(e, s, copied)
  !$omp parallel num_threads(2) private(x)
  !$omp do simd reduction(+: e(2:2))
  do i = 1, 3
    e(2) = e(2) + i
  end do
  !$omp end do simd nowait
  !$omp loop reduction(+: e(3:3))
  do i = 1, 3
    e(3) = e(3) + i
  end do
  !$omp end loop
  !$omp masked taskloop simd reduction(+: e(4:4))
  do i = 1, 3
    e(4) = e(4) + i
  end do
  !$omp end masked taskloop simd
  !$omp do reduction(+: e(5:5))
  !$omp unroll partial(2)
  do i = 1, 3
    e(5) = e(5) + i
  end do
  !$omp end unroll
  !$omp enddo
  !$omp begin metadirective when(construct={parallel}: do reduction(+: e(6:6)))
  do i = 1, 3
    e(6) = e(6) + i
  end do
  !$omp end metadirective
  !$omp metadirective when(construct={parallel}: single)
  block
    e(7) = e(7) + 6
  end block
  !$omp workshare
  e(8:8) = e(8:8) + 6
  !$omp end workshare nowait
  !$omp scope reduction(+: e(9:9))
  e(9) = e(9) + 6
  !$omp end scope nowait
  !$omp sections
  block
    s(1) = 1
  end block
  s(2) = 2
  !$omp section
  block
    s(3) = 3
  end block
  !$omp section
  s(4) = 4
  !$omp end sections nowait
  !$omp single
  block
    x = 5
  end block
  !$omp end single copyprivate(x)
  !$omp atomic
  copied = copied + x
  !$omp end atomic
  !$omp end parallel
  !$omp end target
  print '(a,*(1x,i0))', 'ends', e
  print '(a,4(1x,i0),a,i0)', 'sections', s, ', copied ', copied

  cells = 1
  odd => cells(1::2)
  !$omp target map(cells, v, w, swapped)
  !$omp atomic capture
  block
    v = odd(1)
    odd(1) = odd(1) + 1
  end block
  !$omp atomic compare capture fail(seq_cst)
  if (odd(2) == 1) then
    odd(2) = 7
  else
    w = odd(2)
  end if
  cells(2) = cells(2) + 1
  !$omp atomic compare capture
  w = odd(2)
  if (odd(2) < 9) odd(2) = 9
  !$omp end atomic
  !$omp atomic compare capture weak
  swapped = cells(4) == 1
  if (swapped) cells(4) = 4
  !$omp end atomic
  !$omp end target
  print '(a,6(1x,i0),1x,l1)', 'atomics', v, cells(:2), w, cells(3:), swapped
end program
