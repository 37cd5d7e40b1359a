//! The rules by which the threads of one block meet at barriers and shuffles. It knows nothing of fibres: each event
//! is answered by waking threads, each with its reply.

use ferry_abi::gpu::WARP_SIZE;

use crate::fault::Fault;

/// One lane's part in a `shfl.sync.idx`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shuffle {
    pub mask: u32,
    pub value: u32,
    pub source: u32,
}

#[derive(Clone, Default)]
struct Warp {
    /// The lanes that wait at a shuffle.
    waiting: u32,
    parts: [Shuffle; WARP_SIZE as usize],
}

pub struct Meetings {
    threads: u32,
    ended: u32,
    at_barrier: Vec<u32>,
    votes: u32,
    warps: Vec<Warp>,
}

impl Meetings {
    pub fn new(threads: u32) -> Self {
        let warps = vec![Warp::default(); threads.div_ceil(WARP_SIZE) as usize];
        Self { threads, ended: 0, at_barrier: Vec::new(), votes: 0, warps }
    }

    pub fn all_ended(&self) -> bool {
        self.ended == self.threads
    }

    pub fn end(&mut self) -> Result<(), Fault> {
        self.ended += 1;
        self.at_barrier.first().map_or(Ok(()), |&waiter| Err(Fault::EndedBeforeBarrier { waiter }))
    }

    pub fn barrier(&mut self, thread: u32, vote: bool, mut wake: impl FnMut(u32, u32)) -> Result<(), Fault> {
        if self.ended > 0 {
            return Err(Fault::BarrierAfterEnd { ended: self.ended });
        }
        self.at_barrier.push(thread);
        self.votes += u32::from(vote);
        if self.at_barrier.len() == self.threads as usize {
            let votes = std::mem::take(&mut self.votes);
            // Each barrier reverses the order, so code that relies on one order of threads goes wrong.
            self.at_barrier.drain(..).rev().for_each(|thread| wake(thread, votes));
        }
        Ok(())
    }

    pub fn shuffle(&mut self, thread: u32, part: Shuffle, mut wake: impl FnMut(u32, u32)) -> Result<(), Fault> {
        let (own, first) = (thread % WARP_SIZE, thread - thread % WARP_SIZE);
        let existing = u32::MAX >> WARP_SIZE.saturating_sub(self.threads - first);
        let named = |lane: u32| part.mask.checked_shr(lane).is_some_and(|rest| rest & 1 == 1);
        if part.mask & !existing != 0 || !named(own) || !named(part.source) {
            return Err(Fault::BadShuffle { mask: part.mask, source: part.source, existing });
        }
        let warp = &mut self.warps[(thread / WARP_SIZE) as usize];
        warp.parts[own as usize] = part;
        warp.waiting |= 1 << own;
        let lanes = (0..WARP_SIZE).filter(|&lane| named(lane));
        if warp.waiting & part.mask == part.mask
            && lanes.clone().all(|lane| warp.parts[lane as usize].mask == part.mask)
        {
            warp.waiting &= !part.mask;
            lanes.for_each(|lane| wake(first + lane, warp.parts[warp.parts[lane as usize].source as usize].value));
        }
        Ok(())
    }

    /// Where the threads are, for a block in which none can run.
    pub fn describe(&self) -> String {
        let shuffling: u32 = self.warps.iter().map(|warp| warp.waiting.count_ones()).sum();
        format!(
            "{} wait at a barrier, {shuffling} wait at a shuffle and {} have ended",
            self.at_barrier.len(),
            self.ended
        )
    }
}
