/* `malloc`, `new` and their kin, and what C++ needs for static variables. */
#include "heap.h"

void __ferry_private_free(void *memory);

void *aligned_alloc(size_t alignment, size_t bytes) {
  /* The heap's own alignment is the size of a header. */
  alignment = MAX(alignment, sizeof(BlockHeader));
  size_t total;
  char *start = __builtin_add_overflow(bytes, alignment, &total) ? NULL : __ferry_gpu_allocate(total);
  if (!start)
    return NULL;
  char *memory = align_after(start, sizeof(BlockHeader), alignment);
  ((BlockHeader *)memory)[-1] = (BlockHeader){start, bytes};
  return memory;
}

void *malloc(size_t bytes) { return aligned_alloc(1, bytes); }

void free(void *memory) {
  if (!memory)
    return;
  BlockHeader *header = (BlockHeader *)memory - 1;
  if (header->bytes & FROM_ALLOCATOR) {
    header->bytes &= ~FROM_ALLOCATOR;
    __ferry_private_free(memory);
  } else {
    __ferry_gpu_release(header->start);
  }
}

void *calloc(size_t count, size_t size) {
  size_t bytes;
  void *memory = __builtin_mul_overflow(count, size, &bytes) ? NULL : malloc(bytes);
  return memory ? __builtin_memset(memory, 0, bytes) : NULL;
}

void *realloc(void *old, size_t bytes) {
  void *memory = malloc(bytes);
  if (memory && old) {
    __builtin_memcpy(memory, old, MIN(bytes, ((BlockHeader *)old)[-1].bytes));
    free(old);
  }
  return memory;
}

static void *new_object(size_t alignment, size_t bytes) {
  void *memory = aligned_alloc(alignment, bytes);
  if (!memory)
    __ferry_gpu_stop("the device's heap has no room for `new`; FERRY_GPU_HEAP sets its size");
  return memory;
}

/* The operators for an object and for an array, by the two letters of their mangled names. */
#define OPERATORS(new, delete)                                                                                         \
  void *_Z##new##m(size_t bytes) { return new_object(1, bytes); }                                                      \
  void *_Z##new##mSt11align_val_t(size_t bytes, size_t alignment) { return new_object(alignment, bytes); }             \
  void *_Z##new##mRKSt9nothrow_t(size_t bytes, const void *) { return malloc(bytes); }                                 \
  void _Z##delete##Pv(void *memory) { free(memory); }                                                                  \
  void _Z##delete##Pvm(void *memory, size_t) { free(memory); }                                                         \
  void _Z##delete##PvSt11align_val_t(void *memory, size_t) { free(memory); }                                           \
  void _Z##delete##PvmSt11align_val_t(void *memory, size_t, size_t) { free(memory); }
OPERATORS(nw, dl)
OPERATORS(na, da)

/* std::nothrow */
const char _ZSt7nothrow = 0;

/* Makes `std::shared_ptr` count atomically. */
const char __libc_single_threaded = 0;

/* A guard's first byte says that its variable is built; the ABI leaves the rest to us. */
typedef struct {
  unsigned built;
  unsigned lock;
} Guard;

int __cxa_guard_acquire(Guard *guard) {
  acquire(&guard->lock);
  if (!__atomic_load_n(&guard->built, __ATOMIC_RELAXED))
    return 1;
  release(&guard->lock);
  return 0;
}

void __cxa_guard_release(Guard *guard) {
  __atomic_store_n(&guard->built, 1, __ATOMIC_RELEASE);
  release(&guard->lock);
}

/* A device's variables end with its memory, and are not destroyed. */
const char __dso_handle = 0;
INLINE int __cxa_atexit(void (*)(void *), void *, void *) { return 0; }
