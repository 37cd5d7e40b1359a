! A procedure pointer is a variable, in every data-sharing clause.
! expect: private 1 2
! expect: default 1 2
! expect: firstprivate 2 2 last 1
! expect: copyprivate 2 2
! expect: threadprivate 1 2
! expect: copyin 2 2
! expect: tasks 1 2 shared 2
! expect: target 2
module rules_m
  implicit none
  abstract interface
    integer function rule_i()
    end function
  end interface
  private :: rule_i
  procedure(rule_i), pointer :: rule => null(), own => null()
  !$omp threadprivate(own)
contains
  integer function one()
    one = 1
  end function
  integer function two()
    !$omp declare target enter(two) indirect
    two = 2
  end function
end module

program main
  use rules_m
  use omp_lib
  implicit none
  interface
    integer function described()
    end function
  end interface
  pointer :: described
  procedure(integer), pointer :: loose
  integer :: seen(0:1), i

  !$omp parallel num_threads(2) private(rule)
  rule => one
  if (omp_get_thread_num() == 1) rule => two
  !$omp barrier
  seen(omp_get_thread_num()) = rule()
  !$omp end parallel
  print '(a,2(1x,i0))', 'private', seen

  !$omp parallel num_threads(2) default(private) shared(seen)
  described => one
  if (omp_get_thread_num() == 1) described => two
  !$omp barrier
  seen(omp_get_thread_num()) = described()
  !$omp end parallel
  print '(a,2(1x,i0))', 'default', seen

  loose => two
  !$omp parallel do num_threads(2) firstprivate(loose) lastprivate(loose)
  do i = 0, 1
    seen(i) = loose()
    loose => one
  end do
  print '(a,2(1x,i0),a,i0)', 'firstprivate', seen, ' last ', loose()

  !$omp parallel num_threads(2) private(rule)
  rule => one
  !$omp single
  rule => two
  !$omp end single copyprivate(rule)
  seen(omp_get_thread_num()) = rule()
  !$omp end parallel
  print '(a,2(1x,i0))', 'copyprivate', seen

  !$omp parallel num_threads(2)
  own => one
  if (omp_get_thread_num() == 1) own => two
  !$omp barrier
  seen(omp_get_thread_num()) = own()
  !$omp end parallel
  print '(a,2(1x,i0))', 'threadprivate', seen

  !$omp parallel num_threads(2)
  own => one
  !$omp end parallel
  own => two
  !$omp parallel num_threads(2) copyin(own)
  seen(omp_get_thread_num()) = own()
  !$omp end parallel
  print '(a,2(1x,i0))', 'copyin', seen

  !$omp parallel num_threads(2) private(rule)
  !$omp single
  do i = 0, 1
    rule => one
    if (i == 1) rule => two
    !$omp task
    seen(i) = rule()
    !$omp end task
  end do
  !$omp task
  loose => two
  !$omp end task
  !$omp end single
  !$omp end parallel
  print '(a,2(1x,i0),a,i0)', 'tasks', seen, ' shared ', loose()

  rule => two
  !$omp target map(from: i) firstprivate(rule)
  i = rule()
  !$omp end target
  print '(a,1x,i0)', 'target', i
end program
