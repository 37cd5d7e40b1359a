//! Runs a bundle's tests, and judges them as `make test` does.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use ferry_tests::{Case, sources_in};

use crate::layout::Bundle;
use crate::watch::{Lapse, Watch, ferry_program};
use crate::{cores, in_parallel};

/// Most of a test's time is the driver starting, which overlaps well; each process holds some device memory.
const MOST_AT_ONCE: usize = 6;
/// How much of a failure is shown.
const LINES_SHOWN: usize = 12;

/// The runtime's words for a program that no device can run.
const FALLBACK_NOTICE: &str = "running on the host";

pub struct Tally(Vec<Result<(), Lapse>>);

/// Prints each failure as it happens.
pub fn run(bundle: &Bundle, watch: Watch, filter: &str) -> Tally {
    let folder = bundle.test_source(Path::new(""));
    let names = sources_in(&folder).into_iter().filter_map(|source| Some(source.strip_prefix(&folder).ok()?.into()));
    let names: Vec<PathBuf> = names.filter(|name: &PathBuf| name.to_string_lossy().contains(filter)).collect();
    Tally(in_parallel(&names, cores().min(MOST_AT_ONCE), |name| {
        check(bundle, watch, name).inspect_err(|lapse| {
            let reason = lapse.to_string();
            println!(
                "FAIL {}: {}",
                name.display(),
                reason.lines().take(LINES_SHOWN).collect::<Vec<_>>().join("\n    ")
            );
        })
    }))
}

fn check(bundle: &Bundle, watch: Watch, name: &Path) -> Result<(), Lapse> {
    let case = Case::read(&bundle.test_source(name)).map_err(Lapse::Failed)?;
    let (messages, scratch) = (fs::read_to_string(bundle.build_messages(name))?, tempfile::tempdir()?);
    let mut program = ferry_program(&bundle.test_program(name));
    // Some tests use a bad device number, which `mandatory` would make an error.
    program.env_remove("OMP_TARGET_OFFLOAD");
    let outcome = watch.run(program.envs(case.env.iter().cloned()).current_dir(&scratch))?;
    if outcome.stderr.contains(FALLBACK_NOTICE) {
        return Err(Lapse::Failed(outcome.stderr));
    }
    case.judge_run(&messages, &outcome).map_err(Lapse::Failed)
}

impl Tally {
    pub fn all_passed(&self) -> bool {
        self.0.iter().all(Result::is_ok)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [mut passed, mut failed, mut timed_out, mut not_run] = [0; 4];
        for verdict in &self.0 {
            *match verdict {
                Ok(()) => &mut passed,
                Err(Lapse::Failed(_)) => &mut failed,
                Err(Lapse::TimedOut) => &mut timed_out,
                Err(Lapse::NotRun) => &mut not_run,
            } += 1;
        }
        write!(out, "{passed} passed, {failed} failed, {timed_out} timed out, {not_run} not run")
    }
}
