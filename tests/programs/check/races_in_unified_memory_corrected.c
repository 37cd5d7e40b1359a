// flags: -fsanitize=offload --offload-arch=cpu
// expect: 225 7
// silent
#define FIXED
#include "races_in_unified_memory.c"
