//! A CPU device's memory, which comes from the host's allocator.

use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use ferry_abi::image::MAX_CPU_DEVICES;
use ferry_abi::plugin::ALLOCATION_ALIGNMENT;

/// An allocation of at least two of these asks for huge pages, which spare kernels most TLB misses.
const HUGE_PAGE: usize = 2 << 20;
/// Such allocations begin this far apart within their first page, or the arrays of one loop would compete for the
/// same cache sets.
const STAGGER: usize = 4096 + ALLOCATION_ALIGNMENT;
/// A thread's part of a copy is at least this long, which takes longer than waking the thread.
const SHORTEST_PART: usize = 1 << 20;
/// A copy of at least this much is likely to hold arrays that were declared for the largest problem, and are mostly unused.
const VAST: usize = 1 << 30;

static USED: [AtomicU64; MAX_CPU_DEVICES] = [const { AtomicU64::new(0) }; MAX_CPU_DEVICES];

/// The machine's memory.
pub fn total() -> u64 {
    // SAFETY: no precondition.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES).max(0) as u64 * libc::sysconf(libc::_SC_PAGESIZE).max(0) as u64 }
}

/// The machine's memory less what this device has allocated.
pub fn unused(device: usize) -> u64 {
    total().saturating_sub(USED[device].load(Ordering::Relaxed))
}

fn is_huge(bytes: usize) -> bool {
    bytes >= 2 * HUGE_PAGE
}

/// Gives 0 if there is no room. The system would promise more than it has, and kill the program later.
pub fn allocate(device: usize, bytes: usize) -> usize {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    if bytes as u64 > unused(device) {
        return 0;
    }
    let (alignment, offset) = match is_huge(bytes) {
        true => (HUGE_PAGE, TURN.fetch_add(1, Ordering::Relaxed) % 16 * STAGGER),
        false => (ALLOCATION_ALIGNMENT, 0),
    };
    let mut memory = std::ptr::null_mut();
    // SAFETY: the alignment is a power of two, and the advice concerns only the new memory.
    unsafe {
        if libc::posix_memalign(&mut memory, alignment, offset + bytes) != 0 {
            return 0;
        }
        if is_huge(bytes) {
            libc::madvise(memory, offset + bytes, libc::MADV_HUGEPAGE);
        }
    }
    USED[device].fetch_add(bytes as u64, Ordering::Relaxed);
    super::traps::add_block(memory as usize + offset, bytes);
    memory as usize + offset
}

/// # Safety
/// [`allocate`] gave `address` for `bytes`, and it is not used again.
pub unsafe fn free(device: usize, address: usize, bytes: usize) {
    super::traps::remove_block(address);
    let memory = if is_huge(bytes) { address & !(HUGE_PAGE - 1) } else { address };
    // SAFETY: the caller's contract.
    unsafe { libc::free(memory as *mut _) };
    USED[device].fetch_sub(bytes as u64, Ordering::Relaxed);
}

/// A long copy is shared among threads as a static schedule would share it. On a machine with several memory nodes,
/// that also puts each page of a new allocation near the thread that a kernel will give it to.
///
/// # Safety
/// `bytes` can be read at `from` and written at `to`.
pub unsafe fn copy(to: usize, from: usize, bytes: usize) {
    if bytes < 2 * SHORTEST_PART || to.abs_diff(from) < bytes {
        // SAFETY: the caller's contract.
        return unsafe { (to as *mut u8).copy_from(from as *const u8, bytes) };
    }
    ferry_threads::share_out(bytes / SHORTEST_PART, |part, parts| {
        let [start, end] = [part, part + 1].map(|edge| (bytes.div_ceil(parts) * edge).min(bytes));
        // SAFETY: the part lies within the caller's ranges, which are apart, and no two parts touch the same byte.
        let (to, from) = unsafe {
            (from_raw_parts_mut((to + start) as *mut u8, end - start), from_raw_parts((from + start) as _, end - start))
        };
        if bytes < VAST { to.copy_from_slice(from) } else { copy_sparsely(to, from) }
    });
}

/// Writes no zeroes over zeroes, since pages that were never written take no memory.
fn copy_sparsely(to: &mut [u8], from: &[u8]) {
    static ZEROES: [u8; 4096] = [0; 4096];
    for (to, from) in to.chunks_mut(HUGE_PAGE).zip(from.chunks(HUGE_PAGE)) {
        let is_zero = |bytes: &[u8]| bytes.chunks(ZEROES.len()).all(|page| ZEROES.starts_with(page));
        if !is_zero(from) || !is_zero(to) {
            to.copy_from_slice(from);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparse_copy_leaves_the_same_bytes_as_any() {
        let (mut to, mut from) = (vec![0; 3 * HUGE_PAGE + 5], vec![0; 3 * HUGE_PAGE + 5]);
        (from[HUGE_PAGE - 1], to[HUGE_PAGE + 7], from[3 * HUGE_PAGE + 4]) = (1, 2, 3);
        copy_sparsely(&mut to, &from);
        assert!(to == from);
    }
}
