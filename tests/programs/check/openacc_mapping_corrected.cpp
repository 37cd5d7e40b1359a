// flags: -fsanitize=offload --offload-arch=cpu
// expect: done
// silent
#define FIXED
#include "openacc_mapping.cpp"
