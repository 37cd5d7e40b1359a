//! Rewrites C and C++ directives into plain code with marker calls.

use std::ffi::OsString;
use std::path::Path;

use ferry_diag::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

/// The programming models, each on or off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Models {
    pub openmp: bool,
    pub openacc: bool,
}

/// One translation unit to rewrite.
pub struct Request<'a> {
    pub language: Language,
    /// Directives of a model that is off are dropped.
    pub models: Models,
    /// The output of `clang -E`, with line markers.
    pub preprocessed: &'a [u8],
    /// The output of `clang -E -fms-extensions`, which alone expands macros in `acc` pragmas.
    pub acc_expanded: Option<&'a [u8]>,
    /// The user's file, which is parsed again only to place Clang's own warnings and errors exactly.
    pub source: &'a Path,
    /// The flags that `source` was preprocessed with, less those about outputs and dependency files.
    pub clang_flags: &'a [OsString],
    /// Whether to explain decisions, for `-Rpass=offload`.
    pub remarks: bool,
}

pub struct Rewritten {
    /// Preprocessed source with no directive left; `None` after an error.
    pub text: Option<String>,
    /// Ferry's messages, and Clang's about the user's code with the `-W` flags already applied.
    pub diagnostics: Vec<Diagnostic>,
}

/// The models whose directives appear in preprocessed text.
pub fn models_used(preprocessed: &[u8]) -> Models {
    let has = |word: &[u8]| preprocessed.windows(word.len()).any(|window| window == word);
    Models { openmp: has(b"#pragma omp"), openacc: has(b"#pragma acc") }
}

pub fn rewrite(_request: &Request) -> Rewritten {
    Rewritten { text: None, diagnostics: vec![Diagnostic::error("directives are not supported yet")] }
}
