//! The threads that run deferred target tasks. They are started on demand and then kept.

use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::host::crew;

/// A helper blocks while its task's device works, so this is how many target tasks can be under way at once.
const MOST_HELPERS: usize = 16;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Helpers {
    state: Mutex<State>,
    posted: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    started: usize,
    busy: usize,
}

/// Null or leaked. It is a pointer so that the child of a `fork` can drop it without touching its lock.
static HELPERS: AtomicPtr<Helpers> = AtomicPtr::new(ptr::null_mut());

pub fn forget_helpers() {
    HELPERS.store(ptr::null_mut(), Relaxed);
}

fn helpers() -> &'static Helpers {
    let mut helpers = HELPERS.load(Acquire);
    if helpers.is_null() {
        let fresh = Box::into_raw(Box::default());
        // The loser of a race leaks a few words.
        helpers = HELPERS.compare_exchange(helpers, fresh, AcqRel, Acquire).map_or_else(|winner| winner, |_| fresh);
    }
    // SAFETY: it came from a box that is never freed.
    unsafe { &*helpers }
}

pub(super) fn run(job: Job) {
    let helpers = helpers();
    let mut state = helpers.state.lock();
    state.jobs.push_back(job);
    if state.busy + state.jobs.len() > state.started && state.started < MOST_HELPERS {
        state.started += 1;
        drop(state);
        crew::spawn("ferry-helper", || helpers.serve());
    } else {
        helpers.posted.notify_one();
    }
}

impl Helpers {
    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            match state.jobs.pop_front() {
                Some(job) => {
                    state.busy += 1;
                    MutexGuard::unlocked(&mut state, job);
                    state.busy -= 1;
                }
                None => self.posted.wait(&mut state),
            }
        }
    }
}
