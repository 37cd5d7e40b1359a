//! `FERRY_PROFILE`: what each directive cost, and which transfers were wasted.
//!
//! The rest of the runtime reports finished work here. At exit the [`Record`] becomes a table on standard error
//! (`summary`), and perhaps a Chrome trace (`json`) or a page (`html`).

mod html;
mod json;
mod record;
mod summary;
mod waste;

use std::path::Path;
use std::sync::LazyLock;
use std::time::Instant;

use parking_lot::Mutex;

use self::record::{Activity, Record};
use super::catalog::Listing;
use super::mapping::{Action, Plan};
use super::plugin::Kind;
use super::queue;
use crate::report::{self, Site, notice};
use crate::{env, host};

struct Profile {
    /// Where a file is wanted.
    path: Option<String>,
    record: Mutex<Record>,
}

static PROFILE: LazyLock<Option<Profile>> = LazyLock::new(|| {
    let value = env::text("FERRY_PROFILE").filter(|value| value != "0")?;
    let path = (value != "1").then(|| value.replace("%p", &std::process::id().to_string()));
    let record = Record::new(env::flag("FERRY_PROFILE_CONTENTS").unwrap_or(false));
    // SAFETY: the handler is an ordinary function.
    unsafe { libc::atexit(finish) };
    Some(Profile { path, record: Mutex::new(record) })
});

/// While it is, work on a stream has to be waited for, so that it can be timed.
pub fn is_on() -> bool {
    PROFILE.is_some()
}

/// Times one piece of work, if the profile is on.
pub struct Timer(Option<(&'static Profile, Instant, u64)>);

impl Timer {
    #[inline]
    pub fn start() -> Timer {
        Timer(PROFILE.as_ref().map(|profile| (profile, Instant::now(), host::forks())))
    }

    #[inline]
    pub fn kernel(self, site: Site, device: Option<&Listing>) {
        let Some((profile, start, forks)) = self.0 else { return };
        let (end, alone) = (Instant::now(), device.is_none_or(|d| d.kind == Kind::Cpu) && host::forks() == forks);
        profile.record.lock().add(site, device, start..end, Activity::Kernel { alone });
    }

    /// A copy that a routine made.
    pub fn copy(self, site: Site, device: &Listing, to_device: usize, to_host: usize) {
        let Some((profile, start, _)) = self.0 else { return };
        let (end, activity) = (Instant::now(), Activity::Copy { to_device: to_device as u64, to_host: to_host as u64 });
        profile.record.lock().add(site, Some(device), start..end, activity);
    }

    /// # Safety
    /// The plan has just been carried out, and the host storage of its copies can still be read.
    pub unsafe fn plan(self, site: Site, device: &Listing, plan: &Plan) {
        let Some((profile, start, _)) = self.0.filter(|_| !plan.is_empty()) else { return };
        let end = Instant::now();
        let bytes = |action| plan.transfers.iter().filter(|t| t.action == action).map(|t| t.span.bytes() as u64).sum();
        let activity = Activity::Copy { to_device: bytes(Action::ToDevice), to_host: bytes(Action::ToHost) };
        let mut record = profile.record.lock();
        let row = record.add(site, Some(device), start..end, activity);
        // SAFETY: the caller's contract.
        unsafe { record.waste.observe(row, device.number, plan) };
        record.change_memory(device.number, start, plan.created.iter().map(|new| new.span.bytes() as i64).sum());
        record.change_memory(device.number, end, plan.removed.iter().map(|old| -(old.span.bytes() as i64)).sum());
    }
}

/// Counts one execution of a directive.
#[inline]
pub fn count(site: Site, device: Option<&Listing>) {
    if let Some(profile) = &*PROFILE {
        profile.record.lock().count(site, device);
    }
}

/// Memory that the program allocated or freed by routine.
pub fn change_memory(device: &Listing, bytes: i64) {
    if let Some(profile) = &*PROFILE {
        profile.record.lock().change_memory(device.number, Instant::now(), bytes);
    }
}

extern "C" fn finish() {
    let Some(Profile { path, record }) = &*PROFILE else { return };
    queue::finish_all();
    let record = record.lock();
    let summary = summary::render(&record);
    report::line(summary.trim_end());
    let Some(path) = path else { return };
    let contents = match Path::new(path).extension().and_then(|extension| extension.to_str()) {
        Some("json") => json::render(&record),
        Some("html" | "htm") => html::render(&record),
        _ => summary,
    };
    match std::fs::write(path, contents) {
        Ok(()) => notice(format_args!("the profile is in {path}")),
        Err(error) => report::warning(Site::NONE, format_args!("cannot write the profile to {path}: {error}")),
    }
}
