//! One piece of device memory and, usually, the host storage that it stands for, with a state for each byte.
//!
//! Code that was not built for the checker (`fread`, MPI, the C library) writes unseen. So a state is only a
//! suspicion, which the bytes themselves must confirm: a stale byte still has the value that it had when it became
//! stale, and an undefined one still has the fill pattern.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicUsize};

use super::races::Shadows;
use crate::device::mapping::{Name, Rules, Span};
use crate::device::transfer::UNDEFINED;
use crate::report::Site;

/// A state's low bits are each side's flags, and the rest are the number of the place that last wrote the byte.
const FLAG_BITS: u32 = 4;
pub const MOST_PLACES: usize = 1 << (u16::BITS - FLAG_BITS);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

impl Side {
    pub const fn other(self) -> Side {
        match self {
            Side::Host => Side::Device,
            Side::Device => Side::Host,
        }
    }

    /// The other side has a newer value.
    const fn stale(self) -> u16 {
        1 << self as u16
    }

    const fn undefined(self) -> u16 {
        4 << self as u16
    }

    const fn doubts(self) -> u16 {
        self.stale() | self.undefined()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Clause(Rules),
    Global,
    /// `omp_target_alloc` or `acc_malloc`.
    Routine,
    /// A kernel's variable that its threads share.
    Local,
}

pub struct Region {
    pub origin: Origin,
    pub name: Name,
    pub site: Site,
    pub bytes: usize,
    /// What unmapped or freed it.
    pub ended: OnceLock<Site>,
    pub shadows: Shadows,
    /// By side; 0 while that side is not followed.
    addresses: [AtomicUsize; 2],
    states: Box<[AtomicU16]>,
    /// For a stale byte, the value that it had when it became so.
    seen: Box<[AtomicU8]>,
}

/// What is wrong with a read.
pub enum Doubt {
    /// With the number of the place that wrote the newer value.
    Stale(u16),
    Undefined,
}

/// Memory that costs nothing until it is written.
///
/// # Safety
/// Zeroes are a valid `T`.
pub unsafe fn zeroed<T>(count: usize) -> Box<[T]> {
    // SAFETY: the caller's contract.
    unsafe { Box::new_zeroed_slice(count).assume_init() }
}

impl Region {
    pub fn new(origin: Origin, name: Name, site: Site, host: Span, device: usize) -> Region {
        let (bytes, addresses) = (host.bytes(), [host.begin, device].map(AtomicUsize::new));
        // SAFETY: they are integers.
        let (states, seen) = unsafe { (zeroed(bytes), zeroed(bytes)) };
        Region {
            origin,
            name,
            site,
            bytes,
            ended: OnceLock::new(),
            shadows: Shadows::default(),
            addresses,
            states,
            seen,
        }
    }

    pub fn address(&self, side: Side) -> usize {
        self.addresses[side as usize].load(Relaxed)
    }

    pub fn span(&self, side: Side) -> Span {
        Span::at(self.address(side), self.bytes)
    }

    /// The part of the region that `span` overlaps.
    pub fn offsets(&self, side: Side, span: Span) -> Range<usize> {
        let (own, shared) = (self.span(side), self.span(side).within(span));
        shared.begin - own.begin..shared.end - own.begin
    }

    /// The host's storage is gone, or another region follows it.
    pub fn leave_host(&self) {
        self.addresses[Side::Host as usize].store(0, Relaxed);
    }

    /// Gives a global its place on the device.
    pub fn place(&self, device: usize, settled: bool) {
        self.addresses[Side::Device as usize].store(device, Relaxed);
        for (offset, state) in self.states.iter().enumerate().filter(|(_, state)| state.load(Relaxed) != 0) {
            self.remember(Side::Device, offset);
            if settled {
                state.store(0, Relaxed);
            }
        }
    }

    fn byte(&self, side: Side, offset: usize) -> Option<u8> {
        let address = Some(self.address(side)).filter(|&address| address != 0)?;
        // SAFETY: a side is followed only while its memory exists. Other threads may be writing the byte.
        Some(unsafe { AtomicU8::from_ptr((address + offset) as *mut u8) }.load(Relaxed))
    }

    fn remember(&self, side: Side, offset: usize) {
        self.seen[offset].store(self.byte(side, offset).unwrap_or(0), Relaxed);
    }

    /// Whether a read needs [`Region::doubt`].
    #[inline(always)]
    pub fn may_doubt(&self, side: Side, offsets: Range<usize>) -> bool {
        self.states[offsets].iter().fold(0, |all, state| all | state.load(Relaxed)) & side.doubts() != 0
    }

    /// With `moves`, undefined bytes are allowed. Otherwise some are too, since they may be a structure's padding.
    #[cold]
    pub fn doubt(&self, side: Side, offsets: Range<usize>, moves: bool) -> Option<(usize, Doubt)> {
        let has = |offset: usize, flag| self.states[offset].load(Relaxed) & flag != 0;
        let stale = offsets.clone().filter(|&offset| has(offset, side.stale()));
        let rewritten = |offset: usize| self.byte(side, offset) != Some(self.seen[offset].load(Relaxed));
        let differs =
            |&offset: &usize| self.byte(side.other(), offset).is_some_and(|b| Some(b) != self.byte(side, offset));
        if !stale.clone().any(rewritten)
            && let Some(offset) = stale.clone().find(differs)
        {
            return Some((offset, Doubt::Stale(self.states[offset].load(Relaxed) >> FLAG_BITS)));
        }
        let is_undefined = |offset| has(offset, side.undefined()) && self.byte(side, offset) == Some(UNDEFINED);
        (!moves && offsets.clone().all(is_undefined)).then_some((offsets.start, Doubt::Undefined))
    }

    /// Whether a read, or a write at the place with this number, needs no more attention.
    #[inline(always)]
    pub fn is_quiet(&self, side: Side, offsets: Range<usize>, writer: Option<u16>) -> bool {
        match writer {
            Some(place) => self.is_written(side, offsets, place),
            None => !self.may_doubt(side, offsets),
        }
    }

    /// Whether [`Region::write`] would change nothing.
    #[inline(always)]
    fn is_written(&self, side: Side, offsets: Range<usize>, place: u16) -> bool {
        let written = place << FLAG_BITS | side.other().stale();
        self.states[offsets].iter().fold(0, |all, state| all | state.load(Relaxed) ^ written)
            & !side.other().undefined()
            == 0
    }

    /// `side` is about to write the bytes at the place with this number.
    #[inline(always)]
    pub fn write(&self, side: Side, offsets: Range<usize>, place: u16) {
        let other = side.other();
        let written = place << FLAG_BITS | other.stale();
        if self.is_written(side, offsets.clone(), place) {
            return;
        }
        for (offset, state) in offsets.clone().zip(&self.states[offsets]) {
            let old = state.load(Relaxed);
            if old & other.stale() == 0 {
                self.remember(other, offset);
            }
            state.store(written | old & other.undefined(), Relaxed);
        }
    }

    /// Leaves alone the states that do not change, so that their pages stay untouched.
    fn change(&self, offsets: Range<usize>, new: impl Fn(usize, u16) -> u16) {
        for (offset, state) in offsets.clone().zip(&self.states[offsets]) {
            let (old, new) = (state.load(Relaxed), new(offset, state.load(Relaxed)));
            if old != new {
                state.store(new, Relaxed);
            }
        }
    }

    pub fn undefine(&self, offsets: Range<usize>) {
        self.states[offsets].iter().for_each(|state| state.store(Side::Device.undefined(), Relaxed));
    }

    /// `side` has been given a value that is meant as it is.
    pub fn define(&self, side: Side, offsets: Range<usize>) {
        self.change(offsets, |_, old| old & side.other().undefined());
    }

    /// The bytes have been copied from `from` to the other side.
    pub fn copied(&self, from: Side, offsets: Range<usize>) {
        let both = from.undefined() | from.other().undefined();
        let is_undefined =
            |offset, old| old & from.undefined() != 0 && self.byte(from.other(), offset) == Some(UNDEFINED);
        self.change(offsets, |offset, old| if is_undefined(offset, old) { both } else { 0 });
    }

    /// Whether a read on the host could still be wrong.
    pub fn leaves_doubts(&self) -> bool {
        self.may_doubt(Side::Host, 0..self.bytes)
    }
}
