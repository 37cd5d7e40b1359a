//! What the profile has seen: totals by directive, and a timeline. It owns its texts, since the library that a site
//! belongs to may be gone by exit.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::waste::Waste;
use crate::device::catalog::Listing;
use crate::report::Site;

/// The timeline stops at this many events and as many memory levels; the totals go on.
pub const MOST_EVENTS: usize = 200_000;

pub struct Record {
    began: Instant,
    pub rows: Vec<Row>,
    numbers: FxHashMap<(Site, Option<i32>), usize>,
    pub events: Vec<Event>,
    /// Whether the timeline stopped early.
    pub cut_short: bool,
    /// By device number.
    pub memory: BTreeMap<i32, Memory>,
    pub waste: Waste,
    threads: u32,
}

/// One directive on one device.
#[derive(Default)]
pub struct Row {
    /// The file and line, unless it is a routine.
    pub source: Option<(String, usize)>,
    pub directive: String,
    /// "device 0 (cpu)", or "host".
    pub place: String,
    pub device: Option<i32>,
    pub calls: u64,
    pub kernel_time: Duration,
    /// The part of `kernel_time` in launches that used one thread of the processor.
    pub time_alone: Duration,
    pub copy_time: Duration,
    pub to_device: u64,
    pub to_host: u64,
}

#[derive(Clone, Copy)]
pub enum Activity {
    Kernel { alone: bool },
    Copy { to_device: u64, to_host: u64 },
}

pub struct Event {
    pub row: usize,
    /// The host thread that did or awaited it, from 1.
    pub thread: u32,
    pub time: Range<Duration>,
    pub activity: Activity,
}

#[derive(Default)]
pub struct Memory {
    now: i64,
    pub peak: i64,
    /// The bytes in use from each time on.
    pub levels: Vec<(Duration, i64)>,
}

impl Record {
    pub fn new(compare_contents: bool) -> Record {
        let (rows, numbers, events, memory) = Default::default();
        let waste = Waste::new(compare_contents);
        Record { began: Instant::now(), rows, numbers, events, cut_short: false, memory, waste, threads: 0 }
    }

    fn row(&mut self, site: Site, device: Option<&Listing>) -> usize {
        *self.numbers.entry((site, device.map(|device| device.number))).or_insert_with(|| {
            let source = site.location().and_then(|location| {
                let (file, line) = location.rsplit_once(':')?.0.rsplit_once(':')?;
                Some((file.to_owned(), line.parse().ok()?))
            });
            let place = device.map_or("host".to_owned(), Listing::to_string);
            self.rows.push(Row {
                source,
                directive: site.directive(),
                place,
                device: device.map(|device| device.number),
                ..Row::default()
            });
            self.rows.len() - 1
        })
    }

    pub fn count(&mut self, site: Site, device: Option<&Listing>) {
        let row = self.row(site, device);
        self.rows[row].calls += 1;
    }

    /// Returns the number of the row.
    pub fn add(&mut self, site: Site, device: Option<&Listing>, time: Range<Instant>, activity: Activity) -> usize {
        thread_local!(static THREAD: Cell<u32> = const { Cell::new(0) });
        let number = self.row(site, device);
        let (row, spent) = (&mut self.rows[number], time.end - time.start);
        match activity {
            Activity::Kernel { alone } => {
                row.kernel_time += spent;
                row.time_alone += if alone { spent } else { Duration::ZERO };
            }
            Activity::Copy { to_device: 0, to_host: 0 } => return number,
            Activity::Copy { to_device, to_host } => {
                row.copy_time += spent;
                (row.to_device, row.to_host) = (row.to_device + to_device, row.to_host + to_host);
            }
        }
        self.cut_short |= self.events.len() == MOST_EVENTS;
        if !self.cut_short {
            if THREAD.get() == 0 {
                self.threads += 1;
                THREAD.set(self.threads);
            }
            let time = time.start - self.began..time.end - self.began;
            self.events.push(Event { row: number, thread: THREAD.get(), time, activity });
        }
        number
    }

    pub fn change_memory(&mut self, device: i32, time: Instant, bytes: i64) {
        let memory = self.memory.entry(device).or_default();
        memory.now += bytes;
        memory.peak = memory.peak.max(memory.now);
        if bytes != 0 && memory.levels.len() < MOST_EVENTS {
            // Threads may report out of order.
            let time = memory.levels.last().map_or(Duration::ZERO, |level| level.0).max(time - self.began);
            memory.levels.push((time, memory.now));
        }
    }

    /// The costliest first.
    pub fn sorted_rows(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.time()));
        rows
    }
}

impl Row {
    pub fn time(&self) -> Duration {
        self.kernel_time + self.copy_time
    }

    /// `FILE:LINE`, or the routine.
    pub fn origin(&self) -> String {
        self.source.as_ref().map_or_else(|| self.directive.clone(), |(file, line)| format!("{file}:{line}"))
    }
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Activity::Kernel { .. } => "kernel",
            Activity::Copy { to_device: 0, .. } => "copy to host",
            Activity::Copy { .. } => "copy to device",
        }
    }
}

/// Three figures and a unit, where each unit is a thousand of the one before.
fn scaled(amount: f64, units: &'static [&str]) -> impl Display {
    let step = ((amount * 1.0005).log10() as usize / 3).min(units.len() - 1);
    let value = amount / 1000f64.powi(step as i32);
    let decimals = if step == 0 { 0 } else { 2 - ((value * 1.0005).log10() as usize).min(2) };
    fmt::from_fn(
        move |f| if amount == 0.0 { f.write_str("-") } else { write!(f, "{value:.decimals$} {}", units[step]) },
    )
}

pub fn size(bytes: u64) -> impl Display {
    scaled(bytes as f64, &["B", "kB", "MB", "GB", "TB"])
}

pub fn duration(time: Duration) -> impl Display {
    scaled(time.as_nanos() as f64, &["ns", "µs", "ms", "s"])
}

#[cfg(test)]
mod tests {
    #[test]
    fn amounts_have_three_figures() {
        let shown = [0, 8, 999, 1000, 45_678, 999_999, 8_000_000].map(|bytes| super::size(bytes).to_string());
        assert_eq!(shown, ["-", "8 B", "999 B", "1.00 kB", "45.7 kB", "1.00 MB", "8.00 MB"]);
    }
}
