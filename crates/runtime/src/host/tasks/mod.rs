//! Explicit tasks, from creation to completion, and the waits during which a thread runs them.
//!
//! A task that cannot outlast its creation just runs. Any other is *enrolled*: counted in its parent's [`Family`], in
//! its [`Taskgroup`] and in the team's [`Scheduler`], and entered in the family's graph if it has dependences.

mod depend;
mod event;
mod family;
mod graph;
mod helpers;
mod reduction;
mod scheduler;
mod storage;
mod target;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ferry_abi::parallel::TaskFlags;

pub use self::depend::DependObject;
pub use self::event::{EventId, fulfill};
pub use self::family::{Family, Taskgroup};
use self::graph::NodeId;
pub use self::graph::{Access, Dependence, Token};
pub use self::helpers::forget_helpers;
pub use self::reduction::{alias, reduction_target, unalias};
pub use self::scheduler::Scheduler;
use self::scheduler::Watch;
use self::storage::Storage;
use self::target::TargetWork;
pub use self::target::{Issue, defer_target};
use super::context::{Frame, Seat, current};
use super::exports::Region;
use super::settings::{Icvs, PROCESS};
use super::signal::Signal;
use crate::report::Site;

/// With this many children incomplete, a parent waits before it makes another, which bounds memory.
const MOST_CHILDREN: usize = 4096;

enum Work {
    /// Not yet given, or already done.
    None,
    Region(Region),
    Target(TargetWork),
}

pub struct Task {
    pub site: Site,
    flags: TaskFlags,
    priority: u32,
    icvs: Icvs,
    work: Work,
    pub dependences: Vec<Dependence>,
    event: Option<EventId>,
    /// The parent's, once enrolled.
    family: Option<Arc<Family>>,
    taskgroup: Option<Arc<Taskgroup>>,
    node: Option<NodeId>,
    pub storage: Storage,
}

impl Task {
    #[inline]
    pub fn new(parent: &Frame, site: Site, mut flags: TaskFlags, priority: u32) -> Box<Task> {
        if parent.is_final {
            flags |= TaskFlags::FINAL | TaskFlags::UNDEFERRED;
        }
        Box::new(Task {
            site,
            flags,
            priority: priority.min(PROCESS.max_task_priority),
            icvs: parent.icvs.get(),
            work: Work::None,
            dependences: Vec::new(),
            event: None,
            family: None,
            taskgroup: None,
            node: None,
            storage: Storage::new(),
        })
    }

    /// Makes completion wait for the returned event too.
    pub fn detach(&mut self) -> EventId {
        *self.event.get_or_insert_with(event::create)
    }

    /// Runs `body` now or later. It runs now if it must, if no other thread could, or if this one's queue is full.
    pub fn submit(mut self: Box<Self>, parent: &Frame, body: Region) {
        let seat = parent.seat;
        self.work = Work::Region(body);
        let undeferred = self.flags.contains(TaskFlags::UNDEFERRED);
        let now = undeferred || seat.team.size == 1 || seat.scheduler().is_some_and(|it| it.is_full(seat.number));
        if now && self.event.is_none() && (undeferred || self.dependences.is_empty() || !parent.has_children()) {
            parent.await_dependences(&self.dependences);
            return self.run_at_once(parent);
        }
        if undeferred {
            parent.await_dependences(&self.dependences);
        }
        let scheduler = seat.start_tasking();
        match self.enrol(parent, scheduler, None) {
            Some(task) if now => task.run(seat, scheduler),
            Some(task) => scheduler.push(seat.number, task),
            None => {}
        }
    }

    /// Lends the parent's reference to the taskgroup to the task, and takes it back.
    fn run_at_once(&mut self, parent: &Frame) {
        self.taskgroup = parent.taskgroup.take();
        self.run_body(parent.seat, parent.family.get().or(parent.ancestry));
        *parent.taskgroup.borrow_mut() = self.taskgroup.take();
    }

    /// Returns the task unless a dependence holds it back.
    fn enrol(mut self: Box<Self>, parent: &Frame, scheduler: &Scheduler, chain: Option<u32>) -> Option<Box<Task>> {
        let family = parent.family();
        if self.event.is_some() {
            family.has_events.store(true, Relaxed);
        }
        if family.incomplete.load(Relaxed) >= MOST_CHILDREN && !family.has_events.load(Relaxed) {
            parent.wait_until(|| family.incomplete.load(Relaxed) <= MOST_CHILDREN / 2);
        }
        family.incomplete.fetch_add(1, Relaxed);
        scheduler.count_created(parent.seat.number);
        self.family = Some(family.clone());
        self.taskgroup = parent.taskgroup.borrow().clone();
        if self.dependences.is_empty() {
            return Some(self);
        }
        let dependences = std::mem::take(&mut self.dependences);
        let mut graph = family.graph();
        self.node = Some(graph.next_id());
        graph.add(self, dependences, chain)
    }

    /// Runs an enrolled task on a thread of its team.
    fn run(mut self: Box<Self>, seat: &Seat, scheduler: &Arc<Scheduler>) {
        let family = self.family.take();
        self.run_body(seat, family.as_ref());
        self.family = family;
        let finished = match self.event {
            Some(event) => event::hold_until_fulfilled(event, self, scheduler),
            None => Some(self),
        };
        if let Some(task) = finished {
            task.complete(scheduler, seat.number);
        }
    }

    /// Successors are released and storage is freed before any count lets a waiter go on.
    fn complete(mut self: Box<Self>, scheduler: &Arc<Scheduler>, thread: u32) {
        let (family, taskgroup) = (self.family.take().expect("the task is enrolled"), self.taskgroup.take());
        if let Some(node) = self.node {
            let ready = family.graph().complete(node);
            ready.into_iter().for_each(|task| task.make_ready(scheduler, thread));
        }
        drop(self);
        family.incomplete.fetch_sub(1, Release);
        drop(taskgroup);
        scheduler.count_completed(thread);
    }

    fn make_ready(self: Box<Self>, scheduler: &Arc<Scheduler>, thread: u32) {
        match self.work {
            Work::Target(_) => target::start(self, scheduler.clone()),
            Work::Region(_) | Work::None => scheduler.push(thread, self),
        }
    }

    fn run_body(&mut self, seat: &Seat, ancestry: Option<&Arc<Family>>) {
        let frame = Frame {
            explicit: true,
            is_final: self.flags.contains(TaskFlags::FINAL),
            ancestry,
            taskgroup: RefCell::new(self.taskgroup.take()),
            ..Frame::implicit(seat, self.icvs)
        };
        if let Work::Region(body) = self.work {
            frame.enter(|| body.call());
        }
        self.taskgroup = frame.taskgroup.take();
    }
}

impl Frame<'_> {
    fn family(&self) -> &Arc<Family> {
        self.family.get_or_init(|| Family::new(self.ancestry))
    }

    fn has_children(&self) -> bool {
        self.family.get().is_some_and(|family| family.incomplete.load(Acquire) != 0)
    }

    /// OpenMP's scheduling constraint: a suspended task's thread starts only that task's descendants. Any other might
    /// want a lock that the suspended one holds, and would bury it on the stack.
    fn is_ancestor_of(&self, task: &Task) -> bool {
        matches!((self.family.get(), &task.family), (Some(mine), Some(its)) if its.is_within(mine))
    }

    fn wait_until(&self, done: impl Fn() -> bool) {
        run_tasks_until(self.seat, Scheduler::signal, done, |task| self.is_ancestor_of(task));
    }

    pub fn taskwait(&self) {
        self.wait_until(|| !self.has_children());
    }

    pub fn taskyield(&self) {
        if let Some(scheduler) = self.seat.scheduler()
            && let Some(task) = scheduler.take(self.seat.number, |task| self.is_ancestor_of(task))
        {
            task.run(self.seat, scheduler);
        }
    }

    pub fn taskgroup_enter(&self) {
        let outer = self.taskgroup.take();
        *self.taskgroup.borrow_mut() = Some(Taskgroup::new(outer));
    }

    pub fn taskgroup_exit(&self) {
        let Some(group) = self.taskgroup.take() else { return };
        // Its members are descendants too, even where their ancestry is no longer known.
        let is_member = |task: &Task| task.taskgroup.as_ref().is_some_and(|its| Arc::ptr_eq(its, &group));
        run_tasks_until(
            self.seat,
            Scheduler::signal,
            || group.is_finished(),
            |task| is_member(task) || self.is_ancestor_of(task),
        );
        *self.taskgroup.borrow_mut() = group.outer.clone();
    }

    /// Waits for the children that a new child with these dependences would follow or exclude. No later sibling can
    /// exist before that child is done, so it need not enter the graph.
    fn await_dependences(&self, dependences: &[Dependence]) {
        if dependences.is_empty() || !self.has_children() {
            return;
        }
        let family = self.family();
        let stricter =
            |&it: &Dependence| if it.access == Access::Mutex { Dependence { access: Access::Out, ..it } } else { it };
        let predecessors = family.graph().predecessors(&Vec::from_iter(dependences.iter().map(stricter)));
        for predecessor in predecessors {
            self.wait_until(|| family.graph().is_complete(predecessor));
        }
    }
}

/// What an undeferred target task does before its work.
pub fn await_dependences(dependences: &[Dependence]) {
    if !dependences.is_empty() {
        current(|frame| frame.await_dependences(dependences));
    }
}

/// Runs any of the team's tasks until `done`, as a barrier does. Whoever makes that hold must notify the idlers.
pub fn help_until(seat: &Seat, done: impl Fn() -> bool) {
    // Testing again under the queue's lock keeps a slow thread from taking a task that was made after the barrier.
    run_tasks_until(seat, Scheduler::idlers, &done, |_| !done());
}

/// Runs the team's tasks until none is left. No other implicit task may still be creating any.
#[inline]
pub fn finish_all(seat: &Seat) {
    if let Some(scheduler) = seat.scheduler() {
        run_tasks_until(seat, Scheduler::signal, || scheduler.is_idle(), |_| true);
    }
}

/// Whoever makes `done` hold must notify `signal`.
fn run_tasks_until(
    seat: &Seat,
    signal: fn(&Scheduler) -> &Signal,
    done: impl Fn() -> bool,
    may_run: impl Fn(&Task) -> bool,
) {
    let Some(scheduler) = seat.scheduler() else { return };
    // Watching slows down those who push, so it waits until a search has failed; one more search must then follow.
    let mut watching: Option<Watch> = None;
    while !done() {
        if let Some(task) = scheduler.take(seat.number, &may_run) {
            task.run(seat, scheduler);
            watching = None;
        } else if let Some(watch) = watching.take() {
            signal(scheduler).wait_until(|| done() || watch.saw_push());
        } else {
            watching = Some(scheduler.watch());
        }
    }
}
