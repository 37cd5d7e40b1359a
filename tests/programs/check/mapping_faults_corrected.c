// flags: -fsanitize=offload --offload-arch=cpu
// expect: done
// silent
#include <stdio.h>
#define FIXED
#include "mapping_faults.c"
__attribute__((destructor)) static void finish(void) { puts("done"); }
