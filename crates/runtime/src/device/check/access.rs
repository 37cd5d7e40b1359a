//! The entry points for accesses and host objects; see [`ferry_abi::check`].
//!
//! Most accesses are correct, and each place keeps to one array for a long time. So each thread remembers what every
//! place last touched, and asks the world only when that changes.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferry_abi::check::{AccessFlags, Place};

use super::fault::{self, Access, Line};
use super::races::Iterations;
use super::region::{Region, Side};
use super::world::{self, Found, Object};
use super::{is_on, pending};
use crate::device::mapping::Span;

const CACHED: usize = 128;

pub struct Thread {
    generation: u64,
    /// By place: a span, and its region if it has one.
    cache: [(Span, Option<Arc<Region>>); CACHED],
    /// Which of those are filled.
    filled: Vec<usize>,
    pub iterations: Iterations,
}

const NOTHING: (Span, Option<Arc<Region>>) = (Span { begin: 0, end: 0 }, None);

thread_local! {
    /// It has no destructor, so that reaching it takes no test. `RELEASER` empties it instead.
    static THREAD: ManuallyDrop<RefCell<Thread>> = const { ManuallyDrop::new(RefCell::new(Thread::NEW)) };
    static RELEASER: Releaser = const { Releaser };
}

struct Releaser;

impl Drop for Releaser {
    fn drop(&mut self) {
        with_thread(|thread| *thread = Thread::NEW);
    }
}

/// `None` in a signal handler that interrupted the checker.
#[inline(always)]
pub fn with_thread<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    // SAFETY: it lasts as long as the thread. Working outside `with` lets `work` be inlined.
    let thread = unsafe { &*THREAD.with(std::ptr::from_ref) };
    Some(work(&mut *thread.try_borrow_mut().ok()?))
}

/// Both sides' places are in one cache, so each keeps to its own half.
#[inline(always)]
fn slot(side: Side, place: &Place) -> usize {
    (std::ptr::from_ref(place) as usize / size_of::<Place>() * 2 + side as usize) % CACHED
}

/// Lets through an access that is correct and changes no state, as nearly all are.
#[inline(always)]
fn check(side: Side, writes: bool, place: &'static Place, address: usize, bytes: usize) {
    let writer = writes.then(|| place.number.load(Ordering::Relaxed));
    let passes = with_thread(
        #[inline(always)]
        |thread| {
            let (span, region) = &thread.cache[slot(side, place)];
            let offset = address.wrapping_sub(span.begin);
            let is_known =
                thread.generation == world::generation() && offset < span.bytes() && bytes <= span.bytes() - offset;
            // With a constant length, the loops over the bytes unroll.
            is_known
                && match (region, bytes) {
                    (None, _) => true,
                    _ if side == Side::Device && thread.iterations.are_judged() => false,
                    (Some(region), 8) => region.is_quiet(side, offset..offset + 8, writer),
                    (Some(region), 4) => region.is_quiet(side, offset..offset + 4, writer),
                    _ => false,
                }
        },
    );
    if passes == Some(false) || side == Side::Host && pending::is_any() {
        check_fully(side, writes, place, address, bytes);
    }
}

#[inline(never)]
fn check_fully(side: Side, writes: bool, place: &'static Place, address: usize, bytes: usize) {
    let access = &Access { side, writes, place, span: Span::at(address, bytes) };
    if side == Side::Host {
        pending::check(access);
    }
    with_thread(|thread| {
        let (span, region) = &thread.cache[slot(side, place)];
        if thread.generation != world::generation() || !span.holds(access.span) {
            thread.look_up(slot(side, place), access);
        } else if let Some(region) = region {
            let offset = address - span.begin;
            match bytes {
                8 => inspect(region, &thread.iterations, access, offset..offset + 8),
                _ => inspect(region, &thread.iterations, access, offset..offset + bytes),
            }
        }
    });
}

#[inline(always)]
fn inspect(region: &Region, iterations: &Iterations, access: &Access, offsets: Range<usize>) {
    if access.side == Side::Device {
        iterations.check(region, access, offsets.start);
    }
    if access.writes {
        region.write(access.side, offsets, fault::number(access.place));
    } else if region.may_doubt(access.side, offsets.clone())
        && let Some((offset, doubt)) = region.doubt(access.side, offsets, access.has(AccessFlags::MOVES))
    {
        fault::doubtful(access, region, offset, doubt);
    }
}

impl Thread {
    const NEW: Thread =
        Thread { generation: 0, cache: [NOTHING; CACHED], filled: Vec::new(), iterations: Iterations::NONE };

    #[inline(never)]
    fn look_up(&mut self, slot: usize, access: &Access) {
        // Once the thread is ending, what it still caches is leaked.
        let _ = RELEASER.try_with(|_| ());
        let generation = world::generation();
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.filled.drain(..).for_each(|slot| self.cache[slot] = NOTHING);
        }
        let mut rest = access.span;
        while !rest.is_empty() {
            let found = world::read().find(access.side, rest.begin);
            let (span, region) = match found {
                Found::Unknown(span) => (span, None),
                Found::Region(region) if access.side == Side::Device && region.ended.get().is_some() => {
                    return fault::after_end(access, &region, rest.begin);
                }
                Found::Region(region) => (region.span(access.side), Some(region)),
                // A block copy may cover the members that were left out between two that were mapped.
                Found::Outside(_) if rest.begin != access.span.begin && ends_in_region(access) => return,
                Found::Outside(nearest) => return fault::outside(access, nearest.as_deref(), rest.begin),
                Found::Foreign(region, object) => return fault::foreign(access, region.as_deref(), object),
            };
            if !span.overlaps(rest) {
                // Another thread has just unmapped it.
                return;
            }
            if let Some(region) = &region {
                let shared = span.within(rest);
                inspect(region, &self.iterations, access, shared.begin - span.begin..shared.end - span.begin);
            }
            if std::mem::replace(&mut self.cache[slot], (span, region)).0.is_empty() {
                self.filled.push(slot);
            }
            rest.begin = span.end.min(rest.end);
        }
    }
}

fn ends_in_region(access: &Access) -> bool {
    matches!(world::read().find(access.side, access.span.end - 1), Found::Region(_))
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_host_read(place: &'static Place, address: usize, bytes: usize) {
    check(Side::Host, false, place, address, bytes);
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_host_write(place: &'static Place, address: usize, bytes: usize) {
    check(Side::Host, true, place, address, bytes);
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_device_read(place: &'static Place, address: usize, bytes: usize) {
    check(Side::Device, false, place, address, bytes);
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_device_write(place: &'static Place, address: usize, bytes: usize) {
    check(Side::Device, true, place, address, bytes);
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_object(place: &'static Place, address: usize, bytes: usize) {
    if is_on() && address != 0 && bytes > 0 {
        world::objects().add(Object { span: Span::at(address, bytes), made: Line::of(place) });
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_foreign(address: usize, bytes: usize) {
    super::lend(Span::at(address, bytes));
}

/// Stops following the object, and gives a region that still maps it.
fn end_object(address: usize) -> Option<Arc<Region>> {
    let span = world::objects().remove(address).unwrap_or(Span::at(address, 0));
    world::read().on_host(span).next()?;
    let mut world = world::change();
    let mapped = world.on_host(span).find(|region| region.ended.get().is_none()).cloned();
    world.forget_host(span);
    mapped
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_free(place: &'static Place, address: usize) {
    let span = world::objects().holding(address).map_or(Span::at(address, 1), |object| object.span);
    let is_pending = pending::check(&Access { side: Side::Host, writes: true, place, span });
    if let Some(region) = end_object(address).filter(|_| !is_pending && pending::is_really_mapped(span)) {
        fault::freed_while_mapped(place, &region);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_scope_end(address: usize) {
    pending::forget(address);
    end_object(address);
}
