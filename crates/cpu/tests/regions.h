/* Short spellings of the markers, so that tests of the middle end and the lowering need no front end. */
extern "C" {
#include "ferry/abi.h"
#include "ferry/markers.h"
}

enum { TEAMS = 1, THREADS = 2, INDEPENDENT = 4, OPTIONAL = 1 };

#define SITE "test.cpp:1:1: directive"
#define REGION(id, begin, ...) if (begin) { { __VA_ARGS__; } __ferry_mark_end(id); }
#define KERNEL(id, ...) REGION(id, __ferry_mark_kernel(id, SITE, 0), __VA_ARGS__)
#define LEAGUE(id, ...) REGION(id, __ferry_mark_teams(id, SITE, 0, 0, 0, 0), __VA_ARGS__)
#define PARALLEL(id, flags, ...) REGION(id, __ferry_mark_parallel(id, SITE, flags, 0), __VA_ARGS__)
#define UP_TO(n) (unsigned long)(n), 0L, 1L, 32, 1
#define LOOP(id, flags, i, n, ...) \
  REGION(id, __ferry_mark_loop(id, SITE, flags, 0, 0, 0, 0, 0, 1, UP_TO(n)), int i = __ferry_mark_index(id, 0); __VA_ARGS__)
#define NEST(id, flags, i, n, j, m, ...) \
  REGION(id, __ferry_mark_loop(id, SITE, flags, 0, 0, 0, 0, 0, 2, UP_TO(n), UP_TO(m)), \
         int i = __ferry_mark_index(id, 0), j = __ferry_mark_index(id, 1); __VA_ARGS__)
#define SUM(id, original, copy) \
  REGION(id, __ferry_mark_reduce(id, SITE, 1, &original, &copy, 1, sizeof copy, 1), \
         *(double *)__ferry_mark_out(id) += *(double *)__ferry_mark_in(id))
