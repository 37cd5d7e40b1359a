//! What GPU images and the `cuda` and `simt` plugins agree on.
//!
//! An image is one [`KernelFacts`] per [`crate::image::Program::kernels`], then the code: PTX text that ends in a zero
//! byte, or for `simt` an ELF shared object. Kernels, globals and [`ENVIRONMENT`] are found in the code by name.
//!
//! Grids and blocks have one dimension. A kernel is right for every size of both, warp multiple or not, within its
//! [`KernelFlags`]; a team is a block, and its thread limit is the block's size. A PTX kernel takes one 64-bit
//! parameter per slot, and a `simt` kernel is a [`crate::image::KernelFn`] that each thread calls.

use std::ffi::{CStr, c_char, c_void};

use bitflags::bitflags;

pub const WARP_SIZE: u32 = 32;
pub const MAX_BLOCK_THREADS: u32 = 1024;
/// The most shared memory that a kernel uses; every card grants it without being asked.
pub const MAX_SHARED_BYTES: u32 = 48 * 1024;

/// The environment variables that size the heap from which kernels allocate, each thread's stack, and a kernel's output.
pub const HEAP_SETTING: &str = "FERRY_GPU_HEAP";
pub const STACK_SETTING: &str = "FERRY_GPU_STACK";
pub const PRINTF_SETTING: &str = "FERRY_GPU_PRINTF";

/// Reads one of those: a positive number of bytes, or of `K`, `M` or `G`.
pub fn parse_size(text: &str) -> Option<usize> {
    let text = text.trim().to_ascii_uppercase();
    let scaled =
        [('K', 10), ('M', 20), ('G', 30)].iter().find_map(|&(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (digits, shift) = scaled.unwrap_or((&text, 0));
    digits.parse::<usize>().ok()?.checked_mul(1 << shift).filter(|&bytes| bytes > 0)
}

/// What a plugin needs to know to launch one kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelFacts {
    pub flags: KernelFlags,
    /// How many slots it takes. A launch may give more, which are not passed on.
    pub slots: u32,
    /// The launch's dynamic shared memory, which is all that the kernel uses.
    pub shared_bytes: u32,
    /// The block size for a launch that gives none, if the card allows it; 0 leaves the choice to the plugin.
    pub wished_threads: u32,
    /// The slot whose low 32 bits are the kernel's `num_threads`, if one is.
    pub threads_slot: Option<u32>,
}

impl KernelFacts {
    /// The facts as they are for one launch, which may know a better block size.
    pub fn given(self, slots: &[u64]) -> Self {
        let threads = self.threads_slot.and_then(|slot| slots.get(slot as usize)).map(|&value| value as u32);
        Self { wished_threads: threads.filter(|&threads| threads > 0).unwrap_or(self.wished_threads), ..self }
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct KernelFlags: u32 {
        /// It may have several blocks. Without this flag the grid is exactly one block.
        const BLOCKS = 1;
        /// It may have several threads. Without this flag a block is exactly one thread.
        const THREADS = 1 << 1;
        /// Its outermost loop gives an iteration to each thread, not to each block.
        const FLAT = 1 << 2;
        /// Each block ends by combining into one variable, so more blocks than fit on the card at once only cost.
        const REDUCES = 1 << 3;
        /// It recurses or calls through pointers, so the driver cannot work out how much stack it needs.
        const UNBOUNDED_STACK = 1 << 4;
        /// It calls `malloc`.
        const HEAP = 1 << 5;
    }
}

const FACT_WORDS: usize = 5;

/// The bytes of an image.
pub fn join_image(kernels: &[KernelFacts], code: &[u8]) -> Vec<u8> {
    let words = kernels.iter().flat_map(|facts| {
        let threads_slot = facts.threads_slot.map_or(0, |slot| slot + 1);
        [facts.flags.bits(), facts.slots, facts.shared_bytes, facts.wished_threads, threads_slot]
    });
    words.flat_map(u32::to_le_bytes).chain(code.iter().copied()).collect()
}

/// An image's facts and code; `None` if it is too short.
pub fn split_image(image: &[u8], kernel_count: usize) -> Option<(Vec<KernelFacts>, &[u8])> {
    let (table, code) = image.split_at_checked(kernel_count * FACT_WORDS * size_of::<u32>())?;
    let facts = table.as_chunks::<4>().0.as_chunks::<FACT_WORDS>().0.iter().map(|words| {
        let [flags, slots, shared_bytes, wished_threads, threads_slot] = words.map(u32::from_le_bytes);
        let threads_slot = threads_slot.checked_sub(1);
        KernelFacts { flags: KernelFlags::from_bits_retain(flags), slots, shared_bytes, wished_threads, threads_slot }
    });
    Some((facts.collect(), code))
}

/// The symbol of each image's [`Environment`], which the plugin writes before the first launch.
pub const ENVIRONMENT: &CStr = c"__ferry_gpu_environment";

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Environment {
    /// The device's address of a zeroed [`Fault`] that the host can still read after a trap.
    pub fault: u64,
    pub device_number: i32,
    pub device_count: i32,
    /// 1 if `OMP_CANCELLATION` is true, else 0.
    pub cancellation: u32,
    /// [`crate::image::Requires`] of the whole process.
    pub requires: u32,
}

/// Why a kernel trapped. The first thread of an image to fail writes it, and no other traps before it is complete.
#[repr(C)]
pub struct Fault {
    /// Ends in a zero byte. It is empty if the hardware raised the fault.
    pub message: [u8; 1024],
}

/// The symbol of a `simt` image's `*const Machine`, which the plugin writes before the first launch.
pub const MACHINE: &CStr = c"__ferry_simt_machine";

/// What `simt` code calls in place of the GPU's instructions. Each answers for the calling thread.
#[repr(C)]
pub struct Machine {
    /// `%tid.x`
    pub thread: unsafe extern "C" fn() -> u32,
    /// `%ntid.x`
    pub threads: unsafe extern "C" fn() -> u32,
    /// `%ctaid.x`
    pub block: unsafe extern "C" fn() -> u32,
    /// `%nctaid.x`
    pub blocks: unsafe extern "C" fn() -> u32,
    /// The block's [`KernelFacts::shared_bytes`], aligned to 64 and holding rubbish at first.
    pub shared: unsafe extern "C" fn() -> *mut c_void,
    /// `barrier.red.popc` on barrier 0, the only barrier: waits for every thread of the block, at this call or any
    /// other, and counts the non-zero votes. It is a fault for a thread to end while another waits.
    pub barrier: unsafe extern "C" fn(vote: u32) -> u32,
    /// `shfl.sync.idx`: waits for the lanes in `mask`, which all exist, include the caller and give the same mask, and
    /// returns the value given by `lane`, which is one of them.
    pub shuffle: unsafe extern "C" fn(mask: u32, value: u32, lane: u32) -> u32,
    /// Lets other threads run. Called wherever a thread may be waiting for one: in each loop with an atomic or volatile
    /// read or a fence.
    pub pause: unsafe extern "C" fn(),
    /// `isspacep.local`: 1 if the address is in the caller's own stack, else 0.
    pub is_local: unsafe extern "C" fn(address: *const c_void) -> u32,
    /// `%globaltimer`
    pub nanoseconds: unsafe extern "C" fn() -> u64,
    /// `trap`: ends the kernel with the reason in the [`Fault`].
    pub trap: unsafe extern "C" fn() -> !,
    /// CUDA's `vprintf`: the promoted arguments lie in order, each aligned to its size.
    pub print: unsafe extern "C" fn(format: *const c_char, arguments: *const c_void) -> i32,
    /// CUDA's `malloc`: aligned to 16, or null.
    pub allocate: unsafe extern "C" fn(bytes: usize) -> *mut c_void,
    /// CUDA's `free`: takes null too.
    pub release: unsafe extern "C" fn(memory: *mut c_void),
    /// Comes before each access that is not plainly to the caller's stack or the image's globals, and faults if a GPU
    /// could not make it. `alignment` is what the instruction relies on, and `place` is "FILE:LINE", or empty.
    pub access: unsafe extern "C" fn(address: *const c_void, bytes: usize, alignment: usize, place: *const c_char),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_splits_into_what_was_joined() {
        let facts = KernelFacts {
            flags: KernelFlags::FLAT,
            slots: 3,
            shared_bytes: 640,
            wished_threads: 50,
            threads_slot: Some(0),
        };
        let image = join_image(&[KernelFacts::default(), facts], b"code");
        assert_eq!(split_image(&image, 2), Some((vec![KernelFacts::default(), facts], &b"code"[..])));
        assert_eq!(split_image(&image, 3), None);
    }

    #[test]
    fn sizes_have_binary_units() {
        assert_eq!(["512", " 64k", "2G"].map(parse_size), [Some(512), Some(64 << 10), Some(2 << 30)]);
        assert_eq!(["", "0", "-1", "M", "1.5G", "99999999999999G"].map(parse_size), [None; 6]);
    }
}
