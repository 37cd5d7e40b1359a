//! Stealing only while it pays.
//!
//! Moving a task to another core costs its creator several cache misses, which is more than a very short task takes to
//! run. Left alone, the creator fills its queue and then runs each new task at once, for next to nothing. So a thread
//! keeps an account of the time spent in other threads' tasks against that cost, and while it is in debt it rests
//! between steals, for longer each time. One long task clears the debt, and so does a creator that has stopped.

use std::cell::Cell;
use std::time::Duration;

use super::Scheduler;
use crate::sync;

const COST_OF_A_STEAL: Duration = Duration::from_nanos(600);
/// Enough for a run of a few dozen short tasks among longer ones.
const MOST_CREDIT: Duration = Duration::from_micros(20);
const SHORTEST_REST: Duration = Duration::from_micros(1);
/// For each thread of the team, so that all together disturb a creator no more than one would.
const LONGEST_REST: Duration = Duration::from_micros(16);

#[derive(Default)]
pub struct Pace {
    credit: Cell<Duration>,
    /// The last rest, or zero if the last steal paid.
    rest: Cell<Duration>,
}

impl Pace {
    /// Accounts for a task of thread `creator` that has run for `spent`, and rests if need be, or until `done`.
    pub(super) fn after_steal(&self, spent: Duration, scheduler: &Scheduler, creator: u32, done: &dyn Fn() -> bool) {
        if let Some(credit) = (self.credit.take() + spent).checked_sub(COST_OF_A_STEAL) {
            self.credit.set(credit.min(MOST_CREDIT));
            self.rest.update(|rest| if spent > rest { Duration::ZERO } else { rest - spent });
            return;
        }
        self.rest.update(|rest| (2 * rest).clamp(SHORTEST_REST, LONGEST_REST * scheduler.threads().min(64)));
        let activity = scheduler.activity(creator);
        if !sync::rest(self.rest.get(), done) && scheduler.activity(creator) == activity {
            self.credit.set(MOST_CREDIT);
        }
    }

    /// Work of its own most likely came from a steal, which has then paid.
    #[inline]
    pub(super) fn after_own_task(&self) {
        self.credit.update(|credit| credit.max(COST_OF_A_STEAL));
    }
}
