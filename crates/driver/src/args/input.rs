//! What kind of file an input is, by `-x` or by its name.

use std::path::{Path, PathBuf};

use ferry_diag::Diagnostic;
use ferry_front_c::Language;

/// A file to compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// `-` is standard input.
    pub path: PathBuf,
    /// Its language, as `-x` names it.
    pub kind: String,
}

impl Source {
    /// `None` for a file that goes to the linker. Under `ferrycxx`, as under `c++`, a `.c` file is C++.
    pub fn recognise(path: &Path, forced: Option<&str>, driver: Language) -> Result<Option<Self>, Diagnostic> {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let kind = match (forced, &*extension, driver) {
            (Some(kind), ..) => kind,
            (_, "c", Language::C) => "c",
            (_, "c" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CC" | "CPP" | "CXX", _) => "c++",
            (_, "i", Language::C) => "cpp-output",
            (_, "i" | "ii", _) => "c++-cpp-output",
            (_, "h", Language::C) => "c-header",
            (_, "h" | "hh" | "hpp" | "hxx" | "H", _) => "c++-header",
            (_, "s", _) => "assembler",
            (_, "S" | "sx", _) => "assembler-with-cpp",
            (_, "ll" | "bc", _) => "ir",
            _ if FORTRAN.contains(&&*extension.to_lowercase()) => "f95",
            _ => return Ok(None),
        };
        if kind.starts_with("f77") || kind.starts_with("f95") {
            return Err(Diagnostic::error(format!("`{}`: Fortran is not supported yet", path.display())));
        }
        Ok(Some(Self { path: path.to_owned(), kind: kind.to_owned() }))
    }

    /// `None` for what cannot hold directives that Ferry must act on, such as assembly or a header to precompile.
    pub fn language(&self) -> Option<Language> {
        match &*self.kind {
            "c" | "cpp-output" => Some(Language::C),
            "c++" | "c++-cpp-output" => Some(Language::Cxx),
            _ => None,
        }
    }

    pub fn is_preprocessed(&self) -> bool {
        self.kind.ends_with("cpp-output")
    }

    pub fn is_header(&self) -> bool {
        self.kind.ends_with("-header")
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// The name in the current folder that `cc` derives for an output.
    pub fn output_name(&self, extension: &str) -> PathBuf {
        Path::new(self.path.file_name().unwrap_or_default()).with_extension(extension)
    }
}

const FORTRAN: [&str; 9] = ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"];
