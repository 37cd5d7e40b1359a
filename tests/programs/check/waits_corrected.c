// flags: -fsanitize=offload --offload-arch=cpu
// expect: 7 3 1
// silent
#define FIXED
#include "waits.c"
