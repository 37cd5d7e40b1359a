//! What `-Rpass=offload` says about each kernel: its mode and why, and how its loops are spread.

use ferry_abi::parallel::LoopFlags;
use ferry_diag::{Diagnostic, Location};
use ferry_llvm::{Function, Value};
use ferry_middle::region::Loop;
use ferry_middle::{Construct, Region, kernel_site, location, parse_site};

use crate::analysis::Calls;
use crate::lower::loops::threads_alternate;

/// Why a kernel does not get the faster treatment.
pub struct Obstacle {
    reason: &'static str,
    location: Option<Location>,
}

impl Obstacle {
    pub fn new(reason: &'static str, at: Value) -> Self {
        Self { reason, location: location(at) }
    }
}

pub enum Mode {
    /// Each block has one thread.
    Serial,
    /// `guarded` counts the steps that only one thread of a team takes.
    Spmd {
        guarded: usize,
    },
    General(Obstacle),
}

/// What has been decided about one kernel.
pub struct Report {
    location: Option<Location>,
    pub mode: Mode,
    pub teams_are_threads: bool,
    pub one_block: Option<Obstacle>,
    loops: Vec<Diagnostic>,
}

impl Report {
    pub fn new(kernel: Function) -> Self {
        let location = kernel_site(kernel).and_then(|site| parse_site(&site).0);
        Self { location, mode: Mode::Serial, teams_are_threads: false, one_block: None, loops: Vec::new() }
    }

    pub fn note_loops(&mut self, calls: &Calls, kernel: Function) {
        for region in calls.instructions(kernel).into_iter().filter_map(Region::of) {
            if let Construct::Loop(nest) = &region.construct {
                self.loops.push(Diagnostic::remark(format!("on a GPU, {}", spread(nest))).at(region.directive().0));
            }
        }
    }

    /// Nothing for a kernel that no directive made, such as one that initialises variables.
    pub fn into_remarks(self) -> Vec<Diagnostic> {
        let Some(location) = self.location else { return Vec::new() };
        let how = match &self.mode {
            Mode::Serial => "has one thread per team, since it has no parallel region".to_owned(),
            Mode::Spmd { guarded: 0 } => "runs in SPMD mode".to_owned(),
            Mode::Spmd { guarded: 1 } => "runs in SPMD mode, with 1 step that one thread takes for its team".to_owned(),
            Mode::Spmd { guarded } => {
                format!("runs in SPMD mode, with {guarded} steps that one thread takes for its team")
            }
            Mode::General(_) => "runs in general mode, with a main thread and waiting workers".to_owned(),
        };
        let mut remark = Diagnostic::remark(format!("on a GPU, this kernel {how}")).at(location);
        if let Mode::General(obstacle) = self.mode {
            remark = remark.note(obstacle.location, format!("it is not SPMD because {}", obstacle.reason));
        }
        if self.teams_are_threads {
            remark = remark.note(None, "it has no parallel region, so each thread does the work of a team");
        }
        if let Some(obstacle) = self.one_block {
            remark =
                remark.note(obstacle.location, format!("one block runs all its teams because {}", obstacle.reason));
        }
        [remark].into_iter().chain(self.loops).collect()
    }
}

fn spread(nest: &Loop) -> String {
    let what = match nest.dimensions.len() {
        1 => "this loop is".to_owned(),
        rank => format!("these {rank} loops are"),
    };
    let among = match (nest.flags.contains(LoopFlags::TEAMS), nest.flags.contains(LoopFlags::THREADS)) {
        (false, false) => return format!("{what} run in order by one thread"),
        (true, false) => return format!("{what} spread over the blocks"),
        (true, true) => "all threads of all blocks",
        (false, true) => "the threads of a block",
    };
    let order = if threads_alternate(nest) {
        "with adjacent iterations on adjacent lanes"
    } else {
        "in the chunks that the schedule asks for, so accesses may not coalesce"
    };
    format!("{what} spread over {among}, {order}")
}
