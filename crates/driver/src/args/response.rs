//! `@file` arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

use ferry_diag::Diagnostic;

use crate::failure::Failure;
use crate::session::write;

/// The system refuses a command line of some two million bytes.
const LONGEST_COMMAND: usize = 500_000;

/// How many response files one command line may read. This also ends a file that names itself.
const MOST_FILES: usize = 1000;

/// Replaces each `@file` with the words in that file. As with `cc`, one that cannot be read stays as it is.
pub fn expand(arguments: Vec<OsString>) -> Result<Vec<OsString>, Diagnostic> {
    let mut pending: Vec<_> = arguments.into_iter().rev().collect();
    let mut expanded = Vec::new();
    let mut files = 0;
    while let Some(argument) = pending.pop() {
        let path = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        let Some(text) = path.and_then(|path| std::fs::read(path).ok()) else {
            expanded.push(argument);
            continue;
        };
        let refuse = |why: &str| Diagnostic::error(format!("cannot expand `{}`: {why}", argument.display()));
        files += 1;
        if files > MOST_FILES {
            return Err(refuse(&format!("more than {MOST_FILES} response files were read; does one name itself?")));
        }
        let mut text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec();
        text.retain(|&byte| byte != b'\r');
        let words = shlex::bytes::split(&text).ok_or_else(|| refuse("a quotation is not closed"))?;
        pending.extend(words.into_iter().rev().map(OsString::from_vec));
    }
    Ok(expanded)
}

/// Moves the arguments of a command that is too long to run into the response file `file`.
pub fn condense(command: Command, file: &Path) -> Result<Command, Failure> {
    if command.get_args().map(|word| word.len() + 1).sum::<usize>() <= LONGEST_COMMAND {
        return Ok(command);
    }
    let escaped =
        |word: &OsStr| word.as_bytes().iter().flat_map(|&byte| [b'\\', byte]).chain([b'\n']).collect::<Vec<_>>();
    write(file, command.get_args().flat_map(escaped).collect::<Vec<_>>())?;
    let mut condensed = Command::new(command.get_program());
    condensed.arg(OsString::from_iter(["@".as_ref(), file.as_os_str()]));
    Ok(condensed)
}
