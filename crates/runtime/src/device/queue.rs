//! OpenACC's asynchronous queues: jobs that run in order on one lane while the host goes on.
//!
//! A job that only feeds a stream runs at once on the caller's thread. Any other goes to the queue's worker thread, as
//! does all that follows it until the worker has caught up. A worker starts on demand and ends when it has been idle.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::lane::Lane;
use super::mapping::Allocation;
use super::open::Device;
use super::{catalog, check, profile};
use crate::host;
use crate::report::Site;

const WORKER_PATIENCE: Duration = Duration::from_secs(1);
/// With this many jobs waiting, the host waits too, so that memory stays bounded.
const LONGEST_BACKLOG: usize = 1 << 14;
/// With this much memory waiting for its stream, the worker is asked to free it.
const MOST_GARBAGE: usize = 16 << 20;

/// The unfinished jobs of all queues that write host memory.
static HOST_WRITERS: AtomicUsize = AtomicUsize::new(0);

/// Whether host memory already holds what any job submitted now would find there.
pub fn host_is_settled() -> bool {
    HOST_WRITERS.load(Ordering::Acquire) == 0
}

/// Gives the lane work, and adds what is to be freed once that is finished.
type Work = Box<dyn FnOnce(&Lane, &mut Vec<Allocation>) + Send>;

/// Whether a job holds up the thread that runs it, even on a device with streams.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    FeedsStream,
    Blocks,
    /// It blocks too.
    WritesHost,
}

struct Job {
    site: Site,
    effect: Effect,
    work: Work,
}

/// One device's queues, by the program's numbers for them. They last as long as the process.
#[derive(Default)]
pub struct Queues(Mutex<BTreeMap<i64, &'static Queue>>);

pub struct Queue {
    /// One bit, which queues whose numbers differ by a multiple of 64 share.
    pub mark: u64,
    device: &'static Device,
    backlog: Mutex<Backlog>,
    /// Signalled when a job is submitted, and when one has run.
    submitted: Condvar,
    ran: Condvar,
    /// Taken after `backlog`, if with it.
    output: Mutex<Output>,
}

#[derive(Default)]
struct Backlog {
    jobs: VecDeque<Job>,
    /// How many jobs the worker has been given, and how many of them it has run.
    given: u64,
    done: u64,
    has_worker: bool,
    /// The program has the stream's handle and may add its own work, so every job must reach the stream at once.
    shared: bool,
}

struct Output {
    lane: Lane,
    garbage: Vec<Allocation>,
    garbage_bytes: usize,
}

impl Queues {
    pub fn get(&self, device: &'static Device, site: Site, number: i64) -> &'static Queue {
        static AT_EXIT: Once = Once::new();
        let create = || {
            let output = Mutex::new(Output { lane: device.lane(site), garbage: Vec::new(), garbage_bytes: 0 });
            // SAFETY: the handler is an ordinary function. It is registered after the driver's own, so runs before.
            AT_EXIT.call_once(|| _ = unsafe { libc::atexit(finish_all) });
            let (backlog, submitted, ran) = Default::default();
            &*Box::leak(Box::new(Queue { mark: 1 << (number & 63), device, backlog, submitted, ran, output }))
        };
        self.0.lock().entry(number).or_insert_with(create)
    }

    /// The queue, if it has ever been used.
    pub fn find(&self, number: i64) -> Option<&'static Queue> {
        self.0.lock().get(&number).copied()
    }

    /// Those whose marks are among `marks`.
    pub fn marked(&self, marks: u64) -> Vec<&'static Queue> {
        if marks == 0 {
            return Vec::new();
        }
        self.0.lock().values().copied().filter(|queue| queue.mark & marks != 0).collect()
    }

    pub fn all(&self) -> Vec<&'static Queue> {
        self.marked(u64::MAX)
    }

    pub fn wait_all(&self, site: Site) {
        self.all().iter().for_each(|queue| queue.wait(site));
    }
}

/// Waits for the work in flight, before the code and data that it uses go away.
pub extern "C" fn finish_all() {
    // A kernel that calls `exit` would wait for itself.
    if host::current_device().is_none() {
        catalog::opened().for_each(|device| device.queues.wait_all(Site::NONE));
    }
}

impl Queue {
    pub fn submit(
        &'static self,
        site: Site,
        effect: Effect,
        work: impl FnOnce(&Lane, &mut Vec<Allocation>) + Send + 'static,
    ) {
        let blocks = effect != Effect::FeedsStream || profile::is_on();
        let mut backlog = self.backlog.lock();
        if let Some(mut output) = self.open_stream(&backlog)
            && (backlog.shared || !blocks && output.garbage_bytes < MOST_GARBAGE)
        {
            output.run(site, work);
            if output.garbage_bytes >= MOST_GARBAGE && backlog.shared {
                output.finish(site);
            }
            return;
        }
        self.ran.wait_while(&mut backlog, |backlog| backlog.jobs.len() >= LONGEST_BACKLOG);
        if effect == Effect::WritesHost {
            HOST_WRITERS.fetch_add(1, Ordering::Relaxed);
        }
        backlog.jobs.push_back(Job { site, effect, work: Box::new(work) });
        backlog.given += 1;
        if !std::mem::replace(&mut backlog.has_worker, true) {
            host::spawn("ferry-queue", || self.serve());
        }
        self.submitted.notify_one();
    }

    /// The output, if the device has streams and every job so far has reached this one.
    fn open_stream(&self, backlog: &Backlog) -> Option<MutexGuard<'_, Output>> {
        (self.device.link.streams().is_some() && backlog.done == backlog.given).then(|| self.output.lock())
    }

    fn serve(&self) {
        let mut backlog = self.backlog.lock();
        loop {
            self.submitted.wait_while_for(&mut backlog, |backlog| backlog.jobs.is_empty(), WORKER_PATIENCE);
            let Some(Job { site, effect, work }) = backlog.jobs.pop_front() else { break };
            MutexGuard::unlocked(&mut backlog, || {
                let mut output = self.output.lock();
                output.run(site, work);
                if !output.garbage.is_empty() {
                    output.finish(site);
                }
            });
            if effect == Effect::WritesHost {
                HOST_WRITERS.fetch_sub(1, Ordering::Release);
            }
            backlog.done += 1;
            self.ran.notify_all();
        }
        backlog.has_worker = false;
    }

    /// Waits for all that has been submitted.
    pub fn wait(&self, site: Site) {
        let given = self.backlog.lock().given;
        self.wait_for(site, given);
        check::settle_queue(self.identity());
    }

    pub fn identity(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    fn wait_for(&self, site: Site, given: u64) {
        self.ran.wait_while(&mut self.backlog.lock(), |backlog| backlog.done < given);
        if self.device.link.streams().is_some() {
            self.output.lock().finish(site);
        }
    }

    pub fn is_finished(&self) -> bool {
        let backlog = self.backlog.lock();
        let finished =
            backlog.done == backlog.given && self.open_stream(&backlog).is_none_or(|output| output.lane.is_finished());
        if finished {
            check::settle_queue(self.identity());
        }
        finished
    }

    /// Holds this queue's later jobs back until those that `other` has now are finished.
    pub fn follow(&'static self, site: Site, other: &'static Queue) {
        if std::ptr::eq(self, other) {
            return;
        }
        if check::is_on() {
            check::join_queues(self.identity(), other.identity());
        }
        let backlog = other.backlog.lock();
        let given = backlog.given;
        if other.device.link.streams().is_none() && backlog.done == given {
            return;
        }
        let stream = std::ptr::eq(self.device, other.device).then(|| other.open_stream(&backlog)).flatten();
        let event = stream.and_then(|output| output.lane.record());
        drop(backlog);
        match event {
            Some(event) => self.submit(site, Effect::FeedsStream, move |lane, _| lane.follow(&event)),
            None => self.submit(site, Effect::Blocks, move |_, _| other.wait_for(site, given)),
        }
    }

    /// The vendor's handle of the stream, if there is one, with all that has been submitted in it.
    pub fn share_stream(&self) -> Option<usize> {
        let mut backlog = self.backlog.lock();
        self.ran.wait_while(&mut backlog, |backlog| backlog.done < backlog.given);
        backlog.shared = true;
        self.open_stream(&backlog)?.lane.native()
    }
}

impl Output {
    fn run(&mut self, site: Site, work: impl FnOnce(&Lane, &mut Vec<Allocation>)) {
        let known = self.garbage.len();
        self.lane.site = site;
        work(&self.lane, &mut self.garbage);
        self.garbage_bytes += self.garbage[known..].iter().map(|allocation| allocation.bytes).sum::<usize>();
    }

    fn finish(&mut self, site: Site) {
        self.lane.finish();
        self.lane.device.release(site, self.garbage.drain(..));
        self.garbage_bytes = 0;
    }
}
