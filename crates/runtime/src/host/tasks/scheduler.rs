//! A team's ready tasks: one queue per thread. A thread takes the newest of its own, which is warm in its cache, or
//! else steals the oldest of another's, which is likely to hold the most work.
//!
//! The queues are locked rather than lock-free because a waiting task may start only its own descendants, so a taker
//! must be able to pass over entries.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize, fence};

use parking_lot::Mutex;

use super::Task;
use crate::host::settings::PROCESS;
use crate::host::signal::{Padded, Signal, lock_patiently};

/// Past this length a thread runs new tasks at once, which bounds memory.
const QUEUE_LIMIT: usize = 256;

/// Shared by reference counting, since threads outside the team complete tasks too and must still be able to notify
/// after the completion has let the team end.
pub struct Scheduler {
    queues: Box<[Padded<Queue>]>,
    signals: Padded<Signals>,
}

#[derive(Default)]
struct Signals {
    progress: Signal,
    idlers: Signal,
    /// Odd while someone watches for a push, which then makes it even. So pushes write it only while a thread is idle.
    watch: AtomicU64,
}

#[derive(Default)]
struct Queue {
    tasks: Mutex<VecDeque<Box<Task>>>,
    /// A copy of the length, to be read without the lock.
    length: AtomicUsize,
    /// Tasks that this thread created and completed. Only the sums over all queues are comparable.
    created: AtomicU64,
    completed: AtomicU64,
    turn: Signal,
}

/// Notices any push that a search begun after it could miss.
pub(super) struct Watch<'a> {
    word: &'a AtomicU64,
    seen: u64,
}

impl Watch<'_> {
    pub(super) fn saw_push(&self) -> bool {
        self.word.load(Acquire) != self.seen
    }
}

impl Scheduler {
    pub fn new(threads: u32) -> Arc<Scheduler> {
        Arc::new(Scheduler { queues: (0..threads).map(|_| Padded::default()).collect(), signals: Padded::default() })
    }

    pub fn threads(&self) -> u32 {
        self.queues.len() as u32
    }

    /// Notified of every push and completion, for the few threads that wait for particular tasks.
    pub fn signal(&self) -> &Signal {
        &self.signals.0.progress
    }

    /// For threads in a barrier. Any of them can run any task, so a push wakes only one, however large the team.
    pub fn idlers(&self) -> &Signal {
        &self.signals.0.idlers
    }

    /// For threads that wait in line, so that passing a turn wakes the next and not all.
    pub fn turn_signal(&self, turn: u64) -> &Signal {
        &self.queues[turn as usize % self.queues.len()].0.turn
    }

    pub fn notify_all_signals(&self) {
        self.queues.iter().for_each(|queue| queue.0.turn.notify());
        self.idlers().notify();
        self.signal().notify();
    }

    fn queue(&self, thread: u32) -> &Queue {
        &self.queues[thread as usize].0
    }

    fn sum(&self, count: impl Fn(&Queue) -> u64) -> u64 {
        self.queues.iter().map(|queue| count(&queue.0)).sum()
    }

    pub(super) fn count_created(&self, thread: u32) {
        self.queue(thread).created.fetch_add(1, SeqCst);
    }

    pub(super) fn count_completed(&self, thread: u32) {
        self.queue(thread).completed.fetch_add(1, SeqCst);
        self.signal().notify();
    }

    /// Whether there was a moment during this call with no incomplete task. Both sums only grow and creation leads, so
    /// if the completions read first equal the creations read afterwards, they were equal in between.
    pub fn is_idle(&self) -> bool {
        let completed = self.sum(|queue| queue.completed.load(SeqCst));
        completed == self.sum(|queue| queue.created.load(SeqCst))
    }

    pub(super) fn is_full(&self, thread: u32) -> bool {
        self.queue(thread).length.load(Relaxed) >= QUEUE_LIMIT
    }

    pub(super) fn push(&self, thread: u32, task: Box<Task>) {
        let queue = self.queue(thread);
        {
            let mut tasks = lock_patiently(&queue.tasks);
            tasks.push_back(task);
            queue.length.store(tasks.len(), Relaxed);
        }
        // Pairs with the fence in `watch`: either this sees the watcher, or the watcher's search sees the task.
        fence(SeqCst);
        let _ = self.signals.0.watch.fetch_update(Release, Relaxed, |watch| (watch % 2 == 1).then_some(watch + 1));
        self.signal().notify();
        self.idlers().notify_one();
    }

    pub(super) fn watch(&self) -> Watch<'_> {
        let word = &self.signals.0.watch;
        let seen = word.fetch_or(1, Acquire) | 1;
        fence(SeqCst);
        Watch { word, seen }
    }

    /// A task that `may_run` accepts, from the thread's own queue if possible.
    pub(super) fn take(&self, thread: u32, may_run: impl Fn(&Task) -> bool) -> Option<Box<Task>> {
        (thread..self.threads()).chain(0..thread).find_map(|owner| {
            let queue = self.queue(owner);
            if queue.length.load(Relaxed) == 0 {
                return None;
            }
            let mut tasks = lock_patiently(&queue.tasks);
            let mut candidates = tasks.iter().enumerate().filter(|(_, task)| may_run(task));
            let (index, _) = if PROCESS.max_task_priority > 0 {
                candidates.take(QUEUE_LIMIT).max_by_key(|(_, task)| task.priority)
            } else if owner == thread {
                candidates.next_back()
            } else {
                candidates.next()
            }?;
            queue.length.store(tasks.len() - 1, Relaxed);
            tasks.remove(index)
        })
    }
}
