//! OpenMP's simple and nestable locks, and the locks behind `critical` and wide `atomic` accesses.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use super::context::{Domain, current};
use super::once_map::OnceMap;
use super::signal::Padded;

/// An `omp_lock_t`. All zeroes is unlocked, and it owns nothing.
#[repr(C, align(4))]
pub struct Lock(RawMutex);

impl Lock {
    pub const fn new() -> Lock {
        Lock(RawMutex::INIT)
    }

    #[inline]
    pub fn lock(&self) {
        let _stateless = self.0.lock();
    }

    pub fn try_lock(&self) -> bool {
        self.0.try_lock().is_some()
    }

    /// Returns false if it was not locked.
    #[inline]
    pub fn unlock(&self) -> bool {
        let locked = self.0.is_locked();
        if locked {
            // SAFETY: it is locked. It guards no Rust data, and this mutex does not mind which thread unlocks it.
            unsafe { self.0.unlock(Default::default()) };
        }
        locked
    }
}

/// An `omp_nest_lock_t`. Only the owner changes `depth` and `owner`, and nobody else can find itself in `owner`, so
/// neither needs ordering.
#[repr(C)]
pub struct NestLock {
    lock: Lock,
    depth: AtomicU32,
    /// The address of the owning task's frame, or 0.
    owner: AtomicUsize,
}

impl NestLock {
    pub const fn new() -> NestLock {
        NestLock { lock: Lock::new(), depth: AtomicU32::new(0), owner: AtomicUsize::new(0) }
    }

    pub fn lock(&self) {
        self.deepen(|lock| {
            lock.lock();
            true
        });
    }

    /// The new depth, or 0 if another task owns it.
    pub fn try_lock(&self) -> u32 {
        self.deepen(Lock::try_lock)
    }

    fn deepen(&self, acquire: impl FnOnce(&Lock) -> bool) -> u32 {
        let task = current(|frame| std::ptr::from_ref(frame).addr());
        if self.owner.load(Relaxed) != task && !acquire(&self.lock) {
            return 0;
        }
        let depth = self.depth.load(Relaxed) + 1;
        self.owner.store(task, Relaxed);
        self.depth.store(depth, Relaxed);
        depth
    }

    /// Returns false if it was not locked.
    pub fn unlock(&self) -> bool {
        let Some(depth) = self.depth.load(Relaxed).checked_sub(1) else { return false };
        self.depth.store(depth, Relaxed);
        if depth == 0 {
            self.owner.store(0, Relaxed);
            self.lock.unlock();
        }
        true
    }
}

/// The lock of the `critical` regions whose name hashes to `key`. Kernels have their own, since the host may launch
/// one from within a region of the same name.
pub fn critical(key: u64) -> &'static Lock {
    const BUCKETS: usize = 32;
    static NAMED: [OnceMap<(u64, Domain), Padded<Lock>>; BUCKETS] = [const { OnceMap::new() }; BUCKETS];
    let domain = current(|frame| frame.group().domain);
    &NAMED[key as usize % BUCKETS].get_or_insert_with((key, domain), || Padded(Lock::new())).0
}

pub static ATOMIC: Lock = Lock::new();
