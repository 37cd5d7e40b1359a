// flags: -fsanitize=offload --offload-arch=cpu
// expect: 1 28 3 12 6
// silent
#define FIXED
#include "races_of_members.c"
