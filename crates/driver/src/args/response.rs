//! `@file` arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use ferry_diag::Diagnostic;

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
