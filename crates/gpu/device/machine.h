/* The GPU as the device library sees it. No function declared here has a body: `src/emit` binds each to a PTX
 * instruction or to the emulator. `ferry_abi::gpu::Machine` states their rules.
 *
 * Names in capitals that are defined nowhere are constants of `ferry-abi`, given by `build.rs`. */
#pragma once

#include <stddef.h>

#define INLINE __attribute__((always_inline))
/* A function with no effect. Every thread may repeat one in place of the team's main thread. */
#define QUERY __attribute__((pure))

unsigned __ferry_gpu_thread(void) __attribute__((const));
unsigned __ferry_gpu_threads(void) __attribute__((const));
unsigned __ferry_gpu_block(void) __attribute__((const));
unsigned __ferry_gpu_blocks(void) __attribute__((const));
void *__ferry_gpu_shared(void) __attribute__((const));
unsigned __ferry_gpu_barrier(unsigned vote) __attribute__((convergent));
unsigned __ferry_gpu_shuffle(unsigned mask, unsigned value, unsigned lane) __attribute__((convergent));
void __ferry_gpu_pause(void);
unsigned long __ferry_gpu_nanoseconds(void);
_Noreturn void __ferry_gpu_trap(void);
int __ferry_gpu_print(const char *format, const void *arguments);
void *__ferry_gpu_allocate(size_t bytes) __attribute__((malloc));
void __ferry_gpu_release(void *memory);

/* `ferry_abi::gpu::Environment` */
typedef struct {
  volatile char *fault;
  int device_number;
  int device_count;
  unsigned cancellation;
  unsigned requires;
} Environment;

extern const Environment __ferry_gpu_environment;

/* Ends the kernel. The host prints the parts, which end with a null, as the reason. */
_Noreturn void __ferry_gpu_fail(const char *const *parts) __attribute__((cold));
#define FAIL(...) __ferry_gpu_fail((const char *const[]){__VA_ARGS__, NULL})
_Noreturn void __ferry_gpu_stop(const char *reason) __attribute__((cold));

static inline INLINE int try_lock(unsigned *lock) {
  unsigned free = 0;
  return __atomic_compare_exchange_n(lock, &free, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* From sm_70 on each thread has its own program counter and is never starved, so the holder gets to release the lock
 * even while the rest of its warp spins here. */
static inline INLINE void acquire(unsigned *lock) {
  while (!try_lock(lock)) {
    do
      __ferry_gpu_pause();
    while (__atomic_load_n(lock, __ATOMIC_RELAXED));
  }
}

static inline INLINE void release(unsigned *lock) { __atomic_store_n(lock, 0, __ATOMIC_RELEASE); }

#define MIN(a, b) __builtin_elementwise_min(a, (__typeof__(a))(b))
#define MAX(a, b) __builtin_elementwise_max(a, (__typeof__(a))(b))

/* The first address from `memory` on that leaves `header` bytes before it and has the alignment, a power of two. */
static inline INLINE char *align_after(char *memory, size_t header, size_t alignment) {
  return memory + header + (-(size_t)(memory + header) & (alignment - 1));
}
