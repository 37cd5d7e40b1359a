! flags: -fsanitize=offload --offload-arch=cpu
! expect: 8 6 8
! silent
#define FIXED
#include "openacc_faults.F90"
