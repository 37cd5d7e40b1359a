/* What every benchmark shares. A benchmark prints its kernel's best time in seconds, and fails if the result is wrong.
 * The runner defines SPELLING as one of these, for each that the file's `spellings:` line names. */
#define PLAIN 1   /* one combined OpenMP directive */
#define SIMD 2    /* the same with `simd` */
#define SPLIT 3   /* the same as nested directives */
#define OPENACC 4

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Runs the statement `repeats` times, and lowers `best` to the shortest. */
#define TIME(best, repeats, ...)                                                                                       \
  for (int repeat = 0; repeat < (repeats); repeat++) {                                                                 \
    double start = now();                                                                                              \
    __VA_ARGS__;                                                                                                       \
    best = fmin(best, now() - start);                                                                                  \
  }

/* Hides a size from the optimiser, as a real program's input would. */
static inline long opaque(long value) {
  volatile long hidden = value;
  return hidden;
}

static inline double *doubles(long count) { return (double *)aligned_alloc(64, count * sizeof(double)); }

/* Returns the exit status. */
static inline int finish(double seconds, int right) {
  if (right)
    printf("%.9f\n", seconds);
  else
    fprintf(stderr, "the result is wrong\n");
  return !right;
}
