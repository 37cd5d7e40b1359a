//! Host storage that an OpenACC queue is to copy, from the directive until the program has waited for it.
//!
//! What counts is what the program knows, not what has happened to finish, so a missing `wait` shows on every run.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use super::fault::{self, Access};
use super::world;
use crate::device::catalog;
use crate::device::mapping::{Action, Lookup, Plan, Span, Transfer};
use crate::device::transfer::LARGEST_SNAPSHOT;
use crate::report::Site;

/// Only the latest copies are remembered, since each host access looks at them all.
const MOST: usize = 64;

static COPIES: RwLock<Vec<Copy>> = RwLock::new(Vec::new());
static ANY: AtomicBool = AtomicBool::new(false);

struct Copy {
    site: Site,
    transfer: Transfer,
    /// The queues that it is known to be finished with; each is an address.
    queues: Vec<usize>,
}

fn change(edit: impl FnOnce(&mut Vec<Copy>)) {
    let mut copies = COPIES.write();
    edit(&mut copies);
    let excess = copies.len().saturating_sub(MOST);
    copies.drain(..excess);
    ANY.store(!copies.is_empty(), Ordering::Relaxed);
}

/// The plan is going on a queue.
pub fn expect_copies(site: Site, queue: usize, plan: &Plan) {
    // A small copy to the device may or may not have been given a snapshot, so none is judged.
    let uses_host = |copy: &&Transfer| match copy.action {
        Action::ToHost => true,
        Action::ToDevice => copy.span.bytes() > LARGEST_SNAPSHOT,
        _ => false,
    };
    let new = plan.transfers.iter().filter(uses_host).take(MOST);
    change(|copies| copies.extend(new.map(|&transfer| Copy { site, transfer, queues: vec![queue] })));
}

/// `waiter` now follows all that `awaited` has.
pub fn join_queues(waiter: usize, awaited: usize) {
    let joins = |copy: &&mut Copy| copy.queues.contains(&awaited) && !copy.queues.contains(&waiter);
    change(|copies| copies.iter_mut().filter(joins).for_each(|copy| copy.queues.push(waiter)));
}

/// The program has seen the queue finish.
pub fn settle_queue(queue: usize) {
    if is_any() {
        change(|copies| copies.retain(|copy| !copy.queues.contains(&queue)));
    }
}

/// The local variable at `address` is gone, and others will take its place.
pub fn forget(address: usize) {
    if is_any() {
        let object = world::objects().holding(address);
        change(|copies| copies.retain(|copy| object.is_none_or(|object| !object.span.overlaps(copy.transfer.span))));
    }
}

#[inline(always)]
pub fn is_any() -> bool {
    ANY.load(Ordering::Relaxed)
}

/// Tells whether it reported the host's access.
pub fn check(access: &Access) -> bool {
    if !is_any() {
        return false;
    }
    let conflicts = |Copy { transfer, .. }: &&Copy| {
        transfer.span.overlaps(access.span) && (access.writes || transfer.action == Action::ToHost)
    };
    let conflict = COPIES.read().iter().find(conflicts).map(|copy| (copy.site, copy.transfer));
    conflict.map(|(site, transfer)| fault::not_awaited(access, site, transfer)).is_some()
}

/// Regions change when a queue gets to a directive, but the table as soon as the host does.
pub fn is_really_mapped(span: Span) -> bool {
    catalog::opened().any(|device| !matches!(device.state().table.lookup(span), Lookup::Absent))
}
