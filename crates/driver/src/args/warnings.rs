//! The `-W` flags, as they bear on Ferry's own warnings. Clang applies them to its warnings itself.

use std::collections::HashMap;

use ferry_diag::{Diagnostic, Severity};

/// The name of every warning of Ferry's starts with this, and alone it names them all.
const GROUP: &str = "offload";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Warnings {
    silent: bool,
    all_fatal: bool,
    enabled: HashMap<String, bool>,
    fatal: HashMap<String, bool>,
}

impl Warnings {
    /// Takes note of `flag`. True if it is about Ferry's warnings alone, so that Clang must not see it.
    pub fn accept(&mut self, flag: &str) -> bool {
        match flag {
            "-w" => self.silent = true,
            "-Werror" => self.all_fatal = true,
            "-Wno-error" => self.all_fatal = false,
            _ => {}
        }
        let Some(rest) = flag.strip_prefix("-W") else { return false };
        let (on, rest) = rest.strip_prefix("no-").map_or((true, rest), |rest| (false, rest));
        let (about_errors, name) = rest.strip_prefix("error=").map_or((false, rest), |name| (true, name));
        if !name.starts_with(GROUP) {
            return false;
        }
        if about_errors {
            self.fatal.insert(name.to_owned(), on);
        }
        if on || !about_errors {
            self.enabled.insert(name.to_owned(), on);
        }
        true
    }

    /// The same, but a warning is an error only under `-Werror=NAME`.
    pub fn without_plain_werror(&self) -> Self {
        Self { all_fatal: false, ..self.clone() }
    }

    /// The diagnostic as it is to be shown, if it is.
    pub fn apply(&self, mut diagnostic: Diagnostic) -> Option<Diagnostic> {
        let (Severity::Warning, Some(name)) = (diagnostic.severity, &diagnostic.option) else {
            return Some(diagnostic);
        };
        if !name.starts_with(GROUP) {
            return Some(diagnostic);
        }
        let setting = |settings: &HashMap<String, bool>| settings.get(name).or(settings.get(GROUP)).copied();
        if self.silent || setting(&self.enabled) == Some(false) {
            return None;
        }
        if setting(&self.fatal).unwrap_or(self.all_fatal) {
            diagnostic.message = format!("{} [-Werror={name}]", diagnostic.message);
            diagnostic.severity = Severity::Error;
        }
        Some(diagnostic)
    }
}
