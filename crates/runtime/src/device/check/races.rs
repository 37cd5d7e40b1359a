//! Races between the iterations of a loop that teams or threads share, whichever threads happen to run them, and
//! between the teams or threads themselves outside such loops.
//!
//! At each of the two levels, a thread has a *stamp*: an *execution*, which is one run of a loop or the code between two
//! barriers, and an *actor*, which is the iteration or else the team's or thread's number. Every granule of a region
//! remembers the stamps of a read and of the last write. Two accesses race if they begin at the same byte, have the same
//! execution and different actors, and one writes. Threads agree on an execution's number without talking: each derives
//! it from their region's [`Label`], in the same steps.

use std::ffi::{c_int, c_long, c_uint};
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use ferry_abi::check::{AccessFlags, GRANULE};
use ferry_abi::parallel::LoopFlags;
use parking_lot::Mutex;

use super::access::{Access, with_thread};
use super::region::{Origin, Region};
use super::report::{self, OPTIONS};
use super::{fault, world};
use crate::device::mapping::{Name, Span};
use crate::host::{self, Label};
use crate::report::Site;

const LEVELS: [LoopFlags; 2] = [LoopFlags::TEAMS, LoopFlags::THREADS];
const TEAMS: usize = 0;
const THREADS: usize = 1;

// A mark's fields, from the lowest: the place's number, the byte within the granule, the actor, the execution.
const PLACE: u64 = (1 << 12) - 1;
const BYTE_SHIFT: u32 = PLACE.count_ones();
const ACTOR_SHIFT: u32 = BYTE_SHIFT + GRANULE.ilog2();
/// The field, and as its value the actor that stands for several readers.
const ACTOR: u64 = u32::MAX as u64 >> ACTOR_SHIFT << ACTOR_SHIFT;

/// The latest construct that spread work over teams.
static LEAGUE: Mutex<Site> = Mutex::new(Site::NONE);

/// What a region remembers of each granule.
#[derive(Default)]
pub struct Marks {
    /// For each level, the marks of a read and of the last write.
    levels: [OnceLock<Box<[[AtomicU64; 2]]>>; 2],
    /// The number of the `nowait` or `async` operation that last wrote it.
    operations: OnceLock<Box<[AtomicU32]>>,
}

/// Memory for each granule, which costs nothing until it is written.
///
/// # Safety
/// Zeroes are a valid `T`.
unsafe fn zeroed<T>(region: &Region) -> Box<[T]> {
    // SAFETY: the caller's contract.
    unsafe { Box::new_zeroed_slice(region.bytes.div_ceil(GRANULE)).assume_init() }
}

impl Marks {
    #[inline(always)]
    fn of(region: &Region) -> &Marks {
        region.marks.get_or_init(Box::default)
    }

    /// The first of these bytes whose writing operation `find` knows. Only whole granules count.
    pub fn find_writer<T>(&self, offsets: Range<usize>, find: impl Fn(u32) -> Option<T>) -> Option<(usize, T)> {
        let (operations, mut last) = (self.operations.get()?, 0);
        (offsets.start.div_ceil(GRANULE)..offsets.end / GRANULE).find_map(|granule| {
            let number = operations[granule].load(Relaxed);
            (std::mem::replace(&mut last, number) != number).then(|| Some((granule * GRANULE, find(number)?)))?
        })
    }
}

/// Who the other party to a race is.
#[derive(Clone, Copy)]
pub enum Rival {
    Iteration,
    Team,
    Thread,
}

/// Where a thread is. Each array has the teams' level, then the threads'.
#[derive(Clone, Copy)]
struct Standing {
    site: Site,
    /// 0 where nothing is judged.
    stamps: [u64; 2],
    /// The latest execution that has been numbered; 0 if that level has a single member or cannot be judged.
    executions: [u32; 2],
    /// Whether the actor is an iteration.
    iterates: [bool; 2],
    iteration: u64,
    /// The levels that the innermost loop is shared by, and those whose members the code has told apart.
    shares: LoopFlags,
    identified: LoopFlags,
    /// Whether its team is held to one thread.
    is_alone: bool,
    operation: u32,
}

pub struct Racer {
    now: Standing,
    outer: Vec<Standing>,
    locks: c_int,
}

/// The next in a sequence that no other is likely to meet. 0 stays.
fn advance(execution: u32) -> u32 {
    let shifted = execution ^ execution << 13;
    let shifted = shifted ^ shifted >> 17;
    shifted ^ shifted << 5
}

fn stamp(execution: u32, actor: u64) -> u64 {
    if execution == 0 { 0 } else { u64::from(execution) << u32::BITS | (actor % (ACTOR >> ACTOR_SHIFT)) << ACTOR_SHIFT }
}

impl Standing {
    const OUTSIDE: Standing = Standing {
        site: Site::NONE,
        stamps: [0; 2],
        executions: [0; 2],
        iterates: [false; 2],
        iteration: 0,
        shares: LoopFlags::empty(),
        identified: LoopFlags::empty(),
        is_alone: false,
        operation: 0,
    };

    /// Makes the team or the thread itself the actor.
    fn act_as_member(&mut self, level: usize) {
        self.stamps[level] = stamp(self.executions[level].reverse_bits(), host::position()[level].into());
        self.iterates[level] = false;
    }

    /// Chooses the actors of the innermost loop. Iterations may share what belongs to a member that they identify.
    fn cast(&mut self) {
        let shares = self.shares;
        for level in (TEAMS..=THREADS).filter(|&level| shares.contains(LEVELS[level])) {
            if self.identified.contains(LEVELS[level]) {
                self.act_as_member(level);
            } else {
                // Where the teams' level tells all iterations apart, the threads' level would find nothing more.
                let is_covered = level == THREADS && self.shares.contains(LoopFlags::TEAMS) && self.iterates[TEAMS];
                self.iterates[level] = !is_covered && self.executions[level] != 0;
                self.stamps[level] =
                    if self.iterates[level] { stamp(self.executions[level], self.iteration) } else { 0 };
            }
        }
    }

    /// What it does next may be ordered after what another member did.
    fn acquire(&mut self) {
        (TEAMS..=THREADS).filter(|&level| !self.iterates[level]).for_each(|level| self.stamps[level] = 0);
    }
}

impl Racer {
    pub const NEW: Racer = Racer { now: Standing::OUTSIDE, outer: Vec::new(), locks: 0 };

    pub fn set_operation(&mut self, number: u32) {
        self.now.operation = number;
    }

    #[inline(always)]
    pub fn check(&self, region: &Region, access: &Access, offsets: Range<usize>) {
        if self.now.operation != 0 && access.writes() && OPTIONS.races {
            // SAFETY: they are integers.
            let operations = Marks::of(region).operations.get_or_init(|| unsafe { zeroed(region) });
            let written = &operations[offsets.start / GRANULE..offsets.end.div_ceil(GRANULE)];
            written.iter().for_each(|operation| operation.store(self.now.operation, Relaxed));
        }
        if self.locks == 0 && !access.has(AccessFlags::ORDERED) {
            for level in (TEAMS..=THREADS).filter(|&level| self.now.stamps[level] != 0) {
                self.mark(level, region, access, offsets.start);
            }
        }
    }

    /// Each access leaves its own mark before it looks at the other kind, so of two at once, one sees the other.
    #[inline(always)]
    fn mark(&self, level: usize, region: &Region, access: &Access, offset: usize) {
        // SAFETY: they are integers.
        let [read, write] =
            &Marks::of(region).levels[level].get_or_init(|| unsafe { zeroed(region) })[offset / GRANULE];
        let place = u64::from(report::number(access.place));
        let place = if place > PLACE { 0 } else { place };
        let mark = self.now.stamps[level] | ((offset % GRANULE) as u64) << BYTE_SHIFT | place;
        let is_sibling = |other: u64| (other ^ mark) & !(ACTOR | PLACE) == 0;
        let races = |other: u64| is_sibling(other) && (other ^ mark) & ACTOR != 0;
        let rival = if access.writes() {
            let last = if write.load(Relaxed) == mark { mark } else { write.swap(mark, SeqCst) };
            [(last, true), (read.load(SeqCst), false)].into_iter().find(|&(other, _)| races(other))
        } else {
            let joined = |last: u64| match is_sibling(last) {
                true => (races(last) && last & ACTOR != ACTOR).then_some(last | ACTOR),
                false => Some(mark),
            };
            let _ = read.fetch_update(SeqCst, Relaxed, joined);
            Some((write.load(SeqCst), true)).filter(|&(other, _)| races(other))
        };
        if let Some((other, writes)) = rival {
            let who = if self.now.iterates[level] { Rival::Iteration } else { [Rival::Team, Rival::Thread][level] };
            let is_own = level == THREADS || self.now.shares.contains(LoopFlags::TEAMS);
            fault::race(
                access,
                region,
                offset,
                if is_own { self.now.site } else { *LEAGUE.lock() },
                (who, writes, (other & PLACE) as u16),
            );
        }
    }

    fn enter(&mut self, standing: Standing) {
        self.outer.push(std::mem::replace(&mut self.now, standing));
    }
}

fn with_racer(work: impl FnOnce(&mut Racer)) {
    if OPTIONS.races {
        with_thread(|thread| work(&mut thread.racer));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_races() -> c_int {
    OPTIONS.races.into()
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_fork(level: c_uint, size: c_long, thread_limit: c_long) {
    static FORKS: AtomicU32 = AtomicU32::new(1);
    with_racer(|Racer { now, .. }| {
        let fresh = if size == 1 { 0 } else { FORKS.fetch_add(1, Relaxed).wrapping_mul(0x9e37_79b1) };
        let mut label = Label { operation: now.operation, ..Label::default() };
        if level == LoopFlags::TEAMS.bits() {
            (label.executions[TEAMS], label.is_alone) = (fresh, thread_limit == 1);
        } else {
            now.executions[TEAMS] = advance(now.executions[TEAMS]);
            label.executions = [now.executions[TEAMS].rotate_left(1), if now.is_alone { 0 } else { fresh }];
            (label.outer, label.iterates) = (now.stamps[TEAMS], now.iterates[TEAMS]);
            label.is_identified = now.identified.contains(LoopFlags::TEAMS);
        }
        host::set_label(label);
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_enter(site: Site, level: c_uint) {
    with_racer(|racer| {
        let label = host::label();
        let mut standing = Standing { site, operation: label.operation, is_alone: label.is_alone, ..Standing::OUTSIDE };
        if let Some(level) = LEVELS.iter().position(|known| known.bits() == level) {
            (standing.executions, standing.stamps[TEAMS], standing.iterates[TEAMS]) =
                (label.executions, label.outer, label.iterates);
            standing.identified.set(LoopFlags::TEAMS, label.is_identified);
            standing.act_as_member(level);
            if level == TEAMS {
                *LEAGUE.lock() = site;
            }
        }
        racer.enter(standing);
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_loop(site: Site, levels: c_uint) {
    with_racer(|racer| {
        let shares = LoopFlags::from_bits_retain(levels);
        for (execution, _) in racer.now.executions.iter_mut().zip(LEVELS).filter(|(_, level)| shares.contains(*level)) {
            *execution = advance(*execution);
        }
        if shares.contains(LoopFlags::TEAMS) {
            *LEAGUE.lock() = site;
        }
        racer.enter(Standing { site, shares, ..racer.now });
        racer.now.cast();
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_leave() {
    with_thread(|thread| {
        let racer = &mut thread.racer;
        let left = std::mem::replace(&mut racer.now, racer.outer.pop().unwrap_or(Standing::OUTSIDE));
        if !left.shares.is_empty() {
            racer.now.identified |= left.identified;
        } else if racer.outer.is_empty() && thread.holds_much() {
            thread.forget();
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_iteration(number: u64) {
    with_racer(|Racer { now, .. }| {
        now.iteration = number;
        for level in (TEAMS..=THREADS).filter(|&level| now.iterates[level] && now.shares.contains(LEVELS[level])) {
            now.stamps[level] = stamp((now.stamps[level] >> u32::BITS) as u32, number);
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_barrier() {
    with_racer(|Racer { now, .. }| {
        now.executions[THREADS] = advance(now.executions[THREADS]);
        now.act_as_member(THREADS);
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_guard(change: c_int) {
    with_racer(|racer| {
        // A lock that `omp_test_lock` took was not counted.
        racer.locks = (racer.locks + change).max(0);
        racer.now.acquire();
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_identify(levels: c_uint) {
    with_racer(|Racer { now, .. }| {
        let levels = LoopFlags::from_bits_retain(levels);
        if !now.identified.contains(levels) {
            now.identified |= levels;
            now.cast();
            if now.iterates[TEAMS] && levels == LoopFlags::TEAMS {
                // The teams' loop lies further out.
                now.act_as_member(TEAMS);
            }
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_excuse() {
    with_racer(|Racer { now, outer, .. }| {
        let loops = std::iter::once(&*now).chain(outer.iter().rev()).take_while(|it| !it.shares.is_empty()).count();
        for standing in std::iter::once(now).chain(outer.iter_mut().rev().take(loops)) {
            (standing.stamps, standing.executions, standing.iterates) = ([0; 2], [0; 2], [false; 2]);
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_share(site: Site, name: Name, address: usize, bytes: usize) {
    if OPTIONS.races && bytes > 0 {
        world::change().follow_device(Arc::new(Region::new(Origin::Local, name, site, Span::at(0, bytes), address)));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_race_unshare(address: usize) {
    if OPTIONS.races {
        world::change().forget_device(Span::at(address, 0));
    }
}
