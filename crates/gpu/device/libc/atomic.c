/* Atomic accesses to types that no instruction covers. They share one lock. */
#include "../machine.h"

static unsigned lock;

int memcmp(const void *left, const void *right, size_t bytes);

void __ferry_atomic_enter(void) { acquire(&lock); }
void __ferry_atomic_exit(void) { release(&lock); }

/* These have the names of Clang's built-in functions, which C cannot define. */
void load(size_t bytes, void *object, void *result, int order) __asm__("__atomic_load");
void store(size_t bytes, void *object, void *value, int order) __asm__("__atomic_store");
void exchange(size_t bytes, void *object, void *value, void *result, int order) __asm__("__atomic_exchange");
_Bool compare_exchange(size_t bytes, void *object, void *expected, void *value, int success,
                       int failure) __asm__("__atomic_compare_exchange");

void load(size_t bytes, void *object, void *result, int) {
  acquire(&lock);
  __builtin_memcpy(result, object, bytes);
  release(&lock);
}

void store(size_t bytes, void *object, void *value, int order) { load(bytes, value, object, order); }

void exchange(size_t bytes, void *object, void *value, void *result, int) {
  acquire(&lock);
  /* Byte by byte, since the value and the result may be one variable. */
  for (size_t at = 0; at < bytes; at++) {
    char old = ((char *)object)[at];
    ((char *)object)[at] = ((char *)value)[at];
    ((char *)result)[at] = old;
  }
  release(&lock);
}

_Bool compare_exchange(size_t bytes, void *object, void *expected, void *value, int, int) {
  acquire(&lock);
  _Bool equal = memcmp(object, expected, bytes) == 0;
  __builtin_memcpy(equal ? object : expected, equal ? value : object, bytes);
  release(&lock);
  return equal;
}
