//! The traits that the host and each kind of device have.

use std::ffi::OsString;
use std::fmt::Write;

use ferry_abi::parallel::CodeCopy;
use ferry_diag::Diagnostic;
pub use ferry_directive::variant::{COPIES, selectors};
use ferry_directive::variant::{Device, isa_macros};
use ferry_directive::{ClauseKind, Directive, Required, Selector};

use super::Resolver;
use crate::Request;
use crate::analysis::Program;
use crate::clang::Unit;

pub struct Traits {
    /// Those of the file's `isa` names that its flags turn on.
    isas: Vec<String>,
    pub requires: Vec<Required>,
}

impl Traits {
    pub fn of(program: &Program, request: &Request) -> Self {
        let directives = || program.constructs.iter().map(|construct| construct.directive);
        let required = |kind: &ClauseKind| if let ClauseKind::Requires(it) = kind { Some(*it) } else { None };
        let requires = directives().flat_map(Directive::kinds).filter_map(required).collect();
        Self { requires, ..Self::for_selectors(directives().flat_map(selectors), request) }
    }

    /// Enough to judge the device traits of these selectors.
    pub fn for_selectors<'a>(selectors: impl Iterator<Item = &'a Selector>, request: &Request) -> Self {
        Self { isas: enabled_isas(&selectors.flat_map(isa_macros).collect::<Vec<_>>(), request), requires: Vec::new() }
    }

    pub fn device(&self, copy: CodeCopy) -> Device {
        Device::of(copy, &self.isas)
    }
}

/// Asks Clang which of the macros such as `__AVX2__` and `__SSE4_2__` it defines under the file's flags.
fn enabled_isas(names: &[(&String, String)], request: &Request) -> Vec<String> {
    if names.is_empty() {
        return Vec::new();
    }
    let mut text = String::new();
    for (index, (_, word)) in names.iter().enumerate() {
        let _ = writeln!(text, "#ifdef {word}\nextern int __ferry_isa_{index};\n#endif");
    }
    let mut flags = request.clang_flags.to_vec();
    flags.extend(["-x", request.language.clang_name()].map(OsString::from));
    let Some(unit) = Unit::parse(request.source, Some(&text), &flags) else { return Vec::new() };
    let declared = unit.root().children().into_iter().map(|declaration| declaration.name());
    let indices = declared.filter_map(|name| name.strip_prefix("__ferry_isa_")?.parse::<usize>().ok());
    indices.map(|index| names[index].0.clone()).collect()
}

/// A warning for each property that is sure to disappoint.
pub fn doubts(selector: &Selector) -> impl Iterator<Item = (ferry_directive::Span, Diagnostic)> {
    ferry_directive::variant::doubts(selector)
        .map(|it| (it.span, Diagnostic { hint: it.hint, ..Diagnostic::warning("offload-unknown-trait", it.message) }))
}

impl Resolver<'_> {
    pub(super) fn check_selectors(&mut self) {
        for construct in &self.program.constructs {
            for (span, warning) in selectors(construct.directive).flat_map(doubts) {
                self.report(warning.at(self.program.location(construct, span)));
            }
        }
    }
}
