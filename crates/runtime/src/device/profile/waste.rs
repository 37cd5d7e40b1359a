//! Notices transfers and allocations that repeat earlier ones.
//!
//! Each piece of host storage remembers its last transfer, with a digest of the bytes. That is of a few scattered words,
//! which can show that the data has changed but not that it has not, unless `FERRY_PROFILE_CONTENTS` asks for all.

use std::hash::Hasher;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHasher};

use crate::device::mapping::{Action, Name, Plan, Span, Transfer};
use crate::device::programs::array;

/// Smaller items, such as a reduction's result, are not worth a finding.
pub const SMALLEST: usize = 1 << 10;
/// With this much storage remembered, all is forgotten.
const MOST_REMEMBERED: usize = 1 << 17;
/// A sample has a word for each of these many bytes, within limits.
const BYTES_PER_WORD: usize = 8 << 10;
const WORDS: (usize, usize) = (8, 256);

pub struct Waste {
    pub compares_all: bool,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// By device and storage. Memory from a routine goes by its size alone, as if at address 0.
    history: FxHashMap<(i32, Span), History>,
    totals: FxHashMap<(usize, Name, Kind), Total>,
}

#[derive(Default)]
struct History {
    ever_freed: bool,
    ever_returned: bool,
    freed_since_transfer: bool,
    /// The last transfer's direction, row and digest.
    last: Option<(Action, usize, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// With the row that copied it back.
    RoundTrip(usize),
    /// After it was unmapped.
    SentAgain,
    /// While it stayed mapped.
    UpdatedAgain,
    CameBackUnchanged,
    AllocatedAgain,
}

/// One item's waste of one kind at one directive.
#[derive(Clone)]
pub struct Total {
    pub row: usize,
    pub kind: Kind,
    /// `None` for storage that a routine was given.
    pub name: Option<String>,
    pub times: u64,
    pub bytes: u64,
    /// Whether any directive copied it to the host, which a data region around them all would have to do instead.
    pub is_result: bool,
    /// The last that it stood for.
    storage: (i32, Span),
}

impl Waste {
    pub fn new(compares_all: bool) -> Waste {
        Waste { compares_all, ledger: Mutex::default() }
    }

    pub fn totals(&self) -> Vec<Total> {
        let Ledger { history, totals } = &*self.ledger.lock();
        let is_result = |total: &Total| history.get(&total.storage).is_none_or(|history| history.ever_returned);
        totals.values().map(|total| Total { is_result: is_result(total), ..total.clone() }).collect()
    }

    /// An allocation, or if `bytes` is negative its release.
    pub fn observe_routine(&self, row: usize, device: i32, bytes: i64) {
        let span = Span::at(0, bytes.unsigned_abs() as usize);
        match bytes {
            _ if span.bytes() < SMALLEST => {}
            ..0 => self.ledger.lock().of(device, span).ever_freed = true,
            _ => self.ledger.lock().allocate(row, device, Name::NONE, span),
        }
    }

    /// # Safety
    /// The host storage of the plan's copies can be read.
    pub unsafe fn observe(&self, row: usize, device: i32, plan: &Plan) {
        let mut ledger = self.ledger.lock();
        for new in plan.created.iter().filter(|new| new.span.bytes() >= SMALLEST) {
            ledger.allocate(row, device, new.name, new.span);
        }
        let copies = plan.transfers.iter().filter(|copy| matches!(copy.action, Action::ToDevice | Action::ToHost));
        for copy in copies.filter(|copy| copy.span.bytes() >= SMALLEST) {
            // SAFETY: the caller's contract.
            let digest = self.digest(unsafe { array(copy.source as *const u8, copy.span.bytes()) });
            if let Some(kind) = self.judge(ledger.of(device, copy.span), copy, row, digest) {
                ledger.note(row, copy.name, kind, (device, copy.span));
            }
        }
        for old in plan.removed.iter().filter(|old| old.span.bytes() >= SMALLEST) {
            let history = ledger.of(device, old.span);
            (history.ever_freed, history.freed_since_transfer) = (true, true);
        }
    }

    fn judge(&self, history: &mut History, copy: &Transfer, row: usize, digest: u64) -> Option<Kind> {
        history.ever_returned |= copy.action == Action::ToHost;
        let freed = std::mem::take(&mut history.freed_since_transfer);
        let (before, other, _) = history.last.replace((copy.action, row, digest)).filter(|last| last.2 == digest)?;
        match (before, copy.action) {
            (Action::ToHost, Action::ToDevice) if freed => Some(Kind::RoundTrip(other)),
            (_, Action::ToDevice) if freed => Some(Kind::SentAgain),
            // An update or a kernel may well be for a few elements, which a sample would miss.
            _ if freed || !self.compares_all => None,
            (_, Action::ToDevice) => Some(Kind::UpdatedAgain),
            _ => Some(Kind::CameBackUnchanged),
        }
    }

    fn digest(&self, bytes: &[u8]) -> u64 {
        let mut hasher = FxHasher::default();
        if self.compares_all {
            hasher.write(bytes);
            return hasher.finish();
        }
        // Multiples of the golden ratio spread evenly, and fall in step with no array's rows. The first word is one.
        let words = bytes.as_chunks().0;
        for number in 0..(bytes.len() / BYTES_PER_WORD).clamp(WORDS.0, WORDS.1) as u64 {
            let index = (u128::from(number.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * words.len() as u128) >> 64;
            hasher.write_u64(u64::from_ne_bytes(words[index as usize]).swap_bytes());
        }
        hasher.finish()
    }
}

impl Ledger {
    fn of(&mut self, device: i32, span: Span) -> &mut History {
        if self.history.len() > MOST_REMEMBERED {
            self.history.clear();
        }
        self.history.entry((device, span)).or_default()
    }

    fn allocate(&mut self, row: usize, device: i32, name: Name, span: Span) {
        if self.of(device, span).ever_freed {
            self.note(row, name, Kind::AllocatedAgain, (device, span));
        }
    }

    fn note(&mut self, row: usize, name: Name, kind: Kind, storage: (i32, Span)) {
        let blank = || Total { row, kind, name: name.text(), times: 0, bytes: 0, is_result: false, storage };
        let total = self.totals.entry((row, name, kind)).or_insert_with(blank);
        (total.times, total.bytes, total.storage) = (total.times + 1, total.bytes + storage.1.bytes() as u64, storage);
    }
}
