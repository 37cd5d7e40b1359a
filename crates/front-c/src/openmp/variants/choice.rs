//! Ranks the alternatives for each copy of the code, and lays the outcomes out as one chain of tests.

use std::ops::Range;

use ferry_abi::data::DEFAULT_DEVICE;
use ferry_abi::parallel::CodeCopy;
use ferry_diag::{Diagnostic, Location};
use ferry_directive::variant::{Candidate, Context, Ranked, name_copies, rank};
use ferry_directive::{Leaf, Selector, Span, TraitKind, TraitSet};

use super::traits::COPIES;
use super::{MOST_ADDED_BYTES, MOST_REPEATS, Place, Resolver};
use crate::analysis::Construct;
use crate::{Language, Outcome};

/// A function variant or a `when` clause.
#[derive(Clone)]
pub struct Alternative<'u> {
    /// The directive that holds the selector.
    pub construct: &'u Construct<'u>,
    pub selector: &'u Selector,
    /// For remarks.
    pub name: String,
}

/// What a choice is about, for remarks and errors.
pub struct Subject {
    pub range: Range<usize>,
    pub location: Location,
    /// Such as "the call of `f`".
    pub name: String,
    /// What is used when no alternative is.
    pub fallback: String,
}

/// One link of the chain; the last has no test.
pub struct Branch {
    pub test: Option<String>,
    pub copies: Vec<CodeCopy>,
    /// The index of the alternative, or `None` for the fallback.
    pub chosen: Option<usize>,
    /// How often its code is written, given the alternatives around it.
    repeats: usize,
}

/// A step in one copy's choice. Its tests are made at run time, and the last step has none.
#[derive(Clone, Default)]
struct Step {
    tests: Vec<String>,
    chosen: Option<usize>,
    score: u128,
}

impl<'u> Resolver<'u> {
    /// `innermost` is one more construct around the subject alone.
    pub(super) fn choose(
        &mut self,
        subject: &Subject,
        alternatives: &[Alternative<'u>],
        innermost: Option<Leaf>,
    ) -> Outcome<Vec<Branch>> {
        let mut outcomes = Vec::new();
        for copy in self.copies_at(subject.range.start) {
            outcomes.push((copy, self.steps(copy, alternatives, innermost)?));
        }
        if self.request.remarks {
            self.report(remark(subject, alternatives, &outcomes));
        }
        let same_code = |steps: &[Step]| steps.iter().map(|step| (step.tests.clone(), step.chosen)).collect::<Vec<_>>();
        let groups = group(outcomes.iter().map(|(copy, steps)| (*copy, same_code(steps))));
        let mut branches = Vec::new();
        for (index, (copies, steps)) in groups.iter().enumerate() {
            let in_group = (index + 1 < groups.len()).then(|| self.is_copy(copies));
            for (tests, chosen) in steps {
                let tests: Vec<_> = in_group.iter().chain(tests).cloned().collect();
                let test = (!tests.is_empty()).then(|| tests.join(" && "));
                branches.push(Branch { test, copies: copies.clone(), chosen: *chosen, repeats: 1 });
            }
        }
        self.repeated_bytes += (branches.len() - 1) * subject.range.len();
        let repeats = self.place.repeats * branches.len();
        if self.repeated_bytes > MOST_ADDED_BYTES || repeats > MOST_REPEATS {
            let most = MOST_ADDED_BYTES >> 20;
            let message =
                format!("nested variants repeat code more than {MOST_REPEATS} times, or by more than {most} MB");
            let error = Diagnostic::error(message).at(subject.location.clone());
            return Err(error.hint("move inner choices to functions, or give their results names").into());
        }
        branches.iter_mut().for_each(|branch| branch.repeats = repeats);
        Ok(branches)
    }

    /// Runs `write` knowing that only the branch's copies get to the text from `offset` on.
    pub(super) fn in_branch<T>(&mut self, branch: &Branch, offset: usize, write: impl FnOnce(&mut Self) -> T) -> T {
        self.at(
            Place { copies: branch.copies.clone(), since: offset, repeats: branch.repeats, ..self.place.clone() },
            write,
        )
    }

    /// An `if` statement for the chain, whose branches `write` fills.
    pub(super) fn chain(
        &mut self,
        construct: &Construct,
        branches: &[Branch],
        mut write: impl FnMut(&mut Self, &Branch) -> Outcome<String>,
    ) -> Outcome<String> {
        let start = construct.range().start;
        let mut out = String::new();
        for branch in branches {
            let code = self.in_branch(branch, start, |resolver| write(resolver, branch))?;
            out += &self.program.source.line_marker(start);
            out += &match &branch.test {
                Some(test) => format!("if (__ferry_when && {test}) {{{code}}} else"),
                None => format!("{{{code}}}"),
            };
        }
        Ok(format!("{{{out}}}"))
    }

    /// A test that the code is in one of these copies. Constant evaluation counts as the host's.
    pub(super) fn is_copy(&self, copies: &[CodeCopy]) -> String {
        let copy = match self.program.language {
            Language::C => "__ferry_variant_copy()",
            Language::Cxx => "(__builtin_is_constant_evaluated() ? 0u : __ferry_variant_copy())",
        };
        let tests: Vec<_> = copies.iter().map(|&one| format!("{copy} == {}", one as u32)).collect();
        format!("({})", tests.join(" || "))
    }

    fn copies_at(&self, offset: usize) -> Vec<CodeCopy> {
        let is_new = |closure: &Range<usize>| closure.start >= self.place.since && closure.contains(&offset);
        if self.closures.iter().any(is_new) { COPIES.to_vec() } else { self.place.copies.clone() }
    }

    fn steps(
        &mut self,
        copy: CodeCopy,
        alternatives: &[Alternative<'u>],
        innermost: Option<Leaf>,
    ) -> Outcome<Vec<Step>> {
        let mut constructs = self.place.constructs.clone();
        if copy != CodeCopy::Host && constructs.first() != Some(&Leaf::Target) {
            constructs.insert(0, Leaf::Target);
        }
        constructs.extend(innermost);
        let context = Context { constructs, device: self.traits.device(copy), requires: self.traits.requires.clone() };
        let candidate = |it: &Alternative<'u>| Candidate { selector: it.selector, text: &it.construct.written.text };
        let candidates: Vec<_> = alternatives.iter().map(candidate).collect();
        let ranked =
            rank(&candidates, &context, |index, span| alternatives[index].construct.constant(span).map(i128::from));
        let ranked = ranked.map_err(|(index, problem)| {
            self.program.error_at(alternatives[index].construct, problem.span, problem.message)
        })?;
        let mut steps = Vec::new();
        for found in ranked {
            let Some(tests) = self.dynamic_tests(copy, alternatives[found.index].construct, &found)? else { continue };
            let is_certain = tests.is_empty();
            steps.push(Step { tests, chosen: Some(found.index), score: found.score });
            if is_certain {
                return Ok(steps);
            }
        }
        steps.push(Step::default());
        Ok(steps)
    }

    /// What must hold at run time for a candidate to apply, or `None` if it never does in this copy.
    fn dynamic_tests(
        &mut self,
        copy: CodeCopy,
        construct: &Construct<'u>,
        found: &Ranked,
    ) -> Outcome<Option<Vec<String>>> {
        let of_target = || found.dynamic.iter().filter(|selected| selected.set == TraitSet::TargetDevice);
        let fits = |&copy: &CodeCopy| of_target().all(|selected| self.traits.device(copy).has(&selected.kind));
        let fitting: Vec<_> = COPIES.into_iter().filter(fits).collect();
        // A device's own code can only offload to that device.
        if fitting.is_empty() || copy != CodeCopy::Host && !fitting.contains(&copy) {
            return Ok(None);
        }
        let (mut tests, mut device) = (Vec::new(), format!("({}L - 1)", DEFAULT_DEVICE + 1));
        for selected in &found.dynamic {
            match selected.kind {
                TraitKind::Condition(condition) => tests.push(self.selector_value(construct, condition)?),
                TraitKind::DeviceNum(number) => device = self.selector_value(construct, number)?,
                _ => {}
            }
        }
        if copy == CodeCopy::Host && fitting.len() < COPIES.len() {
            let mask: u32 = fitting.iter().map(|&copy| 1 << copy as u32).sum();
            tests.push(format!("({mask} >> __ferry_variant_device_copy({device}) & 1)"));
        }
        Ok(Some(tests))
    }

    fn selector_value(&mut self, construct: &Construct<'u>, span: Span) -> Outcome<String> {
        match construct.directive.innermost() {
            Leaf::Metadirective | Leaf::BeginMetadirective => Ok(format!("({})", self.clause_text(construct, span))),
            _ => self.condition_call(construct, span),
        }
    }
}

/// Gathers the copies that have equal values, in order.
fn group<T: PartialEq>(values: impl Iterator<Item = (CodeCopy, T)>) -> Vec<(Vec<CodeCopy>, T)> {
    let mut groups: Vec<(Vec<CodeCopy>, T)> = Vec::new();
    for (copy, value) in values {
        match groups.iter_mut().find(|(_, other)| *other == value) {
            Some((copies, _)) => copies.push(copy),
            None => groups.push((vec![copy], value)),
        }
    }
    groups
}

fn remark(subject: &Subject, alternatives: &[Alternative], outcomes: &[(CodeCopy, Vec<Step>)]) -> Diagnostic {
    let step = |step: &Step| {
        let Some(index) = step.chosen else { return subject.fallback.clone() };
        let proviso = if step.tests.is_empty() { "" } else { " if its selector holds at run time" };
        format!("`{}` (score {}){proviso}", alternatives[index].name, step.score)
    };
    let describe = |steps: &[Step]| steps.iter().map(step).collect::<Vec<_>>().join(", or else ");
    let groups = group(outcomes.iter().map(|(copy, steps)| (*copy, describe(steps))));
    let parts = groups.iter().map(|(copies, choice)| format!("{choice} {}", name_copies(copies)));
    let message = format!("{} uses {}", subject.name, parts.collect::<Vec<_>>().join("; "));
    Diagnostic::remark(message).at(subject.location.clone())
}
