//! The runtime's entry points that only CPU-lowered code calls, on the host and on the CPU device alike.
//!
//! Arguments named as in `include/ferry/markers.h` mean the same as there. No entry point unwinds.
//!
//! ```c
//! /* Each returns once every team or thread has run `body(environment)` and their tasks are complete. */
//! void __ferry_fork_teams(const char *site, unsigned teams_flags, long fewest, long most, long thread_limit,
//!                         void (*body)(void *), void *environment);
//! void __ferry_fork_parallel(const char *site, unsigned parallel_flags, long threads,
//!                            void (*body)(void *), void *environment);
//!
//! /* Shares the iterations [0, count) among the levels in `loop_flags`. `start` returns this thread's first range and
//!  * `next` the following ones, in rising order. An empty range (begin == end) ends the loop, and `next` is not
//!  * called after it. `state` is a `LoopState` in the caller's frame; a cancelled loop just abandons it. Under
//!  * `Schedule::Default` or `Static` with both chunks 0, the first range is the only one and `next` need not be called. */
//! struct range { unsigned long begin, end; };
//! struct range __ferry_loop_start(void *state, unsigned loop_flags, unsigned schedule, long chunk, long team_chunk,
//!                                 unsigned long count);
//! struct range __ferry_loop_next(void *state);
//!
//! /* Bracket the combining of one private copy into `original`; both get the same arguments. Where the flags promise
//!  * that all threads or teams arrive and NOWAIT is absent, they enter in order, so results repeat from run to run. */
//! void __ferry_reduce_enter(unsigned reduce_flags, const void *original);
//! void __ferry_reduce_exit(unsigned reduce_flags, const void *original);
//!
//! /* In a region with the flag SPLIT: the threads that this call of the body runs, and `__ferry_loop_start` under a
//!  * static schedule for one of them. Such a body meets each barrier, and each reduction that all threads reach, once. */
//! struct range __ferry_split_threads(void);
//! struct range __ferry_split_loop_start(void *state, unsigned loop_flags, long chunk, long team_chunk,
//!                                       unsigned long count, unsigned thread);
//!
//! /* Now and then gives way to the other threads that share this system thread, if there are any. */
//! void __ferry_poll(void);
//!
//! /* Which of the CPU devices this thread works for, from 0; 0 on the host. It is constant during any one call of a
//!  * kernel or routine, so calls may be merged and hoisted. */
//! unsigned __ferry_cpu_ordinal(void);
//! ```

use std::ffi::c_void;

/// An outlined region.
pub type RegionFn = unsafe extern "C" fn(environment: *mut c_void);

/// The iterations `begin..end`; returned in two registers (`{ i64, i64 }` in LLVM's terms).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Range {
    pub begin: u64,
    pub end: u64,
}

/// Room for one thread's progress through one loop. The caller need not initialise it.
pub type LoopState = [u64; 16];
