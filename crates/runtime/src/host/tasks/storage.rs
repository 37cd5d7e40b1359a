//! Memory for a task's private copies. The usual few bytes lie within the task, and cost no allocation.

use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

const INLINE_BYTES: usize = 128;

/// Must not move once it has handed out memory.
pub struct Storage {
    inline: UnsafeCell<MaybeUninit<[u8; INLINE_BYTES]>>,
    used: usize,
    blocks: Vec<(NonNull<u8>, Layout)>,
}

// SAFETY: it owns its blocks.
unsafe impl Send for Storage {}

impl Storage {
    pub fn new() -> Storage {
        Storage { inline: UnsafeCell::new(MaybeUninit::uninit()), used: 0, blocks: Vec::new() }
    }

    /// `None` if memory is exhausted.
    pub fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        let inline = self.inline.get().cast::<u8>();
        let offset = (inline.addr() + self.used).next_multiple_of(layout.align()) - inline.addr();
        if offset + layout.size() <= INLINE_BYTES {
            self.used = offset + layout.size();
            return NonNull::new(inline.wrapping_add(offset));
        }
        let layout = Layout::from_size_align(layout.size().max(1), layout.align()).ok()?;
        // SAFETY: the size is not zero.
        let block = NonNull::new(unsafe { alloc::alloc(layout) })?;
        self.blocks.push((block, layout));
        Some(block)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        for &(block, layout) in &self.blocks {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc(block.as_ptr(), layout) };
        }
    }
}
