//! Copies between the host and a GPU, through pinned buffers.
//!
//! The driver copies asynchronously, and at the full speed of the bus, only to and from pinned memory. Staging also
//! lets an upload return once the program's bytes are read, without waiting for the stream. A long copy goes in
//! chunks, so that the processor copies one while the bus carries another.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::driver::sys::CUdeviceptr;
use crate::driver::{Current, Error, Event, Pinned, Stream};

/// How many chunks of a download are on their way at once.
const DOWNLOAD_WINDOW: usize = 4;

pub struct Staging {
    small: Ring,
    large: Ring,
}

/// Buffers of one size.
struct Ring {
    buffer_bytes: usize,
    /// How many buffers are made at once, since pinning is slow.
    batch: usize,
    /// Once this many are made, a copy waits for the oldest rather than make more.
    limit: usize,
    made: AtomicUsize,
    /// Those that no thread holds, in the order in which the GPU is expected to be done with them.
    queue: Mutex<VecDeque<Buffer>>,
}

struct Buffer {
    memory: Pinned,
    /// Stands for the last copy that used the memory.
    last_use: Event,
}

impl Staging {
    pub fn new() -> Self {
        let ring = |buffer_bytes, batch, limit| Ring {
            buffer_bytes,
            batch,
            limit,
            made: AtomicUsize::new(0),
            queue: Mutex::default(),
        };
        Self { small: ring(16 << 10, 64, 1024), large: ring(1 << 20, 8, 32) }
    }

    fn ring_for(&self, bytes: usize) -> &Ring {
        if bytes <= self.small.buffer_bytes { &self.small } else { &self.large }
    }

    /// Returns once `from` is read.
    pub fn upload(&self, gpu: &Current, stream: Stream, to: CUdeviceptr, from: &[u8]) -> Result<(), Error> {
        let ring = self.ring_for(from.len());
        for (chunk, to) in from.chunks(ring.buffer_bytes).zip((to..).step_by(ring.buffer_bytes)) {
            let mut buffer = ring.take(gpu)?;
            buffer.memory.write(chunk);
            gpu.upload(stream, to, &buffer.memory, chunk.len())?;
            gpu.record(stream, buffer.last_use)?;
            ring.queue.lock().push_back(buffer);
        }
        Ok(())
    }

    /// Returns once `to` is written.
    pub fn download(&self, gpu: &Current, stream: Stream, to: &mut [u8], from: CUdeviceptr) -> Result<(), Error> {
        let ring = self.ring_for(to.len());
        let mut chunks = to.chunks_mut(ring.buffer_bytes).zip((from..).step_by(ring.buffer_bytes));
        let mut on_their_way = VecDeque::new();
        loop {
            for (chunk, from) in chunks.by_ref().take(DOWNLOAD_WINDOW - on_their_way.len()) {
                let mut buffer = ring.take(gpu)?;
                gpu.download(stream, &mut buffer.memory, from, chunk.len())?;
                gpu.record(stream, buffer.last_use)?;
                on_their_way.push_back((buffer, chunk));
            }
            let Some((buffer, chunk)) = on_their_way.pop_front() else { return Ok(()) };
            gpu.finish_event(buffer.last_use)?;
            buffer.memory.read(chunk);
            ring.queue.lock().push_front(buffer);
        }
    }
}

impl Ring {
    /// A buffer that the GPU is not using. One that is lost to an error stays pinned; errors end the program.
    fn take(&self, gpu: &Current) -> Result<Buffer, Error> {
        loop {
            let may_grow = self.made.load(Relaxed) < self.limit;
            let oldest = self.queue.lock().pop_front();
            match oldest {
                Some(buffer) if gpu.event_is_done(buffer.last_use)? => return Ok(buffer),
                Some(buffer) if !may_grow => return gpu.finish_event(buffer.last_use).map(|()| buffer),
                Some(buffer) => self.queue.lock().push_front(buffer),
                None => (),
            }
            self.made.fetch_add(self.batch, Relaxed);
            for memory in gpu.pin(self.batch * self.buffer_bytes)?.split(self.buffer_bytes) {
                let buffer = Buffer { memory, last_use: gpu.create_event()? };
                self.queue.lock().push_front(buffer);
            }
        }
    }
}
