//! The programs that users run: `ferrycc`, `ferrycxx`, `ferryfc` and `ferry`.
//!
//! The driver owns command lines, files, subprocesses and printing. It knows no directive and reads no IR; it calls
//! the stages in order, and leaves the base language, machine code and linking to Clang and Flang.

#![expect(clippy::result_large_err, reason = "an error ends the run, so the cost of moving it is paid once")]

mod arch;
mod args;
mod bundle;
mod compile;
mod compiler;
mod devices;
mod failure;
mod interrupt;
mod link;
mod session;
mod tool;
mod toolchain;

use std::ffi::OsString;
use std::process::ExitCode;
use std::{panic, thread};

use ferry_diag::Diagnostic;

use crate::failure::Result;
use crate::session::print_diagnostic;

/// The stages recurse over the user's expressions and regions, as deeply as Clang lets those nest.
const STACK_BYTES: usize = 256 << 20;

/// Which compiler a program stands in for. Each compiles all three languages, and links its own one's library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    C,
    Cxx,
    Fortran,
}

/// The whole of `ferrycc`, `ferrycxx` or `ferryfc`.
pub fn compiler_main(driver: Driver) -> ExitCode {
    guard(move |arguments| compiler::run(driver, arguments).map(|()| ExitCode::SUCCESS))
}

/// The whole of `ferry`.
pub fn tool_main() -> ExitCode {
    guard(tool::run)
}

/// Runs a command, and turns each way that it can fail, a panic too, into a message and an exit status of 1.
fn guard(command: impl FnOnce(Vec<OsString>) -> Result<ExitCode> + Send + 'static) -> ExitCode {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" ({place})")).unwrap_or_default();
        let message = format!("internal error in Ferry{place}: {}", panic.payload_as_str().unwrap_or("no message"));
        let hint = "this is a bug in Ferry; please report it with the command and the files that `-save-temps` keeps";
        print_diagnostic(&Diagnostic::error(message).hint(hint), None);
    }));
    // Otherwise libclang parses on a thread of its own, whose small stack a deeply nested input overflows.
    // SAFETY: this is the only thread so far.
    unsafe { std::env::set_var("LIBCLANG_NOTHREADS", "1") };
    let arguments = std::env::args_os().skip(1).collect();
    let worker =
        interrupt::watch().and_then(|()| thread::Builder::new().stack_size(STACK_BYTES).spawn(|| command(arguments)));
    let outcome = worker.map(|worker| worker.join());
    interrupt::release();
    let diagnostics = match outcome {
        Ok(Ok(Ok(status))) => return status,
        Ok(Ok(Err(failure))) => failure.0,
        Ok(Err(_panic)) => Vec::new(),
        Err(error) => vec![Diagnostic::error(format!("cannot start a thread: {error}"))],
    };
    diagnostics.iter().for_each(|diagnostic| print_diagnostic(diagnostic, None));
    ExitCode::FAILURE
}
