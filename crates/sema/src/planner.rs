//! Builds the plan, directive by directive from the outside in.

use ferry_diag::Diagnostic;

use crate::Program;
use crate::plan::Plans;

/// What the command line asks of a plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to explain decisions, for `-Rpass=offload`.
    pub remarks: bool,
    /// Whether to tell the race check what loops promise, for `-fsanitize=offload`.
    pub check: bool,
    /// Whether OpenACC is on.
    pub openacc: bool,
}

/// The operations for each outermost directive, and all messages. After an error, the plans are not to be printed.
pub fn plan(_program: &Program, _options: Options) -> (Plans, Vec<Diagnostic>) {
    (Plans::new(), Vec::new())
}
