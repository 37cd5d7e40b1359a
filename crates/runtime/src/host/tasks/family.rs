//! The two sets of tasks that one can wait for: a task's children, and a taskgroup.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};

use super::Task;
use super::graph::Graph;
use crate::host::signal::lock_patiently;

/// Ancestry is forgotten after this many generations, which bounds both a search and what a long line of finished
/// tasks keeps alive. Forgetting only makes a waiting thread pass over a task that it could have run.
const GENERATIONS: u32 = 64;

/// One task's children. It outlives the task if they do.
#[derive(Default)]
pub struct Family {
    parent: Option<Arc<Family>>,
    generation: u32,
    pub(super) incomplete: AtomicUsize,
    /// Whether any child was detachable, so that its completion may wait on what the parent does next.
    pub(super) has_events: AtomicBool,
    graph: OnceLock<Box<Mutex<Graph<Box<Task>>>>>,
}

impl Family {
    pub(super) fn new(parent: Option<&Arc<Family>>) -> Arc<Family> {
        let parent = parent.filter(|parent| parent.generation < GENERATIONS).cloned();
        let generation = parent.as_ref().map_or(0, |parent| parent.generation + 1);
        Arc::new(Family { parent, generation, ..Family::default() })
    }

    pub(super) fn graph(&self) -> MutexGuard<'_, Graph<Box<Task>>> {
        lock_patiently(self.graph.get_or_init(Box::default))
    }

    /// Whether this is `ancestor`, or the family of one of its descendants.
    pub(super) fn is_within(&self, ancestor: &Family) -> bool {
        std::iter::successors(Some(self), |family| family.parent.as_deref())
            .any(|family| std::ptr::eq(family, ancestor))
    }
}

/// Its reference count is its count of members: the task that opened it holds one reference, and every other belongs
/// to an incomplete task in it or to a taskgroup that such a task has open.
pub struct Taskgroup {
    pub(super) outer: Option<Arc<Taskgroup>>,
    cancelled: AtomicBool,
}

impl Taskgroup {
    pub(super) fn new(outer: Option<Arc<Taskgroup>>) -> Arc<Taskgroup> {
        Arc::new(Taskgroup { outer, cancelled: false.into() })
    }

    /// For the holder of the opener's reference.
    pub(super) fn is_finished(self: &Arc<Self>) -> bool {
        let finished = Arc::strong_count(self) == 1;
        // Pairs with the release by which each member dropped its reference.
        fence(Acquire);
        finished
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Release);
    }

    /// A taskgroup's tasks include those of the taskgroups within it.
    pub fn is_cancelled(&self) -> bool {
        std::iter::successors(Some(self), |group| group.outer.as_deref()).any(|group| group.cancelled.load(Acquire))
    }
}
