//! Malformed and extreme values of the environment variables.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use ferry_tests::{Outcome, Sandbox, repository};

/// Those that take any text.
const FREE_FORM: [&str; 2] = ["OMP_AFFINITY_FORMAT", "FERRY_PROFILE"];
/// No variable takes any of these.
const NONSENSE: [&[u8]; 5] = [b"-1", b"1x", b"99999999999999999999999", b"{,:", b"\xff\xfe"];
const NEAR_MISSES: [&str; 17] = [
    "OMP_NUM_THREADS=0",
    "OMP_NUM_THREADS=2,,2",
    "OMP_NUM_THREADS_DEV=many",
    "OMP_NUM_TEAMS_DEV_7=0",
    "OMP_STACKSIZE_ALL=1.5G",
    "OMP_THREAD_LIMIT=0",
    "OMP_SCHEDULE=dynamic,0",
    "OMP_PROC_BIND=true,close",
    "OMP_PLACES={0",
    "OMP_PLACES={0:2000000000}",
    "OMP_PLACES={0}:2000000000:0",
    "OMP_PLACES=cores(0)",
    "OMP_ALLOCATOR=omp_default_mem_space:alignment=3",
    "ACC_DEVICE_TYPE=gpu?",
    "FERRY_CPU_DEVICES=65",
    "FERRY_GPU_HEAP=0",
    "FERRY_CHECK=continue,,",
];
/// Each is valid, so it may work, or may meet a limit.
const EXTREMES: [&str; 9] = [
    "OMP_NUM_THREADS=2147483647 OMP_THREAD_LIMIT=40",
    "OMP_STACKSIZE=1B",
    "OMP_STACKSIZE=9999999G",
    "OMP_STACKSIZE=18446744073709551615B",
    "OMP_DEFAULT_DEVICE=2147483647",
    "ACC_DEVICE_NUM=2147483647",
    "OMP_PLACES={8191}",
    "OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT=%99999999999999999999n%0.9999999999L%{none}%{%",
    "FERRY_GPU_HEAP=9999999G",
];

/// The variables that the manual's tables list.
fn documented() -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("docs/environment.md")).unwrap();
    let names = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    names
        .filter(|name| ["OMP_", "ACC_", "FERRY_"].iter().any(|start| name.starts_with(start)))
        .map(String::from)
        .collect()
}

/// A malformed value is reported whether or not this run has any use for it.
pub fn check(sandbox: &Sandbox) {
    let refuses = |name: &str, value: &[u8]| {
        let outcome = Outcome::of(sandbox.command("./endings").arg("work").env(name, OsStr::from_bytes(value)));
        let message = format!("{name}={} is not valid: expected ", String::from_utf8_lossy(value));
        assert!(outcome.status.code() == Some(1) && outcome.stderr.contains(&message), "{message}: {outcome:?}");
    };
    let names = documented();
    assert!(names.len() > 25);
    for name in names.iter().filter(|name| !FREE_FORM.contains(&name.as_str())) {
        NONSENSE.iter().for_each(|value| refuses(name, value));
    }
    for (name, value) in NEAR_MISSES.map(|setting| setting.split_once('=').unwrap()) {
        refuses(name, value.as_bytes());
    }
    for settings in EXTREMES {
        let settings = settings.split(' ').map(|setting| setting.split_once('=').unwrap());
        let outcome = Outcome::of(sandbox.command("./endings").arg("work").envs(settings.clone()));
        let has_ended_well = match outcome.status.code() {
            Some(0) => outcome.stdout == "19800\n",
            status => status == Some(1) && outcome.stderr.contains("error: "),
        };
        assert!(has_ended_well, "{:?}: {outcome:?}", Vec::from_iter(settings));
    }
}
