//! Races between the iterations of a loop that teams or threads share, whichever threads happen to run them.
//!
//! For each level of sharing, every 4 bytes of a region remember one iteration that read them and the last that wrote
//! them. Two accesses race if they begin at the same byte, in different iterations of one execution of a loop, and one
//! writes. The threads of a team agree on a number for that execution without talking: each derives it from the
//! team's [`Label`], in the same steps.

use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use ferry_abi::check::AccessFlags;
use ferry_abi::parallel::LoopFlags;

use super::access::with_thread;
use super::fault::{self, Access};
use super::region::{MOST_PLACES, Origin, Region, zeroed};
use super::world;
use crate::device::mapping::{Name, Span};
use crate::host::{self, Label};
use crate::report::Site;

const LEVELS: [LoopFlags; 2] = [LoopFlags::TEAMS, LoopFlags::THREADS];
const GRANULE: usize = 4;

// A mark's fields, from the lowest: the place's number, the byte within the granule, the iteration, the execution.
const BYTE_SHIFT: u32 = MOST_PLACES.ilog2();
const ITERATION_SHIFT: u32 = BYTE_SHIFT + GRANULE.ilog2();
const ITERATION: u64 = u32::MAX as u64 >> ITERATION_SHIFT << ITERATION_SHIFT;
const PLACE: u64 = MOST_PLACES as u64 - 1;

/// For each level: the marks of the read and the write of each granule.
#[derive(Default)]
pub struct Shadows([OnceLock<Box<[[AtomicU64; 2]]>>; 2]);

/// Where a thread is.
pub struct Iterations {
    /// For each level, the execution and iteration as in a mark; 0 where nothing is judged.
    stamps: [u64; 2],
    /// For each loop that the thread is in, its level and the stamps outside it.
    loops: Vec<(usize, [u64; 2])>,
    locks: c_int,
}

impl Iterations {
    pub const NONE: Iterations = Iterations { stamps: [0; 2], loops: Vec::new(), locks: 0 };

    #[inline(always)]
    pub fn are_judged(&self) -> bool {
        self.stamps[0] | self.stamps[1] != 0
    }

    #[inline(always)]
    pub fn check(&self, region: &Region, access: &Access, offset: usize) {
        if self.are_judged() && self.locks <= 0 && !access.has(AccessFlags::ORDERED) && !access.span.is_empty() {
            self.mark(region, access, offset);
        }
    }

    fn mark(&self, region: &Region, access: &Access, offset: usize) {
        for (shadow, &stamp) in region.shadows.0.iter().zip(&self.stamps).filter(|&(_, &stamp)| stamp != 0) {
            // SAFETY: they are integers.
            let [read, write] =
                &shadow.get_or_init(|| unsafe { zeroed(region.bytes.div_ceil(GRANULE)) })[offset / GRANULE];
            let mark = stamp | ((offset % GRANULE) as u64) << BYTE_SHIFT | u64::from(fault::number(access.place));
            let is_sibling = |other: u64| (other ^ mark) & !(ITERATION | PLACE) == 0;
            let races = |other: u64| is_sibling(other) && (other ^ mark) & ITERATION != 0;
            let (last_read, last_write) = (read.load(Relaxed), write.load(Relaxed));
            if races(last_write) {
                fault::race(access, region, offset, "writes", (last_write & PLACE) as u16);
            } else if access.writes && races(last_read) {
                fault::race(access, region, offset, "reads", (last_read & PLACE) as u16);
            }
            if access.writes {
                write.store(mark, Relaxed);
            } else if !is_sibling(last_read) {
                read.store(mark, Relaxed);
            }
        }
    }
}

/// The next in a sequence that no other is likely to meet. 0, which means no judging, stays.
fn advance(execution: u32) -> u32 {
    let shifted = execution ^ execution << 13;
    let shifted = shifted ^ shifted >> 17;
    shifted ^ shifted << 5
}

fn relabel(edit: impl FnOnce(&mut Label)) -> Label {
    let mut label = host::label();
    edit(&mut label);
    host::set_label(label);
    label
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_fork(level: c_uint) {
    static FORKS: AtomicU32 = AtomicU32::new(1);
    let fresh = if fault::OPTIONS.races { FORKS.fetch_add(1, Relaxed).wrapping_mul(0x9e37_79b1) } else { 0 };
    let excused = LoopFlags::from_bits_retain(host::label().excused);
    with_thread(|thread| {
        relabel(|label| match LoopFlags::from_bits_retain(level) {
            LoopFlags::TEAMS => *label = Label { executions: [fresh, 0], ..Label::default() },
            _ => {
                // The new threads have yet to tell themselves apart.
                label.excused = (excused - LoopFlags::THREADS).bits();
                (label.executions, label.outer) = ([advance(label.executions[0]), fresh], thread.iterations.stamps[0]);
            }
        });
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_loop(levels: c_uint) {
    let level = usize::from(!LoopFlags::from_bits_retain(levels).contains(LoopFlags::TEAMS));
    let label = relabel(|label| label.executions[level] = advance(label.executions[level]));
    with_thread(|thread| {
        let iterations = &mut thread.iterations;
        iterations.loops.push((level, iterations.stamps));
        iterations.stamps = [label.outer, 0];
        iterations.stamps[level] = u64::from(label.executions[level]) << u32::BITS;
        iterations.excuse(label.excused);
    });
}

impl Iterations {
    fn excuse(&mut self, levels: c_uint) {
        let is_excused = |&(_, level): &(_, LoopFlags)| level.bits() & levels != 0;
        self.stamps.iter_mut().zip(LEVELS).filter(is_excused).for_each(|(stamp, _)| *stamp = 0);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_iteration(number: u64) {
    with_thread(|thread| {
        let Iterations { stamps, loops, .. } = &mut thread.iterations;
        if let Some(stamp) = loops.last().map(|&(level, _)| &mut stamps[level]).filter(|stamp| **stamp != 0) {
            *stamp = *stamp & !ITERATION | number << ITERATION_SHIFT & ITERATION;
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_loop_end() {
    with_thread(|thread| {
        let iterations = &mut thread.iterations;
        iterations.stamps = iterations.loops.pop().map_or([0; 2], |(_, stamps)| stamps);
        iterations.excuse(host::label().excused);
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_guard(change: c_int) {
    // A lock that `omp_test_lock` took was not counted.
    with_thread(|thread| thread.iterations.locks = (thread.iterations.locks + change).max(0));
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_excuse(levels: c_uint) {
    relabel(|label| label.excused |= levels);
    with_thread(|thread| thread.iterations.excuse(levels));
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_share(site: Site, name: Name, address: usize, bytes: usize) {
    if fault::OPTIONS.races && bytes > 0 {
        world::change().follow_device(Arc::new(Region::new(Origin::Local, name, site, Span::at(0, bytes), address)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_unshare(address: usize) {
    if fault::OPTIONS.races {
        world::change().forget_device(Span::at(address, 0));
    }
}
