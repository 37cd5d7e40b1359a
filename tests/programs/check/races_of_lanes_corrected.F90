! flags: -fsanitize=offload --offload-arch=cpu
! expect: 528756 501
! silent
#define FIXED
#include "races_of_lanes.F90"
