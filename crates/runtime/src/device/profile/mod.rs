//! `FERRY_PROFILE`: what each directive cost, and which transfers were wasted.
//!
//! ```text
//! while running   meter: a directive's totals    timeline: what ran when    waste: what each transfer repeated
//!                 alone: kernels on one thread   tally: cheap counters
//! at exit         report: all of that at rest    advice: the findings in words
//! as              summary: text                  json: a trace              html, with sources: a page
//! ```

mod advice;
mod alone;
mod destination;
mod html;
mod json;
mod meter;
mod report;
mod sources;
mod summary;
mod tally;
mod timeline;
mod waste;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Instant;

use parking_lot::Mutex;

use self::alone::Watch;
use self::destination::{Destination, Format};
use self::meter::{Gauge, Meter, Meters, Reading};
use self::report::Report;
use self::tally::Thread;
use self::timeline::{Activity, Bar, Timeline};
use self::waste::Waste;
use super::catalog::Listing;
use super::mapping::{Action, Plan, Storage};
use super::plugin::Kind;
use crate::env;
use crate::report::{Site, flush_streams, line, notice, warning};

pub(super) static COMPARES_CONTENTS: LazyLock<bool> =
    LazyLock::new(|| env::flag("FERRY_PROFILE_CONTENTS").unwrap_or(false));

/// Moving fewer bytes than this cannot take long.
const SMALL_PLAN: u64 = 16 << 10;

struct Profile {
    began: Instant,
    /// The child of a `fork` has another, and reports nothing.
    process: u32,
    /// The current folder at the start.
    folder: PathBuf,
    destination: Option<Destination>,
    meters: Meters,
    /// Only if a file is to show it.
    timeline: Option<Mutex<Timeline>>,
    waste: Waste,
}

static PROFILE: LazyLock<Option<Profile>> = LazyLock::new(|| {
    let value = env::text("FERRY_PROFILE")?;
    let destination = match &*value.to_ascii_lowercase() {
        "0" | "false" => return None,
        "1" | "true" => None,
        _ => Some(Destination::new(&value, crate::rank::current().map(|rank| rank.number), std::process::id())),
    };
    let timeline = destination.as_ref().filter(|it| it.format != Format::Text).map(|_| Mutex::default());
    let waste = Waste::new(*COMPARES_CONTENTS);
    let (process, folder) = (std::process::id(), std::env::current_dir().unwrap_or_default());
    // SAFETY: the handler is an ordinary function. It is registered before any that waits for work in flight, so it
    // runs after them.
    unsafe { libc::atexit(finish) };
    Some(Profile { began: Instant::now(), process, folder, destination, meters: Meters::default(), timeline, waste })
});

/// The first call starts the profile's clock. While it is on, work on a stream has to be waited for, to be timed.
#[inline]
pub fn is_on() -> bool {
    PROFILE.is_some()
}

/// Counts one execution of a directive.
#[inline(always)]
pub fn count(site: Site, device: Option<&'static Listing>) {
    if let Some(profile) = &*PROFILE {
        profile.meters.get(site, device).count();
    }
}

/// A library is being unloaded, and another may then have other directives at the same addresses.
pub fn forget_addresses() {
    if let Some(profile) = &*PROFILE {
        profile.meters.forget_addresses();
    }
}

/// Memory that the program allocated by routine, or freed if `bytes` is negative.
pub fn change_memory(site: Site, device: &'static Listing, bytes: i64) {
    let Some(profile) = &*PROFILE else { return };
    let meter = profile.meters.get(site, Some(device));
    meter.count();
    profile.waste.observe_routine(meter.row, device.number, bytes);
    let level = meter.memory.change(bytes, Thread::current());
    if let Some(timeline) = &profile.timeline {
        timeline.lock().add_level(device.number, profile.now(), level);
    }
}

/// Times one piece of work.
///
/// Short work is mostly not timed, and then costs only the few instructions here that are inlined.
#[derive(Clone, Copy)]
pub struct Timer {
    profile: &'static Profile,
    meter: &'static Meter,
    start: Reading,
}

pub struct KernelTimer {
    timer: Timer,
    /// For a kernel that is timed exactly.
    watch: Option<Watch>,
}

/// The same as [`Timer`], for a plan.
pub struct PlanTimer {
    timer: Timer,
    to_device: u64,
    to_host: u64,
}

impl Timer {
    #[inline(always)]
    fn start(site: Site, device: Option<&'static Listing>, gauge: fn(&Meter) -> &Gauge) -> Option<Timer> {
        let profile = PROFILE.as_ref()?;
        let meter = profile.meters.get(site, device);
        Some(Timer { profile, meter, start: gauge(meter).start(|| profile.now()) })
    }

    /// `None` unless the profile is on.
    #[inline(always)]
    pub fn for_kernel(site: Site, device: Option<&'static Listing>) -> Option<KernelTimer> {
        let timer = Timer::start(site, device, |meter| &meter.kernels)?;
        let watch = || timer.meter.alone.watch(device.map_or(Kind::Cpu, |device| device.kind));
        Some(KernelTimer { timer, watch: matches!(timer.start, Reading::Exact(_)).then(watch) })
    }

    /// `None` unless the profile is on.
    #[inline]
    pub fn for_copies(site: Site, device: &'static Listing) -> Option<Timer> {
        Timer::start(site, Some(device), |meter| &meter.copies)
    }

    /// `None` unless the profile is on and there is work.
    #[inline(always)]
    pub fn for_plan(site: Site, device: &'static Listing, plan: &Plan) -> Option<PlanTimer> {
        let profile = PROFILE.as_ref().filter(|_| !plan.is_empty())?;
        let meter = profile.meters.get(site, Some(device));
        let (mut to_device, mut to_host, mut all) = (0, 0, 0);
        for transfer in &plan.transfers {
            let bytes = transfer.span.bytes() as u64;
            to_device += if transfer.action == Action::ToDevice { bytes } else { 0 };
            to_host += if transfer.action == Action::ToHost { bytes } else { 0 };
            all += bytes;
        }
        let now = || profile.now();
        let start = if all < SMALL_PLAN { meter.copies.start_small(now) } else { meter.copies.start(now) };
        Some(PlanTimer { timer: Timer { profile, meter, start }, to_device, to_host })
    }

    pub fn end_copies(&self, to_device: u64, to_host: u64) {
        self.meter.add_bytes(to_device, to_host, Thread::current());
        self.time_copies(to_device, to_host);
    }

    /// Returns when the copies ran, if they were timed.
    #[inline(never)]
    fn time_copies(self, to_device: u64, to_host: u64) -> Option<Bar> {
        let bar = self.meter.copies.stop(self.start, || self.profile.now())?;
        if let Some(timeline) = &self.profile.timeline {
            timeline.lock().add_copies(self.meter.row, bar, to_device, to_host);
        }
        Some(bar)
    }
}

impl KernelTimer {
    /// `grid` is the number of its threads on a GPU.
    #[inline(always)]
    pub fn end(&self, grid: u64) {
        if !self.timer.start.is_idle() {
            self.record(grid);
        }
    }

    #[inline(never)]
    fn record(&self, grid: u64) {
        let Timer { profile, meter, start } = self.timer;
        let Some(bar) = meter.kernels.stop(start, || profile.now()) else { return };
        if let Some(watch) = self.watch {
            meter.alone.judge(watch, bar.busy, grid);
        }
        if let Some(timeline) = &profile.timeline {
            timeline.lock().add(meter.row, Activity::Kernel, bar);
        }
    }
}

impl PlanTimer {
    /// # Safety
    /// The plan has just been carried out, and the host storage of its copies can still be read.
    #[inline(always)]
    pub unsafe fn end(self, device: &Listing, plan: &Plan) {
        let (PlanTimer { timer, to_device, to_host }, current) = (self, Thread::current());
        let Timer { profile, meter, start } = timer;
        meter.add_bytes(to_device, to_host, current);
        let bar = if start.is_idle() { None } else { timer.time_copies(to_device, to_host) };
        let change = |entries: &[Storage], sign: i64, time: fn(Bar) -> u64| {
            let bytes: u64 = entries.iter().map(|entry| entry.span.bytes() as u64).sum();
            if bytes != 0 {
                let level = meter.memory.change(sign * bytes as i64, current);
                if let Some((timeline, bar)) = profile.timeline.as_ref().zip(bar) {
                    timeline.lock().add_level(device.number, time(bar), level);
                }
            }
            bytes
        };
        let mapped = change(&plan.created, 1, |bar| bar.start) + change(&plan.removed, -1, |bar| bar.end);
        if to_device + to_host + mapped >= waste::SMALLEST as u64 {
            // SAFETY: the caller's contract.
            unsafe { profile.waste.observe(meter.row, device.number, plan) };
        }
    }
}

impl Profile {
    /// Nanoseconds since the start.
    #[inline(never)]
    fn now(&self) -> u64 {
        self.began.elapsed().as_nanos() as u64
    }
}

extern "C" fn finish() {
    let Some(profile) = PROFILE.as_ref().filter(|profile| profile.process == std::process::id()) else { return };
    let timeline = profile.timeline.as_ref().map(|timeline| std::mem::take(&mut *timeline.lock())).unwrap_or_default();
    let report = Report::new(profile.now(), &profile.meters, &profile.waste, timeline);
    flush_streams();
    line(summary::render(&report, summary::ON_SCREEN).trim_end());
    let Some(Destination { path, format }) = &profile.destination else { return };
    let contents = match format {
        Format::Json => json::render(&report),
        Format::Html => html::render(&report, &profile.folder),
        Format::Text => summary::render(&report, usize::MAX).into_bytes(),
    };
    match std::fs::write(profile.folder.join(path), contents) {
        Ok(()) => notice(format_args!("the profile is in {}", path.display())),
        Err(error) => warning(Site::NONE, format_args!("cannot write the profile to {}: {error}", path.display())),
    }
}
