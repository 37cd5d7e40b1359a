//! Finding work that a change of directives would save.
//!
//! Each piece of host storage remembers its last transfer. The host's own accesses are not seen, so a finding is only
//! likely, unless `FERRY_PROFILE_CONTENTS` has it compare the bytes too.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::record::{Record, duration, size};
use crate::device::mapping::{Action, Name, Plan, Span};
use crate::device::programs::array;
use crate::host;

/// Smaller items, such as a reduction's result, are not worth a finding.
const SMALLEST: usize = 1 << 10;
/// From this many on, a directive's allocations of the same storage are taken to be in a loop.
const MANY: u64 = 8;
/// Kernels that take less in all are not worth a finding.
const SLOW: Duration = Duration::from_millis(10);
/// With this much storage remembered, all is forgotten.
const MOST_REMEMBERED: usize = 1 << 18;

pub struct Waste {
    compare_contents: bool,
    /// By device and storage.
    history: FxHashMap<(i32, Span), History>,
    /// By the wasteful row and the item's name.
    totals: BTreeMap<(usize, String, Kind), Total>,
}

#[derive(Default)]
struct History {
    allocated_by: Option<usize>,
    /// Whether it has been freed since the last transfer.
    freed: bool,
    /// The direction, the row, and the bytes' hash or 0.
    last: Option<(Action, usize, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    SentAgain,
    /// With the row that copied it back.
    RoundTrip(usize),
    AllocatedAgain,
}

#[derive(Clone, Copy, Default)]
struct Total {
    times: u64,
    bytes: u64,
}

/// One piece of advice.
pub struct Finding {
    pub origin: String,
    pub problem: String,
    pub fix: &'static str,
}

impl Waste {
    pub fn new(compare_contents: bool) -> Waste {
        Waste { compare_contents, history: FxHashMap::default(), totals: BTreeMap::new() }
    }

    /// # Safety
    /// The host storage of the plan's copies can be read.
    pub unsafe fn observe(&mut self, row: usize, device: i32, plan: &Plan) {
        if self.history.len() > MOST_REMEMBERED {
            self.history.clear();
        }
        let mut note = |name: Name, span: Span, kind| {
            let total = self.totals.entry((row, name.or_address(span.begin).to_string(), kind)).or_default();
            *total = Total { times: total.times + 1, bytes: total.bytes + span.bytes() as u64 };
        };
        for new in plan.created.iter().filter(|new| new.span.bytes() >= SMALLEST) {
            if self.history.entry((device, new.span)).or_default().allocated_by.replace(row) == Some(row) {
                note(new.name, new.span, Kind::AllocatedAgain);
            }
        }
        let copies = plan.transfers.iter().filter(|copy| matches!(copy.action, Action::ToDevice | Action::ToHost));
        for copy in copies.filter(|copy| copy.span.bytes() >= SMALLEST) {
            let mut hasher = DefaultHasher::new();
            if self.compare_contents {
                // SAFETY: the caller's contract.
                hasher.write(unsafe { array(copy.source as *const u8, copy.span.bytes()) });
            }
            let (hash, history) = (hasher.finish(), self.history.entry((device, copy.span)).or_default());
            // With no comparison, an update of data that stayed on the device is taken to be meant.
            let suspect = copy.action == Action::ToDevice && (self.compare_contents || history.freed);
            history.freed = false;
            match history.last.replace((copy.action, row, hash)).filter(|last| suspect && last.2 == hash) {
                Some((Action::ToHost, other, _)) => note(copy.name, copy.span, Kind::RoundTrip(other)),
                Some(_) => note(copy.name, copy.span, Kind::SentAgain),
                None => {}
            }
        }
        for old in &plan.removed {
            self.history.entry((device, old.span)).and_modify(|history| history.freed = true);
        }
    }
}

/// The kernels first, then the transfers by the bytes that they waste.
pub fn findings(record: &Record) -> Vec<Finding> {
    let mut findings = Vec::new();
    for row in record.sorted_rows().into_iter().filter(|row| row.kernel_time >= SLOW) {
        let mut add = |problem, fix| findings.push(Finding { origin: row.origin(), problem, fix });
        if row.device.is_none() {
            let fix = "check its `if` and `device` clauses, and `ferry devices`";
            add(format!("the kernel ran on the host, for {}", duration(row.kernel_time)), fix);
        }
        if row.time_alone >= SLOW && row.time_alone > row.kernel_time / 2 && host::cores() > 1 {
            let fix = "share its loop out, with `teams distribute parallel for` or `loop independent`";
            add(format!("the kernel ran on one thread, for {}", duration(row.time_alone)), fix);
        }
    }
    let Waste { compare_contents, totals, .. } = &record.waste;
    let mut totals: Vec<_> = totals.iter().collect();
    totals.sort_by_key(|(_, total)| std::cmp::Reverse(total.bytes));
    let unchanged = if *compare_contents { " unchanged" } else { "" };
    for &((row, name, kind), &Total { times, bytes }) in &totals {
        let often = if times == 1 { "once".to_owned() } else { format!("{times} times") };
        let has_other = || totals.iter().any(|((r, n, k), _)| (r, n) == (row, name) && k != kind);
        let (problem, fix) = match *kind {
            Kind::SentAgain => (
                format!("{name} was sent again{unchanged} {often}, {} in all", size(bytes)),
                "map it once, in a data region around the loop; `update` it only when the host has changed it",
            ),
            Kind::RoundTrip(other) => (
                format!(
                    "{name} came back at {} and was sent again{unchanged} {often}, {} each way",
                    record.rows[other].origin(),
                    size(bytes)
                ),
                "unless the host uses it in between, keep it on the device with a data region around both",
            ),
            Kind::AllocatedAgain if times < MANY || has_other() => continue,
            Kind::AllocatedAgain => (
                format!("{name} was allocated again {often}, {} in all", size(bytes)),
                "allocate it once, in a data region around the loop",
            ),
        };
        findings.push(Finding { origin: record.rows[*row].origin(), problem, fix });
    }
    findings
}
