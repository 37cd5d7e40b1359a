! The modules of OpenMP and OpenACC. They hold only interfaces and constants, so there is nothing to link.

module omp_lib_kinds
  implicit none
  include 'omp_lib_kinds.h'
end module

module omp_lib
  use omp_lib_kinds
  implicit none
  include 'omp_lib_routines.h'
end module

module openacc
  implicit none
  include 'openacc_lib.h'
end module
