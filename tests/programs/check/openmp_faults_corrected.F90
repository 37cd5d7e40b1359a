! flags: -fsanitize=offload --offload-arch=cpu
! expect: 100
! silent
#define FIXED
#include "openmp_faults.F90"
