// flags: -fsanitize=offload --offload-arch=cpu
// expect: 1 7 9
// silent
#define FIXED
#include "far_and_in_headers.cpp"
