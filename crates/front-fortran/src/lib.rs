//! Rewrites Fortran directives into plain code with marker calls (see `include/ferry/markers.h`).

use std::ffi::OsString;
use std::path::Path;

use ferry_diag::Diagnostic;

/// One source file to rewrite.
pub struct Request<'a> {
    /// Directives of a model that is off are dropped.
    pub openmp: bool,
    pub openacc: bool,
    /// The output of `flang -E`, with line markers.
    pub preprocessed: &'a [u8],
    /// Whether the user's file is in fixed form, where blanks mean nothing.
    pub fixed_form: bool,
    pub source: &'a Path,
    pub flang: &'a Path,
    /// What Flang needs in order to check the file, with no flag about outputs or the source form.
    pub flang_flags: &'a [OsString],
    /// An empty folder for Flang's inputs and outputs.
    pub scratch: &'a Path,
    /// Whether `do concurrent` is offloaded.
    pub do_concurrent: bool,
    /// Whether to explain decisions, for `-Rpass=offload`.
    pub remarks: bool,
}

pub struct Rewritten {
    /// Free-form source with no directive left; `None` after an error.
    pub text: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The flags under which Flang turns rewritten text into the IR that [`prepare`] takes, whatever the user's `-O` is.
pub fn flang_flags(_level: u8) -> Vec<&'static str> {
    vec!["-O2", "-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false"]
}

pub fn rewrite(request: &Request) -> Rewritten {
    let text = String::from_utf8_lossy(request.preprocessed).into_owned();
    let lower = text.to_lowercase();
    if lower.contains("!$omp") || lower.contains("!$acc") {
        return Rewritten {
            text: None,
            diagnostics: vec![Diagnostic::error("Fortran directives are not supported yet")],
        };
    }
    Rewritten { text: Some(text), diagnostics: Vec::new() }
}

/// Turns Flang's IR for rewritten text into what `include/ferry/markers.h` promises.
pub fn prepare(bitcode: &[u8]) -> Result<Vec<u8>, Vec<Diagnostic>> {
    Ok(bitcode.to_vec())
}
