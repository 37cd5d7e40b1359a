//! Where tasks combine their part of a reduction.
//!
//! A task that names a thread's private copy must not write to it, since that thread updates it with no lock. It
//! combines into the copy's original instead.

use std::collections::BTreeMap;

use parking_lot::RwLock;

static ORIGINALS: RwLock<BTreeMap<usize, usize>> = RwLock::new(BTreeMap::new());

pub fn alias(copy: usize, original: usize) {
    ORIGINALS.write().insert(copy, original);
}

pub fn unalias(copy: usize) {
    ORIGINALS.write().remove(&copy);
}

pub fn reduction_target(item: usize) -> usize {
    ORIGINALS.read().get(&item).copied().unwrap_or(item)
}
