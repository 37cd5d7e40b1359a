//! A device in use: its mapping table, its memory, and the rule that keeps threads from seeing half-moved data.
//!
//! A step changes the table under the lock, and moves the data after releasing it. Meanwhile that host storage is
//! listed as *moving*, and a step that names any of it waits. So no thread finds an entry whose data is still on its
//! way, or maps storage anew before its old value is back, while steps on other storage go ahead.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use ferry_abi::image::Requires;
use ferry_abi::plugin::DeviceAddress;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::catalog::Listing;
use super::lane::{Lane, Spares};
use super::loader::{Kernels, Modules};
use super::mapping::{Allocation, Allocator, Batch, MapError, Name, Plan, Span, Table};
use super::plugin::{Link, Outcome};
use super::pool::Pool;
use super::queue::Queues;
use super::{check, profile, programs, trace, transfer};
use crate::report::{Site, fatal};

/// A step that moves more separate spans than this is listed by their hull.
const MOST_MOVING: usize = 16;

pub struct Device {
    pub listing: &'static Listing,
    pub link: Link,
    /// Under `unified_shared_memory` every host address is present as itself, and the table stays empty.
    pub unified: bool,
    pub queues: Queues,
    pub(super) spares: Spares,
    pub(super) modules: Modules,
    pub(super) pool: Pool,
    /// What the program has allocated by routine.
    owned: Mutex<HashMap<DeviceAddress, Allocation>>,
    state: Mutex<State>,
    /// Signalled when spans leave `State::moving`.
    moved: Condvar,
    steps: AtomicU64,
}

#[derive(Default)]
pub struct State {
    pub table: Table,
    pub(super) kernels: Kernels,
    /// Each with the number of its step.
    moving: Vec<(u64, Span)>,
}

impl Device {
    pub(super) fn open(listing: &'static Listing, site: Site) -> Device {
        let link = (listing.plugin.open(listing.index))
            .unwrap_or_else(|reason| fatal(site, format_args!("{listing} cannot be opened: {reason}")));
        Device {
            listing,
            link,
            unified: programs::requires().contains(Requires::UNIFIED_SHARED_MEMORY),
            queues: Queues::default(),
            spares: Spares::default(),
            modules: Modules::default(),
            pool: Pool::new(link, listing.facts.memory_bytes),
            owned: Mutex::default(),
            state: Mutex::default(),
            moved: Condvar::new(),
            steps: AtomicU64::new(0),
        }
    }

    /// The plugin's answer; its failure ends the program.
    pub fn expect<T>(&self, site: Site, outcome: Outcome<T>) -> T {
        outcome.unwrap_or_else(|reason| fatal(site, format_args!("{} failed: {reason}", self.listing)))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Where a host address is on the device.
    pub fn locate(&self, span: Span) -> Option<DeviceAddress> {
        if self.unified {
            return Some(span.begin as DeviceAddress);
        }
        self.state().table.locate(span).map(|shift| shift.apply(span.begin))
    }

    /// Runs `decide` once nothing that the batch names is moving. The lock comes back too.
    pub(super) fn decide<T>(
        &self,
        batch: &mut Batch,
        decide: impl FnOnce(&mut State, &mut Batch) -> Result<T, MapError>,
    ) -> (MutexGuard<'_, State>, T) {
        let names = |span: Span| {
            let touches = |other: Span| other.or_first_byte().overlaps(span);
            batch.items.iter().any(|item| touches(item.span) || item.pointer.map(Span::of_pointer).is_some_and(touches))
        };
        let mut state = self.state();
        self.moved.wait_while(&mut state, |state| state.moving.iter().any(|&(_, span)| names(span)));
        let decision = decide(&mut state, batch).unwrap_or_else(|error| fatal(batch.site, error));
        (state, decision)
    }

    /// Decides, then carries out `plan` and waits for it, leaving it empty.
    pub(super) fn step<T>(
        &self,
        lane: &Lane,
        batch: &mut Batch,
        plan: &mut Plan,
        decide: impl FnOnce(&mut State, &mut Batch, &mut Plan) -> Result<T, MapError>,
    ) -> T {
        let (mut state, decision) = self.decide(batch, |state, batch| decide(state, batch, plan));
        if plan.is_empty() {
            return decision;
        }
        let step = self.steps.fetch_add(1, Ordering::Relaxed);
        state.list_moving(step, plan);
        drop(state);

        // Storage that is leaving may still be in use by an asynchronous kernel.
        self.queues.marked(plan.queues).iter().for_each(|queue| queue.wait(batch.site));
        transfer::drop_read_only(plan);
        trace::plan(batch.site, self.listing, plan);
        // SAFETY: the program named this storage in its clauses.
        unsafe { transfer::perform(lane, plan) };
        // Copies to the host come last, and have waited already.
        if !plan.transfers.is_empty() && !plan.writes_host() {
            lane.finish();
        }
        self.state().moving.retain(|&(other, _)| other != step);
        self.moved.notify_all();
        self.release(batch.site, plan.releases.drain(..));
        plan.clear();
        decision
    }

    /// The pool, as the table uses it.
    pub(super) fn memory(&self, site: Site) -> impl Allocator {
        struct Memory<'a>(&'a Device, Site);
        impl Allocator for Memory<'_> {
            fn allocate(&self, bytes: usize, alignment: usize) -> Option<Allocation> {
                let allocate = |bytes| self.0.expect(self.1, self.0.pool.allocate(bytes, alignment));
                if check::watches(self.0) { check::allocate(bytes, alignment, allocate) } else { allocate(bytes) }
            }
        }
        Memory(self, site)
    }

    /// No unfinished work uses the allocations.
    pub(super) fn release(&self, site: Site, allocations: impl IntoIterator<Item = Allocation>) {
        let free = |allocation| self.expect(site, self.pool.free(allocation));
        match check::watches(self) {
            true => allocations.into_iter().flat_map(|allocation| check::release(self, allocation)).for_each(free),
            false => allocations.into_iter().for_each(free),
        }
    }

    /// Memory for the program itself, or `None` if the device is full.
    pub fn allocate(&'static self, site: Site, bytes: usize) -> Option<DeviceAddress> {
        let allocation = self.memory(site).allocate(bytes, 1)?;
        self.owned.lock().insert(allocation.address, allocation);
        trace::event(site, self.listing, "allocate", Name::NONE, Span::at(allocation.address as usize, bytes));
        profile::change_memory(self.listing, allocation.bytes as i64);
        transfer::undefine(&self.lane(site), allocation.address, bytes);
        if check::watches(self) {
            check::add_owned(site, allocation.address, bytes);
        }
        Some(allocation.address)
    }

    /// Frees what [`Device::allocate`] gave; anything else is an error.
    pub fn free(&self, site: Site, address: DeviceAddress) {
        let Some(allocation) = self.owned.lock().remove(&address) else {
            fatal(site, format_args!("{address:#x} was not allocated on {}, or is already freed", self.listing));
        };
        trace::event(site, self.listing, "free", Name::NONE, Span::at(address as usize, 0));
        profile::change_memory(self.listing, -(allocation.bytes as i64));
        if check::watches(self) {
            check::end_owned(site, address);
        }
        self.release(site, [allocation]);
    }

    pub fn free_memory(&self, site: Site) -> u64 {
        self.expect(site, self.pool.free_memory())
    }

    /// Finishes the queues, drops the mappings that no open region holds, and gives idle memory back.
    pub fn shut_down(&self, site: Site) {
        self.queues.wait_all(site);
        let mut plan = Plan::default();
        self.state().table.release_dynamic(&mut plan);
        trace::plan(site, self.listing, &plan);
        if check::watches(self) {
            check::follow(site, &plan);
        }
        self.release(site, plan.releases);
        self.expect(site, self.pool.trim());
    }
}

impl State {
    fn list_moving(&mut self, step: u64, plan: &Plan) {
        // A merged copy also writes the small gaps between its pieces.
        let spans = plan.transfers.iter().map(|transfer| transfer.span);
        let padded = spans.map(|span| Span::at(span.begin, span.bytes() + transfer::LARGEST_GAP));
        if plan.transfers.len() <= MOST_MOVING {
            self.moving.extend(padded.map(|span| (step, span)));
        } else {
            self.moving.extend(padded.reduce(Span::hull).map(|span| (step, span)));
        }
    }
}
