//! Streams and events.
//!
//! Work is deferred as on a GPU, so a missing wait shows. Whoever waits for a point in a stream runs the work before
//! it, so a launch that is awaited at once never changes threads. Each stream also has a thread that takes up work
//! which nobody has asked for within a tick.

use std::collections::VecDeque;
use std::time::Duration;

use ferry_abi::plugin::{EventHandle, StreamHandle};
use ferry_plugin_kit::Outcome;
use parking_lot::{Condvar, Mutex, MutexGuard};

const TICK: Duration = Duration::from_millis(2);
/// Past this much work the host is held back, as a driver holds it back, so that memory stays bounded.
const LONGEST_QUEUE: u64 = 1024;

/// A device's streams and events. A handle is a position, from 1.
#[derive(Default)]
pub struct Streams {
    streams: Mutex<Vec<&'static Stream>>,
    events: Mutex<Vec<Option<Point>>>,
}

impl Streams {
    pub fn create(&self) -> Outcome<StreamHandle> {
        let stream: &Stream = Box::leak(Box::default());
        let worker = std::thread::Builder::new().name("ferry-simt".into()).spawn(|| stream.tend());
        worker.map_err(|error| format!("cannot start a stream's thread: {error}"))?;
        let mut streams = self.streams.lock();
        streams.push(stream);
        Ok(StreamHandle(streams.len()))
    }

    pub fn get(&self, stream: StreamHandle) -> Outcome<&'static Stream> {
        self.streams.lock().get(stream.0.wrapping_sub(1)).copied().ok_or_else(|| "there is no such stream".into())
    }

    pub fn create_event(&self) -> EventHandle {
        let mut events = self.events.lock();
        events.push(None);
        EventHandle(events.len())
    }

    pub fn record(&self, stream: StreamHandle, event: EventHandle) -> Outcome<()> {
        let point = self.get(stream)?.end();
        *self.events.lock().get_mut(event.0.wrapping_sub(1)).ok_or("there is no such event")? = Some(point);
        Ok(())
    }

    /// `None` for an event that was never recorded.
    pub fn point(&self, event: EventHandle) -> Option<Point> {
        *self.events.lock().get(event.0.wrapping_sub(1))?
    }
}

#[derive(Default)]
pub struct Stream {
    state: Mutex<State>,
    /// Signals the end of a piece of work.
    progress: Condvar,
    /// Wakes the stream's own thread.
    arrival: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Box<dyn FnOnce() -> Outcome<()> + Send>>,
    /// How many pieces of work were ever queued, and how many of those have ended.
    issued: u64,
    ended: u64,
    running: bool,
    /// After a failure, no more work runs.
    failure: Option<String>,
}

impl State {
    fn health(&self) -> Outcome<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl Stream {
    pub fn push(&'static self, work: impl FnOnce() -> Outcome<()> + Send + 'static) -> Outcome<()> {
        let mut state = self.state.lock();
        state.health()?;
        state.queue.push_back(Box::new(work));
        state.issued += 1;
        self.arrival.notify_one();
        let behind = state.issued.saturating_sub(LONGEST_QUEUE);
        if state.ended >= behind {
            return Ok(());
        }
        drop(state);
        Point { stream: self, after: behind }.reach()
    }

    pub fn is_done(&self) -> Outcome<bool> {
        let state = self.state.lock();
        state.health().map(|()| state.ended == state.issued)
    }

    pub fn end(&'static self) -> Point {
        Point { stream: self, after: self.state.lock().issued }
    }

    /// The life of the stream's own thread. It ticks while work keeps coming, so `push` seldom has to wake it.
    fn tend(&'static self) {
        let mut seen = 0;
        loop {
            let mut state = self.state.lock();
            self.arrival.wait_while(&mut state, |state| state.issued == seen);
            seen = state.issued;
            drop(state);
            std::thread::sleep(TICK);
            if (Point { stream: self, after: seen }).reach().is_err() {
                return;
            }
        }
    }
}

/// The moment after a stream's first so many pieces of work.
#[derive(Clone, Copy)]
pub struct Point {
    stream: &'static Stream,
    after: u64,
}

impl Point {
    /// Runs or waits for the work before the point. Work that itself waits for a point waits for an older one, so no
    /// cycle can form.
    pub fn reach(self) -> Outcome<()> {
        let mut state = self.stream.state.lock();
        while state.ended < self.after {
            state.health()?;
            if !state.running
                && let Some(work) = state.queue.pop_front()
            {
                state.running = true;
                let outcome = MutexGuard::unlocked(&mut state, work);
                state.running = false;
                match outcome {
                    Ok(()) => state.ended += 1,
                    Err(failure) => state.failure = Some(failure),
                }
                self.stream.progress.notify_all();
            } else {
                self.stream.progress.wait(&mut state);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn work_runs_unasked_and_in_the_order_of_events() {
        let streams = Streams::default();
        let handles = [(); 2].map(|()| streams.create().unwrap());
        let [first, second] = handles.map(|handle| streams.get(handle).unwrap());
        let (event, (open, gate), (log, order)) = (streams.create_event(), channel::<()>(), channel());
        let note = |name: &'static str| {
            let log = log.clone();
            move || log.send(name).map_err(|error| error.to_string())
        };
        first.push(move || gate.recv().map_err(|error| error.to_string())).unwrap();
        first.push(note("before the event")).unwrap();
        streams.record(handles[0], event).unwrap();
        first.push(|| Err("a fault".into())).unwrap();
        let point = streams.point(event).unwrap();
        second.push(note("overlapping")).unwrap();
        second.push(move || point.reach()).unwrap();
        second.push(note("after the event")).unwrap();

        assert_eq!(order.recv(), Ok("overlapping"));
        assert_eq!(second.is_done(), Ok(false));
        open.send(()).unwrap();
        assert_eq!(second.end().reach(), Ok(()));
        assert_eq!(order.try_iter().collect::<Vec<_>>(), ["before the event", "after the event"]);
        assert_eq!(first.end().reach(), Err("a fault".into()));
    }
}
