/* Who runs which iterations of a loop that has a schedule. `src/lower/loops.rs` builds the loops around these.
 *
 * Chunks are always dealt in turn. For `dynamic` and `guided` that is one of the orders that the standard allows, and
 * a warp could not use a better one, since its threads advance together. */
#include "state.h"

typedef unsigned long Count;

static INLINE Count divide_up(Count length, Count parts) { return length / parts + (length % parts != 0); }

/* Where part `number` starts when `length` is cut into nearly equal `parts`. */
static INLINE Count even_start(Count length, Count parts, Count number) {
  return number >= parts ? length : number * (length / parts) + MIN(number, length % parts);
}

static INLINE Count chunk_start(Count length, Count chunk, Count number) {
  Count start;
  return __builtin_mul_overflow(number, chunk, &start) ? length : MIN(start, length);
}

/* Each round gives every thread one chunk, and together half of what is left. */
static Count guided_start(Count length, Count smallest, Count threads, Count number) {
  Count start = 0;
  for (;; number -= threads) {
    Count chunk = divide_up(length - start, 2 * threads);
    if (chunk <= smallest || number < threads)
      return start + chunk_start(length - start, MAX(chunk, smallest), number);
    start += chunk * threads;
  }
}

/* Where the league's chunk `number` starts; `length` if there is no such chunk. */
INLINE QUERY Count __ferry_gpu_team_chunk(long chunk, Count length, Count number) {
  return chunk > 0 ? chunk_start(length, chunk, number) : even_start(length, SELF->teams, number);
}

/* Likewise for the chunks of a team's threads. */
INLINE QUERY Count __ferry_gpu_thread_chunk(unsigned schedule, long chunk, Count length, Count number) {
  if (schedule == SCHEDULE_RUNTIME) {
    unsigned kind = SELF->controls.schedule & ~omp_sched_monotonic;
    schedule = kind == omp_sched_static   ? SCHEDULE_STATIC
               : kind == omp_sched_guided ? SCHEDULE_GUIDED
                                          : SCHEDULE_DYNAMIC;
    chunk = SELF->controls.chunk;
  }
  if (schedule == SCHEDULE_STATIC && chunk <= 0)
    return even_start(length, team_size(), number);
  if (schedule == SCHEDULE_GUIDED)
    return guided_start(length, MAX(chunk, 1), team_size(), number);
  return chunk_start(length, MAX(chunk, 1), number);
}
