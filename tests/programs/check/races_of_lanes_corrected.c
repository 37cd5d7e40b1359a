// flags: -fsanitize=offload --offload-arch=cpu
// expect: 8390936 476 21 247 34 28
// silent
#define FIXED
#include "races_of_lanes.c"
