/* Entering and leaving kernels, teams and parallel regions, and the barrier that the last of these relies on.
 *
 * A hardware barrier counts whole warps, but a team may have any size. So every barrier is met by the whole block,
 * and carries a vote: threads that have no part in the region, or have finished it, vote "done" again and again until
 * all do. */
#include "state.h"

/* `src/library.rs` reads the types of these. */
const Context __ferry_gpu_context_type;
const Team __ferry_gpu_team_type;

INLINE void __ferry_gpu_enter_team(unsigned team, unsigned teams, long thread_limit) {
  int limit = thread_limit > 0 ? MIN(thread_limit, __ferry_gpu_threads()) : __ferry_gpu_threads();
  *SELF = (Context){
      .controls = {.threads = limit,
                   .max_active_levels = 1,
                   .default_device = __ferry_gpu_environment.device_number,
                   .schedule = omp_sched_static,
                   .chunk = 1,
                   .allocator = omp_default_mem_alloc},
      .team = team,
      .teams = teams,
      .thread_limit = limit,
  };
}

INLINE void __ferry_gpu_enter_kernel(void) {
  unsigned thread = __ferry_gpu_thread(), threads = __ferry_gpu_threads();
  __builtin_assume(thread < threads);
  __builtin_assume(threads <= MAX_BLOCK_THREADS);
  __ferry_gpu_enter_team(0, 1, 0);
}

/* The size of the league: that of the grid, where the clause allows it. */
INLINE QUERY unsigned __ferry_gpu_league(long fewest, long most) {
  if (most <= 0)
    return __ferry_gpu_blocks();
  return MIN(MAX(fewest > 0 ? fewest : most, __ferry_gpu_blocks()), MIN(most, __INT_MAX__));
}

/* Moves the thread into a new region. */
static INLINE void descend(long threads) {
  Context *self = SELF;
  if (self->level++ == 0) {
    long wished = threads > 0 ? threads : self->controls.threads;
    self->outer_threads = self->controls.max_active_levels > 0 ? MIN(wished, self->thread_limit) : 1;
  }
  self->task_depth = self->taskgroup_depth = self->cancelled_taskgroup = self->in_final = 0;
  self->barriers = self->holds_iteration = 0;
}

/* The whole block calls this once it has descended. Non-zero in the threads that run the region. */
static INLINE int start(void) {
  if (cancellation()) {
    if (__ferry_gpu_thread() == 0)
      TEAM->parallel_cancelled = TEAM->worksharing_cancelled = 0;
    __ferry_gpu_barrier(0);
  }
  return __ferry_gpu_thread() < (unsigned)SELF->outer_threads;
}

/* Waits for the end of the outermost region, taking part in its barriers meanwhile. */
INLINE void __ferry_gpu_join(void) {
  while (__ferry_gpu_barrier(1) != __ferry_gpu_threads()) {
  }
}

INLINE int __ferry_barrier(void) {
  if (team_size() == 1)
    return 0;
  unsigned idle = __ferry_gpu_threads() - team_size();
  int deserted = __ferry_gpu_barrier(0) != idle;
  if (cancellation()) {
    SELF->barriers++;
    if (deserted && __atomic_load_n(&TEAM->parallel_cancelled, __ATOMIC_RELAXED))
      return 1;
  }
  if (deserted)
    __ferry_gpu_stop("some threads of a team waited at a barrier that others never reached");
  return 0;
}

/* ---- SPMD mode: every thread of the block meets the region. */

INLINE int __ferry_gpu_spmd_enter(Context *saved, long threads) {
  *saved = *SELF;
  descend(threads);
  return start();
}

INLINE void __ferry_gpu_spmd_leave(const Context *saved) { *SELF = *saved; }

/* ---- General mode, and nested regions in either mode: one thread meets the region. */

/* Whether a region met now is run by the workers too. If so, the caller first puts its captures in shared memory. */
INLINE QUERY int __ferry_gpu_has_workers(void) { return SELF->level == 0; }

INLINE void __ferry_gpu_fork(Context *saved, long threads, unsigned region) {
  *saved = *SELF;
  descend(threads);
  if (saved->level == 0) {
    TEAM->region = region;
    TEAM->context = *SELF;
    __ferry_gpu_barrier(0);
    start();
  }
}

INLINE void __ferry_gpu_unfork(const Context *saved) {
  *SELF = *saved;
  if (saved->level == 0)
    __ferry_gpu_join();
}

/* A worker's wait for the next region that it has a part in, which it follows with a join. 0 ends the kernel. */
INLINE unsigned __ferry_gpu_await_region(void) {
  for (;;) {
    __ferry_gpu_barrier(0);
    unsigned region = TEAM->region;
    if (region == 0)
      return 0;
    *SELF = TEAM->context;
    if (start())
      return region;
    __ferry_gpu_join();
  }
}

INLINE void __ferry_gpu_dismiss_workers(void) {
  TEAM->region = 0;
  __ferry_gpu_barrier(0);
}
