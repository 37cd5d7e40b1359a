// flags: -fsanitize=offload --offload-arch=cpu
// env: FERRY_CHECK=no-races
// expect: 8457
// silent
#define FIXED
#include "long_loops.c"
