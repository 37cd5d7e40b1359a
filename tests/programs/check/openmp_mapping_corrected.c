// flags: -fsanitize=offload --offload-arch=cpu
// expect: done
// silent
#include <stdio.h>
#define FIXED
#include "openmp_mapping.c"
__attribute__((destructor)) static void finish(void) { puts("done"); }
