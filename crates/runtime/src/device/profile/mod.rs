//! `FERRY_PROFILE`: what each directive cost, and which transfers were wasted.
//!
//! ```text
//! while running   meter: a directive's totals    timeline: what ran when    waste: what each transfer repeated
//!                 alone: kernels on one thread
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
use self::timeline::{Activity, Bar, Timeline};
use self::waste::Waste;
use super::catalog::Listing;
use super::mapping::{Action, Plan};
use super::plugin::Kind;
use crate::env;
use crate::report::{Site, flush_streams, line, notice, warning};

pub(super) static COMPARES_CONTENTS: LazyLock<bool> =
    LazyLock::new(|| env::flag("FERRY_PROFILE_CONTENTS").unwrap_or(false));

/// Moving fewer bytes than this cannot take long.
const SMALL_PLAN: usize = 16 << 10;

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
#[inline]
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
    let level = meter.memory.change(bytes);
    if let Some(timeline) = &profile.timeline {
        timeline.lock().add_level(device.number, profile.now(), level);
    }
}

/// Times one piece of work.
pub struct Timer {
    profile: &'static Profile,
    meter: &'static Meter,
    start: Reading,
    /// For a kernel that is timed exactly.
    watch: Option<Watch>,
}

impl Timer {
    #[inline]
    fn start(site: Site, device: Option<&'static Listing>, gauge: fn(&Meter) -> &Gauge) -> Option<Timer> {
        let profile = PROFILE.as_ref()?;
        let meter = profile.meters.get(site, device);
        Some(Timer { profile, meter, start: gauge(meter).start(|| profile.now()), watch: None })
    }

    /// `None` unless the profile is on.
    #[inline]
    pub fn for_kernel(site: Site, device: Option<&'static Listing>) -> Option<Timer> {
        let timer = Timer::start(site, device, |meter| &meter.kernels)?;
        let watch = || timer.meter.alone.watch(device.map_or(Kind::Cpu, |device| device.kind));
        Some(Timer { watch: matches!(timer.start, Reading::Exact(_)).then(watch), ..timer })
    }

    /// `None` unless the profile is on.
    #[inline]
    pub fn for_copies(site: Site, device: &'static Listing) -> Option<Timer> {
        Timer::start(site, Some(device), |meter| &meter.copies)
    }

    /// `None` unless the profile is on and there is work.
    #[inline]
    pub fn for_plan(site: Site, device: &'static Listing, plan: &Plan) -> Option<Timer> {
        let profile = PROFILE.as_ref().filter(|_| !plan.is_empty())?;
        let meter = profile.meters.get(site, Some(device));
        let now = || profile.now();
        let start = match plan.transfers.iter().map(|transfer| transfer.span.bytes()).sum() {
            ..SMALL_PLAN => meter.copies.start_small(now),
            _ => meter.copies.start(now),
        };
        Some(Timer { profile, meter, start, watch: None })
    }

    /// `grid` is the number of its threads on a GPU.
    #[inline]
    pub fn end_kernel(self, grid: u64) {
        let Some(bar) = self.meter.kernels.stop(self.start, || self.profile.now()) else { return };
        if let Some(watch) = self.watch {
            self.meter.alone.judge(watch, bar.busy, grid);
        }
        if let Some(timeline) = &self.profile.timeline {
            timeline.lock().add(self.meter.row, Activity::Kernel, bar);
        }
    }

    /// Returns when the copies ran, if they were timed.
    #[inline]
    pub fn end_copies(&self, to_device: u64, to_host: u64) -> Option<Bar> {
        self.meter.add_bytes(to_device, to_host);
        let bar = self.meter.copies.stop(self.start, || self.profile.now())?;
        if let Some(timeline) = &self.profile.timeline {
            timeline.lock().add_copies(self.meter.row, bar, to_device, to_host);
        }
        Some(bar)
    }

    /// # Safety
    /// The plan has just been carried out, and the host storage of its copies can still be read.
    #[inline]
    pub unsafe fn end_plan(self, device: &Listing, plan: &Plan) {
        let Timer { profile, meter, .. } = self;
        let copied = |action| plan.transfers.iter().filter(|t| t.action == action).map(|t| t.span.bytes() as u64).sum();
        let (to_device, to_host) = (copied(Action::ToDevice), copied(Action::ToHost));
        let bar = self.end_copies(to_device, to_host);
        let [created, removed] =
            [&plan.created, &plan.removed].map(|all| all.iter().map(|it| it.span.bytes() as i64).sum::<i64>());
        for (bytes, time) in [(created, bar.map(|bar| bar.start)), (-removed, bar.map(|bar| bar.end))] {
            if bytes != 0 {
                let level = meter.memory.change(bytes);
                if let (Some(timeline), Some(time)) = (&profile.timeline, time) {
                    timeline.lock().add_level(device.number, time, level);
                }
            }
        }
        if to_device + to_host + (created + removed) as u64 >= waste::SMALLEST as u64 {
            // SAFETY: the caller's contract.
            unsafe { profile.waste.observe(meter.row, device.number, plan) };
        }
    }
}

impl Profile {
    /// Nanoseconds since the start.
    #[inline]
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
