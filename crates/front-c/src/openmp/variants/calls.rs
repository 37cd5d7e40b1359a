//! Finds the calls of functions that have variants, and writes each as a call of the function that is chosen.

use std::cmp::Reverse;
use std::ops::Range;

use ferry_diag::Diagnostic;
use ferry_directive::Leaf;

use super::Resolver;
use super::choice::{Branch, Subject};
use super::declared::{Variant, parameters};
use crate::Outcome;
use crate::clang::{Cursor, Kind};

#[derive(Clone)]
pub struct CallSite<'u> {
    pub range: Range<usize>,
    /// The expression that names the function, with any qualifier, object and template arguments.
    callee: Cursor<'u>,
    base: Cursor<'u>,
    /// Those that are written.
    pub arguments: Vec<Cursor<'u>>,
    /// Those declared by now.
    pub variants: Vec<Variant<'u>>,
}

/// What `dispatch` does to the arguments of a variant.
#[derive(Default)]
pub struct Adjustments {
    /// By position.
    pub replaced: Vec<(usize, String)>,
    pub appended: Vec<String>,
}

impl<'u> Resolver<'u> {
    pub(super) fn find_calls(&mut self) {
        let variants = self.bases.values().flat_map(|base| &base.variants).map(|variant| variant.from);
        let directives = self.program.constructs.iter().filter_map(|construct| construct.function);
        let Some(first) = variants.chain(directives.map(|function| function.range().start)).min() else { return };
        self.program.root.visit(&mut |node| {
            match node.kind() {
                _ if node.range().end < first && node.kind() != Kind::Namespace => return false,
                Kind::Lambda | Kind::Function => self.closures.push(node.range()),
                Kind::Call if !self.bases.is_empty() => {
                    let outcome = self.call_site(node);
                    let site = self.recover(outcome);
                    self.calls.extend(site);
                }
                _ => {}
            }
            true
        });
        self.calls.sort_by_key(|call| (call.range.start, Reverse(call.range.end)));
        self.calls.dedup_by_key(|call| call.range.clone());
    }

    fn call_site(&mut self, call: Cursor<'u>) -> Outcome<Option<CallSite<'u>>> {
        let (range, operands, source) = (call.range(), call.operands(), self.program.source);
        let variants = |function: Cursor| -> Vec<Variant<'u>> {
            let known = self.bases.get(&function.template().unwrap_or(function).entity());
            known.into_iter().flat_map(|base| &base.variants).filter(|it| it.from <= range.start).cloned().collect()
        };
        let is_called = |first: &&Cursor| source.token_after(first.range().end).is_some_and(|next| next.text == "(");
        let callee = operands.first().filter(is_called).map(|first| first.bare());
        let callee = callee.filter(|it| matches!(it.kind(), Kind::Name | Kind::Member));
        let operator = call.referenced().filter(|function| function.name().starts_with("operator"));
        let named = operator.or(callee.and_then(Cursor::referenced));
        // In a template, a name may stand for a whole set of overloads.
        let functions = named.map(Cursor::overloads).unwrap_or_default();
        let Some(&base) = functions.iter().find(|&&function| !variants(function).is_empty()) else {
            if let Some(callee) = callee.filter(|callee| named.is_none() && callee.kind() == Kind::Member) {
                self.doubt_member(callee);
            }
            return Ok(None);
        };
        let error =
            |why: &str| self.program.error_in_code(call, format!("cannot choose a variant of `{}` {why}", base.name()));
        if functions.iter().any(|other| other.entity() != base.entity()) {
            let hint =
                "give the arguments types that do not depend on the template's, or give the overloads different names";
            return Err(error("while the overload depends on a template argument").hint(hint).into());
        }
        let is_named =
            |callee: &Cursor| source.token_after(callee.name_offset()).is_some_and(|it| it.text == base.name());
        let callee = callee.filter(is_named).ok_or_else(|| error("where it is not called by name"))?;
        let is_written =
            |argument: &Cursor| range.contains(&argument.range().start) && argument.range().start >= callee.range().end;
        let arguments = operands.into_iter().filter(is_written).collect();
        Ok(Some(CallSite { callee, base, arguments, variants: variants(base), range }))
    }

    /// Warns about a member of a class that only a template's argument decides, if some such member has variants.
    fn doubt_member(&mut self, callee: Cursor<'u>) {
        let Some(name) = self.program.source.token_after(callee.name_offset()) else { return };
        if self.bases.values().any(|base| base.name == name.text && base.variants.iter().any(|it| it.is_member)) {
            let message =
                format!("no variant of `{}` is chosen here, as the class depends on a template argument", name.text);
            let warning = Diagnostic::warning("offload-variant-not-chosen", message);
            self.report(warning.at(self.program.source.location(name.range())));
        }
    }

    /// The first call that lies wholly in `range`.
    pub(super) fn first_call(&self, range: Range<usize>) -> Option<CallSite<'u>> {
        let later = &self.calls[self.calls.partition_point(|call| call.range.start < range.start)..];
        later.iter().take_while(|call| call.range.start < range.end).find(|call| call.range.end <= range.end).cloned()
    }

    pub(super) fn choose_callee(&mut self, call: &CallSite<'u>, innermost: Option<Leaf>) -> Outcome<Vec<Branch>> {
        let alternatives: Vec<_> = call.variants.iter().map(|variant| variant.alternative.clone()).collect();
        let subject = Subject {
            range: call.range.clone(),
            location: self.program.source.location(self.name_range(call)),
            name: format!("this {} of `{}`", if innermost.is_some() { "dispatch" } else { "call" }, call.base.name()),
            fallback: "the base function".to_owned(),
        };
        self.choose(&subject, &alternatives, innermost)
    }

    pub(super) fn call(&mut self, call: &CallSite<'u>) -> Outcome<String> {
        let branches = self.choose_callee(call, None)?;
        let source = self.program.source;
        let spans_lines = branches.len() > 1 && source.text[call.range.clone()].contains('\n');
        let mut out = String::new();
        for branch in &branches {
            let written = self.in_branch(branch, call.range.start, |resolver| {
                resolver.call_of(call, branch.chosen, &Adjustments::default())
            });
            out += &match &branch.test {
                Some(test) if spans_lines => format!("{test} ? {written} :{}", source.line_marker(call.range.start)),
                Some(test) => format!("{test} ? {written} : "),
                None => written,
            };
        }
        Ok(if branches.len() > 1 { format!("({out})") } else { out })
    }

    /// The call, made to the variant with that index or else to the base function.
    pub(super) fn call_of(&mut self, call: &CallSite<'u>, chosen: Option<usize>, adjustments: &Adjustments) -> String {
        let (name, close) = (self.name_range(call), call.range.end - 1);
        let Some(variant) = chosen.map(|index| &call.variants[index]) else {
            return self.text(call.range.start..close) + ")";
        };
        let start = if variant.is_member { name.start } else { call.callee.range().start };
        let mut at = if variant.callee.ends_with('>') { call.callee.range().end } else { name.end };
        let mut out = format!("{} {}", self.text(call.range.start..start), variant.callee);

        let parameters = parameters(call.base);
        let mut appended = &adjustments.appended[..];
        for (position, argument) in call.arguments.iter().map(|argument| argument.range()).enumerate() {
            out += &self.text(at..argument.start);
            if position == parameters.len() {
                // The rest match an ellipsis.
                out.extend(std::mem::take(&mut appended).iter().map(|more| format!("{more}, ")));
            }
            out += &match adjustments.replaced.iter().find(|(replaced, _)| *replaced == position) {
                Some((_, replacement)) => replacement.clone(),
                None => self.text(argument.clone()),
            };
            at = argument.end;
        }
        out += &self.text(at..close);

        // Default arguments are the base function's.
        let defaults = parameters.iter().skip(call.arguments.len()).filter_map(|parameter| parameter.initializer());
        let spell = |value: Cursor| {
            self.program.source.tokens(value.range()).map(|token| token.text).collect::<Vec<_>>().join(" ")
        };
        let more: Vec<_> = defaults.map(spell).chain(appended.iter().cloned()).collect();
        let comma = if call.arguments.is_empty() || more.is_empty() { "" } else { ", " };
        format!("{out}{comma}{})", more.join(", "))
    }

    fn name_range(&self, call: &CallSite) -> Range<usize> {
        let start = call.callee.name_offset();
        start..start + call.base.name().len()
    }
}
