// flags: -fsanitize=offload --offload-arch=cpu
// expect: 1000 2 ac 127
// silent
#define FIXED
#include "waits_and_strings.c"
