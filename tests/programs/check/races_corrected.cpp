// flags: -fsanitize=offload --offload-arch=cpu
// expect: 496 31 220
// silent
#define FIXED
#include "races.cpp"
