! Locals start as zero, and nothing that outlives a call is touched.
! flags: -finit-local-zero
! expect: 42 0 0 0 0 0
! expect: 1 0 1 7
! expect: 2 0 2 7
subroutine show(n)
  integer :: store(10), count, next
  character(3) :: word
  character(n) :: words(2)
  common /c/ store
  equivalence (store(3), count), (count, next)
  namelist /input/ listed
  print '(*(i0,:,1x))', next, ichar(word(1:1)), ichar(word(3:3)), ichar(words(2)(n:n)), listed, k
end
subroutine saved(n, given)
  integer :: calls, scratch(n), given
  character(2) :: repeat
  save
  calls = calls + 1
  call inner
  scratch = 5
contains
  subroutine inner
    integer :: kept, twin
    character(2) :: word
    equivalence (kept, twin)
    save kept
    twin = twin + 1
    print '(*(i0,:,1x))', calls, scratch(n) + ichar(word(2:2)) + ichar(repeat(1:1)), kept, given
  end
end
program p
  integer :: store(10)
  common /c/ store
  store = 42
  call show(4)
  call saved(3, 7)
  call saved(3, 7)
end
