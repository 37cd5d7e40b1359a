// flags: -fsanitize=offload --offload-arch=cpu
// expect: 772 14 273 304 123 3
// silent
#define FIXED
#include "races_of_phases.cpp"
