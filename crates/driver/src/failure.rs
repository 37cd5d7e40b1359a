//! Why a build stopped.

use std::io;
use std::path::Path;

use ferry_diag::Diagnostic;

/// The messages still to print: none if they have been printed, by Ferry or by a program that it ran.
#[derive(Debug, Default)]
pub struct Failure(pub Vec<Diagnostic>);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    /// For `map_err`: "cannot VERB `path`: reason".
    pub fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Diagnostic::error(format!("cannot {verb} `{}`: {error}", path.display())).into()
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics)
    }
}
