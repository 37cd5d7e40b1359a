//! Moves the `.mod` files that Flang wrote to where the user wants them, in a form that outlasts this Ferry.
//!
//! Such a file starts with its own checksum, and then has a line `!need$ SUM n NAME` for each module that it uses.
//! Flang refuses it once that module has another sum. For `omp_lib`, that would happen with the first release to add a
//! routine. The modules that generated code uses differ from file to file, and leave no trace in the declarations.

use std::fs;
use std::path::Path;

use ferry_front_fortran::{GENERATED, module_checksum, without_conversions};

use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::session::{read, write};

const NEED: &[u8] = b"!need$ ";
const SUM_DIGITS: usize = 16;

/// Any version of a module in one of the folders `supplied` will do. An unchanged file keeps its time, as with gfortran.
pub fn deliver(written: &Path, wanted: &Path, supplied: &[&Path]) -> Result<()> {
    // Those written together have just had their own sums changed.
    let is_free = |name: &str| supplied.iter().chain([&written]).any(|it| it.join(format!("{name}.mod")).exists());
    for file in fs::read_dir(written).map_err(Failure::cannot("read", written))?.flatten() {
        let (text, path) = (mended(&read(&file.path())?, is_free), wanted.join(file.file_name()));
        if fs::read(&path).ok().as_ref() != Some(&text) {
            fs::create_dir_all(wanted).map_err(Failure::cannot("make the folder", wanted))?;
            interrupt::writing(&path, || write(&path, text))?;
        }
    }
    Ok(())
}

/// Flang stops reading needs at the first that has no sum, so those go last.
fn mended(module: &[u8], is_free: impl Fn(&str) -> bool) -> Vec<u8> {
    let mut lines = module.split_inclusive(|&byte| byte == b'\n').peekable();
    let header = lines.next().unwrap_or_default().trim_ascii_end();
    let (mut bound, mut free, mut is_changed) = (Vec::new(), Vec::new(), false);
    while let Some(need) = lines.next_if(|line| line.starts_with(NEED)) {
        let name = need.get(NEED.len() + SUM_DIGITS..).and_then(|rest| rest.strip_prefix(b" n "));
        match name {
            Some(name) if name.starts_with(GENERATED.as_bytes()) => is_changed = true,
            Some(name) if is_free(String::from_utf8_lossy(name).trim()) => free.extend([NEED, b"any n ", name]),
            _ => bound.push(need),
        }
    }
    let declarations = lines.collect::<Vec<_>>().concat();
    let mended = without_hidden_conversions(&declarations);
    if free.is_empty() && !is_changed && mended == declarations {
        return module.to_vec();
    }
    let body = [bound.concat(), free.concat(), mended].concat();
    [&header[..header.len().saturating_sub(SUM_DIGITS)], format!("{:016x}\n", module_checksum(&body)).as_bytes(), &body]
        .concat()
}

/// Flang writes a bound `n` as `int(n,kind=8)`, and cannot read that back in a procedure that has an `int` of its own.
/// The reader converts the bound anyway.
fn without_hidden_conversions(declarations: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = declarations.split_inclusive(|&byte| byte == b'\n').collect();
    let mut mended = Vec::new();
    for procedure in lines.split_inclusive(|line| line == b"end\n") {
        let declares_int = |line: &&[u8]| line.windows(6).any(|it| matches!(it, b"::int\n" | b"::int(" | b"::int="));
        let is_hidden = procedure.iter().any(declares_int);
        for line in procedure {
            match str::from_utf8(line) {
                Ok(line) if is_hidden => mended.extend(without_conversions(line).into_bytes()),
                _ => mended.extend(*line),
            }
        }
    }
    mended
}
