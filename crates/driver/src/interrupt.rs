//! Ending on a signal with nothing half-written left behind. `make` would take such a file for up to date.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How long subcommands get to remove their own temporary files, in steps of 10 ms.
const PATIENCE: u32 = 300;

pub struct Litter {
    outputs: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    is_building: bool,
}

static LITTER: Mutex<Litter> = Mutex::new(Litter { outputs: Vec::new(), folders: Vec::new(), is_building: true });

/// Never returns once a signal has come. While the guard lives, none is acted on.
pub fn hold() -> MutexGuard<'static, Litter> {
    LITTER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal ends the subcommands, removes what they were writing, and exits with status 1. One that the
/// caller ignores, as `nohup` does, stays ignored.
pub fn watch() -> io::Result<()> {
    let ignored = status_field("self", "SigIgn").and_then(|mask| u64::from_str_radix(&mask, 16).ok()).unwrap_or(0);
    let mut signals =
        Signals::new([SIGHUP, SIGINT, SIGTERM].iter().filter(|&signal| ignored >> (signal - 1) & 1 == 0))?;
    let respond = move || {
        for signal in signals.forever() {
            let litter = hold();
            if litter.is_building {
                end_subcommands();
                litter.outputs.iter().for_each(|output| discard(output));
                litter.folders.iter().for_each(|folder| _ = fs::remove_dir_all(folder));
                signal_hook::low_level::exit(1);
            }
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    thread::Builder::new().spawn(respond).map(drop)
}

/// Gives signals their usual effect again.
pub fn release() {
    hold().is_building = false;
}

pub fn remove_on_signal(folder: &Path) {
    hold().folders.push(folder.to_owned());
}

/// Runs a step that writes `output`, which is removed if the step fails, panics or is interrupted.
pub fn writing<T, E>(output: &Path, step: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    struct Unfinished<'a>(Option<&'a Path>);
    impl Drop for Unfinished<'_> {
        fn drop(&mut self) {
            self.0.into_iter().for_each(discard);
            hold().outputs.pop();
        }
    }
    hold().outputs.push(output.to_owned());
    let mut unfinished = Unfinished(Some(output));
    step().inspect(|_| unfinished.0 = None)
}

/// Removes an output that must not be taken for a finished one. Something like `/dev/null` or `/dev/stdout` stays.
pub fn discard(output: &Path) {
    if output.symlink_metadata().is_ok_and(|found| found.is_file()) {
        let _ = fs::remove_file(output);
    }
}

/// Clang does not pass a signal on to the linker, so each descendant gets its own.
fn end_subcommands() {
    let running = descendants("self");
    for process in running.iter().filter_map(|process| Pid::from_raw(process.parse().ok()?)) {
        _ = kill_process(process, Signal::TERM);
    }
    let is_alive = |process: &String| status_field(process, "State").is_some_and(|state| !state.starts_with('Z'));
    for _ in (0..PATIENCE).take_while(|_| running.iter().any(is_alive)) {
        thread::sleep(Duration::from_millis(10));
    }
}

fn descendants(process: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let children: String = lists.collect();
    children.split_whitespace().flat_map(|child| [vec![child.to_owned()], descendants(child)].concat()).collect()
}

fn status_field(process: &str, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}
