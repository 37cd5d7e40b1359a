/* Reductions. Every call is inlined, so the size, the flags and the functions are constants. */
#include "state.h"

typedef void Combine(void *out, void *in, void *captures);
/* The combiner as one atomic instruction. */
typedef void CombineAtomically(void *out, const void *in);

typedef struct {
  long bytes;
  Combine *combine;
  void *captures;
  CombineAtomically *atomically;
} Reduction;

static unsigned lock;

#define COMBINE_BY_EXCHANGE(Word)                                                                                      \
  if (reduction.bytes == sizeof(Word) && (size_t)original % sizeof(Word) == 0) {                                       \
    Word seen = __atomic_load_n((Word *)original, __ATOMIC_RELAXED), next;                                             \
    do {                                                                                                               \
      next = seen;                                                                                                     \
      reduction.combine(&next, value, reduction.captures);                                                             \
    } while (next != seen &&                                                                                           \
             !__atomic_compare_exchange_n((Word *)original, &seen, next, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED));      \
    return;                                                                                                            \
  }

/* Combines one trivial value into the original, safely against other threads. */
static INLINE void commit(Reduction reduction, void *original, void *value) {
  if (reduction.atomically)
    return reduction.atomically(original, value);
  COMBINE_BY_EXCHANGE(unsigned char)
  COMBINE_BY_EXCHANGE(unsigned short)
  COMBINE_BY_EXCHANGE(unsigned)
  COMBINE_BY_EXCHANGE(unsigned long)
  acquire(&lock);
  reduction.combine(original, value, reduction.captures);
  release(&lock);
}

/* The first `lanes` lanes of a warp call this, and lane 0 gets their total. */
static INLINE void reduce_warp(Reduction reduction, Partial *mine, unsigned lanes) {
  unsigned lane = __ferry_gpu_thread() % WARP_SIZE, mask = ~0u >> (WARP_SIZE - lanes);
#pragma clang loop unroll(full)
  for (unsigned distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
    int takes = lane < distance && lane + distance < lanes;
    Partial other;
#pragma clang loop unroll(full)
    for (unsigned word = 0; word < SHUFFLED_BYTES / sizeof(unsigned); word++)
      if (word * sizeof(unsigned) < (size_t)reduction.bytes)
        other.words[word] = __ferry_gpu_shuffle(mask, mine->words[word], takes ? lane + distance : lane);
    if (takes)
      reduction.combine(mine, &other, reduction.captures);
  }
}

/* Each warp's lane 0 brings its total, and thread 0 gets the team's. A team has few warps, so a plain loop is shorter
 * than another round of shuffles, and keeps fewer registers. */
static INLINE void reduce_warps(Reduction reduction, Partial *mine) {
  unsigned thread = __ferry_gpu_thread(), warps = (team_size() + WARP_SIZE - 1) / WARP_SIZE;
  if (warps == 1)
    return;
  if (thread % WARP_SIZE == 0)
    __builtin_memcpy(&TEAM->partials[thread / WARP_SIZE], mine, reduction.bytes);
  __ferry_gpu_barrier(0);
  if (thread == 0)
#pragma clang loop unroll(disable)
    for (unsigned warp = 1; warp < warps; warp++) {
      Partial other;
      __builtin_memcpy(&other, &TEAM->partials[warp], reduction.bytes);
      reduction.combine(mine, &other, reduction.captures);
    }
  /* The next reduction must not overwrite the partials before they are read. */
  __ferry_gpu_barrier(0);
}

INLINE void __ferry_gpu_reduce(unsigned flags, char *original, char *copy, long count, long bytes, int trivial,
                               Combine *combine, void *captures, CombineAtomically *atomically) {
  Reduction reduction = {bytes, combine, captures, atomically};
  if (!trivial) {
    acquire(&lock);
    for (long element = 0; element < count; element++)
      combine(original + element * bytes, copy + element * bytes, captures);
    release(&lock);
    return;
  }
  /* After a cancellation some threads may not get here. */
  int together = (flags & REDUCE_THREADS) && !(flags & REDUCE_NOWAIT) && !cancellation() && SELF->level == 1;
  for (long element = 0; element < count; element++) {
    if (!together || bytes > SHUFFLED_BYTES) {
      commit(reduction, original + element * bytes, copy + element * bytes);
      continue;
    }
    unsigned thread = __ferry_gpu_thread();
    Partial mine = {};
    __builtin_memcpy(&mine, copy + element * bytes, bytes);
    reduce_warp(reduction, &mine, MIN(team_size() - thread / WARP_SIZE * WARP_SIZE, WARP_SIZE));
    /* For an array, two barriers per element would cost more than one commit per warp. */
    if (count == 1)
      reduce_warps(reduction, &mine);
    if (count == 1 ? thread == 0 : thread % WARP_SIZE == 0)
      commit(reduction, original + element * bytes, &mine);
  }
}
