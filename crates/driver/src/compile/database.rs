//! `-MJ FILE`: the entries of a compilation database, by which editors and linters read a source as Ferry does.

use std::path::Path;
use std::process::Command;

use ferry_diag::Diagnostic;
use serde_json::json;

use super::Job;
use crate::args::{Role, Source};
use crate::failure::{Failure, Result};
use crate::session::{Session, write};

/// Each entry holds Clang's command for the user's own source, with Ferry's macros and headers.
pub fn write_entries(session: &Session) -> Result<()> {
    let Some(word) = session.args.flags(Role::Database).last().filter(|_| !session.args.dry_run) else { return Ok(()) };
    if session.args.sources().any(|source| source.is_fortran() || source.is_stdin()) {
        return Err(Diagnostic::error("`-MJ` describes only C and C++ files").into());
    }
    let directory = std::env::current_dir().map_err(Failure::cannot("find", Path::new(".")))?;
    let entry = |(number, source): (usize, &Source)| {
        let job = Job::new(session, number, source)?;
        let [directory, file, output] = [&directory, &source.path, &job.output].map(|path| path.to_string_lossy());
        let arguments = words(&job.generate(&source.kind, &source.path));
        Ok(format!("{},\n", json!({ "directory": directory, "file": file, "output": output, "arguments": arguments })))
    };
    let entries: String = session.args.sources().enumerate().map(entry).collect::<Result<_>>()?;
    let word = word.to_string_lossy();
    write(Path::new(word.strip_prefix("-MJ").unwrap_or(&word)), entries)
}

fn words(command: &Command) -> Vec<String> {
    let all = [command.get_program()].into_iter().chain(command.get_args());
    all.map(|word| word.to_string_lossy().into_owned()).collect()
}
