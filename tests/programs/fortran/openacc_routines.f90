! The data routines take a whole array or section, or a first element and a length of any integer kind.
! not-on host: it shows two memories
! expect: present T T F, then F
! expect: 1 2 3 4 9 9 7 8, named T
program routines
  use openacc
  implicit none
  integer :: a(8) = [1, 2, 3, 4, 5, 6, 7, 8], b(2, 2), unused
  logical :: whole, part
  character(40) :: name

  call acc_copyin(a)
  call acc_pcreate(b(1, 2), 8)
  whole = acc_is_present(a)
  part = acc_is_present(b(:, 2))
  write (*, '(a,3(1x,l1))', advance='no') 'present', whole, part, acc_is_present(b(1, 1), 4_8)
  call acc_delete_async(b(1, 2), 8_8, 1)
  a = 9
  call acc_update_device_async(a(5:6), async_arg=2)
  call acc_wait_all()
  a = 0
  call acc_copyout(a)
  print '(a,l1)', ', then ', acc_is_present(a) .or. acc_is_present(b(:, 2))
  call acc_get_property_string(0, acc_get_device_type(), acc_property_name, name)
  print '(7(i0,1x),i0,a,l1)', a, ', named ', len_trim(name) > 0 .and. index(name, char(0)) == 0
!$acc serial copyout(unused)
  unused = 0
!$acc end serial
end
