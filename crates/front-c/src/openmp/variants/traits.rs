//! The traits that the host and each kind of device have.

use std::ffi::OsString;
use std::fmt::Write;

use ferry_abi::parallel::CodeCopy;
use ferry_diag::Diagnostic;
use ferry_directive::variant::Device;
use ferry_directive::{ClauseKind, Directive, Required, Selector, TraitKind};

use super::Resolver;
use crate::Request;
use crate::analysis::Program;
use crate::clang::Unit;

pub const COPIES: [CodeCopy; 4] = [CodeCopy::Host, CodeCopy::Cpu, CodeCopy::Nvptx, CodeCopy::Simt];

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
        let traits = selectors.flat_map(|selector| &selector.traits);
        let names =
            traits.flat_map(|selected| if let TraitKind::Isa(names) = &selected.kind { &names[..] } else { &[] });
        Self { isas: enabled_isas(&names.collect::<Vec<_>>(), request), requires: Vec::new() }
    }

    pub fn device(&self, copy: CodeCopy) -> Device {
        Device::of(copy, &self.isas)
    }
}

/// The selectors of a directive's `match` and `when` clauses.
pub fn selectors(directive: &Directive) -> impl Iterator<Item = &Selector> {
    directive.kinds().filter_map(|kind| match kind {
        ClauseKind::Match(selector) | ClauseKind::When { selector, .. } => Some(selector),
        _ => None,
    })
}

/// Asks Clang which of the macros such as `__AVX2__` and `__SSE4_2__` it defines under the file's flags.
fn enabled_isas(names: &[&String], request: &Request) -> Vec<String> {
    if names.is_empty() {
        return Vec::new();
    }
    let mut text = String::new();
    for (index, name) in names.iter().enumerate() {
        let word = name.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let _ = writeln!(text, "#ifdef __{word}__\nextern int __ferry_isa_{index};\n#endif");
    }
    let mut flags = request.clang_flags.to_vec();
    flags.extend(["-x", request.language.clang_name()].map(OsString::from));
    let Some(unit) = Unit::parse(request.source, Some(&text), &flags) else { return Vec::new() };
    let declared = unit.root().children().into_iter().map(|declaration| declaration.name());
    let indices = declared.filter_map(|name| name.strip_prefix("__ferry_isa_")?.parse::<usize>().ok());
    indices.map(|index| names[index].clone()).collect()
}

/// A warning for each property that is sure to disappoint: one that is no kind of device, or that names one card.
pub fn doubts(selector: &Selector) -> impl Iterator<Item = (ferry_directive::Span, Diagnostic)> {
    selector.traits.iter().filter_map(|selected| {
        let (name, hint) = match &selected.kind {
            TraitKind::Kind(names) => (
                names.iter().find(|name| !["any", "host", "nohost", "cpu", "gpu", "fpga"].contains(&name.as_str()))?,
                "the kinds are any, host, nohost, cpu, gpu and fpga",
            ),
            TraitKind::Isa(names) | TraitKind::Arch(names) => (
                names.iter().find(|name| name.starts_with("sm_"))?,
                "one copy of the code serves every NVIDIA target; select it with `arch(nvptx)`",
            ),
            TraitKind::Extension(names) => (names.first()?, "Ferry has no extensions"),
            _ => return None,
        };
        let warning = Diagnostic::warning("offload-unknown-trait", format!("`{name}` never matches"));
        Some((selected.span, warning.hint(hint)))
    })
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
