//! `nowait` and `async` operations, from their directive until the program has waited for them.
//!
//! Under the checker each runs at once, and then counts as unfinished. So what matters is what the program knows, not
//! what has happened to finish, and a missing wait shows on every run. Once any thread has waited for an operation, it
//! is finished for all.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{c_uint, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use ferry_abi::check::Side;
use parking_lot::{RwLock, RwLockReadGuard};

use super::access::{Access, with_thread};
use super::naming::Subject;
use super::region::Region;
use super::{fault, is_on, objects, world};
use crate::device::mapping::{Name, Span};
use crate::host::Dependence;
use crate::report::Site;

/// Older operations count as finished, and further copies of one operation are not followed.
const MOST_OPERATIONS: usize = 256;
const MOST_COPIES: usize = 64;

static PENDING: RwLock<Pending> = RwLock::new(Pending(VecDeque::new()));
static ANY: AtomicBool = AtomicBool::new(false);
static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);
/// Whether a task may wait for an event that its creator has yet to fulfil.
static DETACHES: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The operation that this thread is carrying out, or 0.
    static RUNNING: Cell<u32> = const { Cell::new(0) };
    /// For each group that this thread is in, the number of the first operation in it.
    static GROUPS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

/// What an operation is ordered by, and what one can wait for.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// An OpenACC queue, by its address.
    Queue(usize),
    Dependence(Dependence),
}

impl Order {
    fn meets(self, other: Order) -> bool {
        match (self, other) {
            (Order::Dependence(own), Order::Dependence(other)) => own.conflicts_with(other),
            _ => self == other,
        }
    }
}

pub struct Copy {
    pub to_host: bool,
    changes_host: bool,
    pub span: Span,
    pub subject: Subject,
}

impl Copy {
    fn contends_with(&self, writes: bool) -> bool {
        writes || self.changes_host
    }
}

struct Operation {
    number: u32,
    site: Site,
    /// The thread that made it, if it is an OpenMP task.
    creator: Option<usize>,
    /// Its own, and those of the operations that follow it.
    orders: Vec<Order>,
    copies: Vec<Copy>,
}

impl Operation {
    fn precedes(&self, orders: &[Order]) -> bool {
        self.orders.iter().any(|own| orders.iter().any(|other| own.meets(*other)))
    }

    fn add_orders(&mut self, orders: &[Order]) {
        let new: Vec<_> = orders.iter().filter(|order| !self.orders.contains(order)).collect();
        self.orders.extend(new);
    }
}

/// Oldest first.
pub struct Pending(VecDeque<Operation>);

pub fn all() -> RwLockReadGuard<'static, Pending> {
    PENDING.read()
}

impl Pending {
    fn copies(&self) -> impl Iterator<Item = (&Operation, &Copy)> {
        self.0.iter().flat_map(|operation| operation.copies.iter().map(move |copy| (operation, copy)))
    }

    pub fn overlaps(&self, span: Span) -> bool {
        self.copies().any(|(_, copy)| copy.span.overlaps(span))
    }

    /// The part of `span` around `address` in which the host may read, or write.
    pub fn clip(&self, span: Span, address: usize, writes: bool) -> Option<Span> {
        self.copies().filter(|(_, copy)| copy.contends_with(writes)).try_fold(span, |span, (_, copy)| match copy.span {
            Span { end, .. } if end <= address => Some(Span { begin: span.begin.max(end), ..span }),
            Span { begin, .. } => (begin > address).then_some(Span { end: span.end.min(begin), ..span }),
        })
    }
}

fn this_thread() -> usize {
    RUNNING.with(|running| std::ptr::from_ref(running).addr())
}

/// Whether `nowait` operations are to be given to [`unfinished_task`].
#[inline]
pub fn runs_tasks_at_once() -> bool {
    is_on() && !DETACHES.load(Relaxed)
}

/// Waits for the dependences, and then is [`unfinished`].
pub fn unfinished_task(site: Site, dependences: &[Dependence], work: impl FnOnce()) {
    crate::host::await_dependences(dependences);
    unfinished(site, &Vec::from_iter(dependences.iter().copied().map(Order::Dependence)), work);
}

/// Does the operation's work now, and remembers it as unfinished.
pub fn unfinished(site: Site, orders: &[Order], work: impl FnOnce()) {
    let (site, mut pending) = (super::naming::called_at(site), PENDING.write());
    let number = NEXT_NUMBER.fetch_add(1, Relaxed);
    let creator = (!matches!(orders, [Order::Queue(_)])).then(this_thread);
    for earlier in pending.0.iter_mut().filter(|earlier| earlier.precedes(orders)) {
        earlier.add_orders(orders);
    }
    if pending.0.len() == MOST_OPERATIONS {
        pending.0.pop_front();
    }
    pending.0.push_back(Operation { number, site, creator, orders: orders.to_vec(), copies: Vec::new() });
    ANY.store(true, Relaxed);
    drop(pending);

    let announce = |number| {
        with_thread(|thread| thread.racer.set_operation(number));
        RUNNING.replace(number)
    };
    let outer = announce(number);
    work();
    announce(outer);
}

/// The operation that this thread is carrying out has copied this host storage.
pub fn expect_copy(to_host: bool, changes_host: bool, name: Name, span: Span) {
    let number = RUNNING.get();
    if number == 0 {
        return;
    }
    let (world, mut pending) = (world::read(), PENDING.write());
    let operation = pending.0.iter_mut().rfind(|operation| operation.number == number);
    let Some(operation) = operation.filter(|operation| operation.copies.len() < MOST_COPIES) else { return };
    let mut subject = Subject::unshaped(name, span);
    for region in world.regions(Side::Host, span) {
        region.shadow.close(Side::Host);
        subject = Subject::of(region, Side::Host);
    }
    operation.copies.push(Copy { to_host, changes_host, span, subject });
    objects::all().gaps.close(Side::Host, span);
    world::outdate_caches();
}

/// `waiter` now follows all that `awaited` has.
pub fn join_queues(waiter: Order, awaited: Order) {
    let mut pending = PENDING.write();
    let earlier = pending.0.iter_mut().filter(|earlier| earlier.precedes(&[awaited]));
    earlier.for_each(|earlier| earlier.add_orders(&[waiter]));
}

fn finish(is_finished: impl Fn(&Operation) -> bool) {
    if ANY.load(Relaxed) {
        let mut pending = PENDING.write();
        pending.0.retain(|operation| !is_finished(operation));
        ANY.store(!pending.0.is_empty(), Relaxed);
        world::outdate_caches();
    }
}

/// The program has waited for whatever an operation with this order would follow.
#[inline]
pub fn settle(order: Order) {
    finish(|operation| operation.precedes(&[order]));
}

/// The host's storage is gone, and other objects will take its place.
pub fn forget(span: Span) {
    if ANY.load(Relaxed) {
        PENDING.write().0.iter_mut().for_each(|operation| operation.copies.retain(|copy| !copy.span.overlaps(span)));
    }
}

/// Tells whether it reported the host's access.
pub fn check(access: &Access) -> bool {
    let pending = ANY.load(Relaxed).then(all);
    let contends = |(_, copy): &(_, &Copy)| copy.span.overlaps(access.span) && copy.contends_with(access.writes());
    let conflict = pending.as_ref().and_then(|pending| pending.copies().filter(contends).last());
    conflict
        .inspect(|(operation, copy)| fault::not_awaited(access, operation.site, operation.creator.is_some(), copy))
        .is_some()
}

/// The directive at `site` copies these bytes to the host, so no unfinished kernel may be writing them.
pub fn check_result(site: Site, region: &Region, offsets: Range<usize>) {
    let Some(pending) = ANY.load(Relaxed).then(all) else { return };
    let running = RUNNING.get();
    let unordered = |number: u32| {
        let found = pending.0.binary_search_by_key(&number, |operation| operation.number).ok()?;
        let own = pending.0.iter().rfind(|operation| operation.number == running);
        Some(&pending.0[found]).filter(|it| it.number != running && !own.is_some_and(|own| it.precedes(&own.orders)))
    };
    if let Some((offset, kernel)) = region.marks.get().and_then(|marks| marks.find_writer(offsets, unordered)) {
        fault::copied_too_early(site, region, offset, kernel.site, kernel.creator.is_some());
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_taskwait() {
    finish(|operation| operation.creator == Some(this_thread()));
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_barrier() {
    finish(|operation| operation.creator.is_some());
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_group() {
    objects::publish_locals();
    let _ = GROUPS.try_with(|groups| groups.borrow_mut().push(NEXT_NUMBER.load(Relaxed)));
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_group_end() {
    let first = GROUPS.try_with(|groups| groups.borrow_mut().pop()).ok().flatten().unwrap_or(0);
    finish(|operation| operation.creator.is_some() && operation.number >= first);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __ferry_check_depend(kind: c_uint, address: *const c_void) {
    // SAFETY: compiled code passes an address that suits the kind.
    settle(Order::Dependence(unsafe { Dependence::from_raw(Site::NONE, kind, address) }));
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_check_detach() {
    DETACHES.store(true, Relaxed);
}
