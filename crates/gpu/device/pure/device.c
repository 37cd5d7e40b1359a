/* The questions whose answers are known at build time, so that the code which they rule out is never judged. */
#include "../machine.h"
#include <ferry/markers.h>
#include <omp.h>

INLINE int omp_is_initial_device(void) { return 0; }

INLINE int __ferry_acc_on_device(int type) {
  return type == ACC_NOT_HOST || type == (__ferry_mark_copy() == COPY_SIMT ? ACC_SIMT : ACC_NVIDIA);
}
