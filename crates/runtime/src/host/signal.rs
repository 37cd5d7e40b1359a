//! The one way that threads wait for each other: spin for a moment, then sleep on a futex.
//!
//! # No wake-up is lost
//!
//! A waiter sets the word's `SLEEPERS` bit, fences, tests its condition, and sleeps only if the word is still as it
//! left it. A notifier makes the condition true, fences, and reads the word. The two fences are ordered one way or
//! the other. If the notifier's is first, the waiter's test sees the condition. If the waiter's is first, the notifier
//! sees the bit, or a later word from another notifier that saw it; either way someone changes the word and then wakes
//! everyone, so the waiter is woken or never falls asleep.
//!
//! # Spinning stops where it does not pay
//!
//! When threads outnumber cores, the awaited thread may need the spinner's core, so a long spin keeps yielding it. But
//! a yield to another busy process loses a whole time slice, where a woken sleeper would run at once. So each long spin
//! that fails doubles the number of following waits on that signal that skip it, and one that succeeds resets that.

use std::hint::spin_loop;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, fence};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::settings::{PROCESS, WaitPolicy};

/// The word's lowest bit. Adding 1 clears it and advances the count of wake-ups in the other bits.
const SLEEPERS: u32 = 1;
/// Tests in a short spin, which lasts a microsecond or two.
const SHORT_SPIN: u32 = 32;
/// Several times what it costs to sleep and be woken.
const LONG_SPIN: Duration = Duration::from_micros(200);
const ACTIVE_SPIN: Duration = Duration::from_millis(200);
const MOST_SKIPS: u8 = 127;

/// Gives a value its own pair of cache lines, as processors fetch them two at a time.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

#[derive(Default)]
pub struct Signal {
    word: AtomicU32,
    /// Long spins still to be skipped, and how many the last failure cost. Races on these only blur a heuristic.
    skips: AtomicU8,
    penalty: AtomicU8,
}

impl Signal {
    /// Returns once `ready` has held. Whoever makes it hold must call [`Signal::notify`] afterwards. This orders no
    /// other memory: `ready` does its own acquiring.
    #[inline]
    pub fn wait_until(&self, mut ready: impl FnMut() -> bool) {
        if !ready() {
            self.wait(&mut ready);
        }
    }

    fn wait(&self, ready: &mut dyn FnMut() -> bool) {
        if self.spin(ready) {
            return;
        }
        loop {
            let word = self.word.fetch_or(SLEEPERS, Relaxed) | SLEEPERS;
            fence(SeqCst);
            if ready() {
                return;
            }
            self.futex(libc::FUTEX_WAIT, word);
            if ready() {
                return;
            }
        }
    }

    fn spin(&self, ready: &mut dyn FnMut() -> bool) -> bool {
        match PROCESS.wait_policy {
            WaitPolicy::Passive => false,
            WaitPolicy::Active => spin_for(ACTIVE_SPIN, ready),
            WaitPolicy::Adaptive => spin_briefly(ready) || self.spin_if_it_pays(ready),
        }
    }

    fn spin_if_it_pays(&self, ready: &mut dyn FnMut() -> bool) -> bool {
        if let Some(skips) = self.skips.load(Relaxed).checked_sub(1) {
            self.skips.store(skips, Relaxed);
            return false;
        }
        let paid = spin_for(LONG_SPIN, ready);
        let penalty = self.penalty.load(Relaxed);
        if !paid {
            self.skips.store(penalty, Relaxed);
            self.penalty.store((2 * penalty + 1).min(MOST_SKIPS), Relaxed);
        } else if penalty != 0 {
            self.penalty.store(0, Relaxed);
        }
        paid
    }

    /// Makes every waiter test its condition again.
    #[inline]
    pub fn notify(&self) {
        fence(SeqCst);
        if self.word.fetch_update(SeqCst, Relaxed, |word| (word & SLEEPERS != 0).then(|| word.wrapping_add(1))).is_ok()
        {
            self.futex(libc::FUTEX_WAKE, i32::MAX as u32);
        }
    }

    /// Makes at least one waiter, if there is any, test its condition again. The bit stays set for the others, until a
    /// call finds nobody asleep.
    #[inline]
    pub fn notify_one(&self) {
        fence(SeqCst);
        if self.word.load(Relaxed) & SLEEPERS != 0 {
            self.word.fetch_add(2, SeqCst);
            if self.futex(libc::FUTEX_WAKE, 1) == 0 {
                self.notify();
            }
        }
    }

    /// A wake returns how many it woke. A wait that fails (an interruption, a changed word) just leads to another test
    /// of the condition.
    fn futex(&self, operation: i32, value: u32) -> i64 {
        let no_timeout = std::ptr::null::<libc::timespec>();
        // SAFETY: the word is aligned and outlives the call.
        unsafe {
            libc::syscall(libc::SYS_futex, self.word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, no_timeout)
        }
    }
}

/// For a lock that is only ever held for a moment, but by threads that come back for it at once. The mutex alone would
/// put them to sleep too soon.
#[inline]
pub fn lock_patiently<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for _ in 0..8 * SHORT_SPIN {
        if let Some(guard) = mutex.try_lock() {
            return guard;
        }
        spin_loop();
    }
    mutex.lock()
}

fn spin_briefly(ready: &mut dyn FnMut() -> bool) -> bool {
    (0..SHORT_SPIN).any(|_| {
        spin_loop();
        ready()
    })
}

/// Whether `ready` was seen to hold within the limit.
fn spin_for(limit: Duration, ready: &mut dyn FnMut() -> bool) -> bool {
    let start = Instant::now();
    loop {
        std::thread::yield_now();
        if start.elapsed() > limit {
            return false;
        }
        if ready() || spin_briefly(ready) {
            return true;
        }
    }
}
