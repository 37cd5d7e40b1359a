//! One device's recycled memory. A driver's allocator takes microseconds and often waits for the whole device, so
//! freed memory is kept by size class, and small pieces are cut from larger chunks.

use std::collections::{BTreeMap, BTreeSet};

use ferry_abi::plugin::{ALLOCATION_ALIGNMENT, DeviceAddress};

use super::mapping::Allocation;
use super::plugin::{Link, Outcome};
use crate::sync::Mutex;

/// A cache line, so that neighbours are not falsely shared.
const SMALLEST: usize = 64;
/// Pieces up to this size are powers of two, cut from chunks.
const LARGEST_PIECE: usize = 32 << 10;
const CHUNK: usize = 256 << 10;
/// Larger sizes are rounded up to this many steps per doubling.
const STEPS: usize = 16;
/// At most this fraction of the device's memory lies idle in whole allocations.
const IDLE_SHARE: u64 = 4;

pub struct Pool {
    link: Link,
    idle_limit: usize,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    by_size: BTreeMap<usize, Vec<DeviceAddress>>,
    /// The total of those larger than a piece.
    whole_bytes: usize,
    /// Where each chunk begins, idle or not.
    chunks: BTreeSet<DeviceAddress>,
}

impl Pool {
    pub fn new(link: Link, device_bytes: u64) -> Pool {
        Pool { link, idle_limit: (device_bytes / IDLE_SHARE) as usize, idle: Mutex::default() }
    }

    /// As [`super::mapping::Allocator::allocate`].
    pub fn allocate(&self, bytes: usize, alignment: usize) -> Outcome<Option<Allocation>> {
        let Some(bytes) = size_class(bytes, alignment) else { return Ok(None) };
        let mut idle = self.idle.lock();
        if let Some(address) = idle.by_size.get_mut(&bytes).and_then(Vec::pop) {
            idle.whole_bytes -= if bytes > LARGEST_PIECE { bytes } else { 0 };
            return Ok(Some(Allocation { address, bytes }));
        }
        let wanted = if bytes > LARGEST_PIECE { bytes } else { CHUNK };
        let mut address = self.link.allocate(wanted)?;
        if address.is_none() {
            self.give_all_back(&mut idle)?;
            address = self.link.allocate(wanted)?;
        }
        let Some(address) = address else { return Ok(None) };
        if bytes <= LARGEST_PIECE {
            idle.chunks.insert(address);
        }
        // In falling order, so that what is mapped in a row lies in a row.
        let others = (1..wanted / bytes).rev().map(|piece| address + (piece * bytes) as u64);
        idle.by_size.entry(bytes).or_default().extend(others);
        Ok(Some(Allocation { address, bytes }))
    }

    /// No unfinished work uses the memory.
    pub fn free(&self, Allocation { address, bytes }: Allocation) -> Outcome<()> {
        let mut idle = self.idle.lock();
        if bytes > LARGEST_PIECE {
            if idle.whole_bytes + bytes > self.idle_limit {
                self.give_back(&mut idle)?;
            }
            if bytes > self.idle_limit {
                return self.link.free(address, bytes);
            }
            idle.whole_bytes += bytes;
        }
        idle.by_size.entry(bytes).or_default().push(address);
        Ok(())
    }

    /// Where the chunk that holds `address` begins, if it lies in one.
    pub fn chunk_of(&self, address: DeviceAddress) -> Option<DeviceAddress> {
        chunk_of(&self.idle.lock().chunks, address)
    }

    /// The device's free memory, counting what lies idle here.
    pub fn free_memory(&self) -> Outcome<u64> {
        let idle: usize = self.idle.lock().by_size.iter().map(|(bytes, addresses)| bytes * addresses.len()).sum();
        Ok(self.link.free_memory()? + idle as u64)
    }

    /// The guard of its lock.
    pub fn hold(&self) -> impl Sized {
        self.idle.lock()
    }

    /// Returns to the device all that it can.
    pub fn trim(&self) -> Outcome<()> {
        self.give_all_back(&mut self.idle.lock())
    }

    /// The whole allocations, and the chunks whose pieces are all idle.
    fn give_all_back(&self, idle: &mut Idle) -> Outcome<()> {
        self.give_back(idle)?;
        let Idle { by_size, chunks, .. } = idle;
        for (bytes, pieces) in by_size {
            pieces.sort_unstable_by(|a, b| b.cmp(a));
            let by_chunk = Vec::from_iter(pieces.drain(..).map(|piece| (chunk_of(chunks, piece), piece)));
            for run in by_chunk.chunk_by(|a, b| a.0 == b.0) {
                match run[0].0.filter(|_| run.len() * bytes == CHUNK) {
                    Some(chunk) => {
                        chunks.remove(&chunk);
                        self.link.free(chunk, CHUNK)?;
                    }
                    None => pieces.extend(run.iter().map(|&(_, piece)| piece)),
                }
            }
        }
        Ok(())
    }

    /// The whole allocations.
    fn give_back(&self, idle: &mut Idle) -> Outcome<()> {
        idle.whole_bytes = 0;
        for (bytes, addresses) in idle.by_size.split_off(&(LARGEST_PIECE + 1)) {
            addresses.into_iter().try_for_each(|address| self.link.free(address, bytes))?;
        }
        Ok(())
    }
}

fn chunk_of(chunks: &BTreeSet<DeviceAddress>, address: DeviceAddress) -> Option<DeviceAddress> {
    chunks.range(..=address).next_back().copied().filter(|chunk| address - chunk < CHUNK as u64)
}

/// The size that serves a request. A piece is aligned to its size, up to what the plugin promises; beyond that, the
/// size leaves room to align within it.
fn size_class(bytes: usize, alignment: usize) -> Option<usize> {
    let bytes = bytes.checked_add(alignment.saturating_sub(ALLOCATION_ALIGNMENT))?;
    let bytes = bytes.max(alignment.clamp(SMALLEST, ALLOCATION_ALIGNMENT));
    let power = bytes.checked_next_power_of_two()?;
    if power <= LARGEST_PIECE { Some(power) } else { Some(bytes.next_multiple_of(power / (2 * STEPS))) }
}
