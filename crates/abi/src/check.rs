//! The calls that `-fsanitize=offload` adds to host code and to the CPU device's image.
//!
//! ```c
//! /* From each file's constructor. */
//! void __ferry_check_start(void);
//!
//! /* Before each access. */
//! void __ferry_check_host_read(struct Place *, const void *address, unsigned long bytes);
//! void __ferry_check_host_write(struct Place *, const void *address, unsigned long bytes);
//! void __ferry_check_device_read(struct Place *, const void *address, unsigned long bytes);
//! void __ferry_check_device_write(struct Place *, const void *address, unsigned long bytes);
//!
//! /* A host object has begun, or is about to end by being freed or by leaving its scope. A kernel's own allocations
//!  * are `foreign`: whatever host object was there is gone. */
//! void __ferry_check_object(struct Place *, const void *address, unsigned long bytes);
//! void __ferry_check_free(struct Place *, const void *address);
//! void __ferry_check_scope_end(const void *address);
//! void __ferry_check_foreign(const void *address, unsigned long bytes);
//!
//! /* For races, in device code. `fork` precedes a league (`level` TEAMS) or a team (THREADS), whose `share`d local
//!  * variables last until `unshare`. Each thread brackets a shared loop, and numbers each iteration as it begins. */
//! void __ferry_check_fork(unsigned level);
//! void __ferry_check_share(const char *site, const char *name, const void *address, unsigned long bytes);
//! void __ferry_check_unshare(const void *address);
//! void __ferry_check_loop(unsigned levels);
//! void __ferry_check_iteration(unsigned long number);
//! void __ferry_check_loop_end(void);
//! /* A lock is taken (1) or released (-1). */
//! void __ferry_check_guard(int change);
//! /* The code tells these levels' threads apart or orders their iterations itself, so they cannot be judged. */
//! void __ferry_check_excuse(unsigned levels);
//! ```
//!
//! Levels are [`crate::parallel::LoopFlags`].

use std::ffi::c_char;
use std::sync::atomic::AtomicU16;

use bitflags::bitflags;

/// One access or allocation in the source, in writable static storage.
#[repr(C)]
pub struct Place {
    /// "FILE:LINE".
    pub text: *const c_char,
    /// The size of an element of the array that is accessed, or 0.
    pub element: u32,
    /// [`AccessFlags`].
    pub flags: u16,
    /// 0 until the runtime numbers it.
    pub number: AtomicU16,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct AccessFlags: u16 {
        /// The bytes are only moved, so they may be undefined.
        const MOVES = 1;
        /// It cannot race: it is atomic, or stores a constant that every iteration would agree on.
        const ORDERED = 1 << 1;
    }
}
