//! Calls of `constexpr` functions that have variants. One parse gives a constant one value for all copies of the code,
//! so a call whose choice has a test is never constant. `if constexpr` is written once for each side of the test:
//!
//! ```c
//! if constexpr (away()) A   =>   if (has("kind(nohost)")) { if constexpr (away_variant()) A } else { if constexpr (away()) A }
//! ```

use std::ops::Range;

use ferry_diag::Diagnostic;
use ferry_sema::variants::{Choice, Test};

use super::Resolver;
use super::choice::{Form, Subject};
use crate::Outcome;
use crate::clang::{Cursor, Kind};
use crate::source::outer_tokens;

const HINT: &str = "a call is not constant if its variant depends on where it runs; only the condition of `if constexpr` \
                    can make such a call, and then by the base function's own name";

/// Code that needs constants, and that is written in a special way.
#[derive(Clone)]
pub enum Constant {
    /// `if constexpr`, and where its first branch starts.
    If(Range<usize>, usize),
    /// It has held for the base functions, and is left out.
    Assertion(Range<usize>),
}

impl Constant {
    pub fn range(&self) -> &Range<usize> {
        let (Self::If(range, _) | Self::Assertion(range)) = self;
        range
    }
}

/// Explains an error of Clang's about a constant, which only the text with variants has drawn.
pub fn explain_constant(error: &mut Diagnostic) {
    if error.is_error() && ["constant", "constexpr", "variable length"].iter().any(|it| error.message.contains(it)) {
        error.notes.retain(|(_, note)| !note.contains("__ferry_") && note != "declared here");
        error.hint = Some(HINT.to_owned());
    }
}

impl<'u> Resolver<'u> {
    pub(super) fn is_constexpr(&self, function: Cursor) -> bool {
        let mut head = self.program.source.tokens(function.range().start..function.name_offset());
        head.any(|token| matches!(token.text, "constexpr" | "consteval"))
    }

    /// Notes what a node needs, once all calls are known.
    pub(super) fn find_constant(&mut self, node: Cursor<'u>) {
        let (source, range) = (self.program.source, node.range());
        let starts_with =
            |words: &[&str]| source.tokens(range.clone()).map(|it| it.text).take(words.len()).eq(words.to_vec());
        match node.kind() {
            Kind::If if starts_with(&["if", "constexpr"]) => {
                let mut after = outer_tokens(&source.text, range.clone()).skip(4);
                let branch = after.next().map_or(range.start, |token| token.start);
                self.constants.push(Constant::If(source.statement_range(node), branch));
            }
            Kind::Other if starts_with(&["static_assert"]) && !source.is_system(range.start) => {
                self.constants.push(Constant::Assertion(range));
            }
            // There a call that is not constant would be no error, but would rule the template out.
            Kind::Function | Kind::Record if starts_with(&["template"]) => {
                let body = node.children().into_iter().find(|child| child.kind() == Kind::Compound);
                let brace = || source.tokens(range.clone()).find(|token| token.text == "{").map(|token| token.start);
                let head = range.start..body.map(|body| body.range().start).or_else(brace).unwrap_or(range.end);
                let is_in_angles = |at: usize| {
                    source.text[head.start..at].matches('<').count() > source.text[head.start..at].matches('>').count()
                };
                let calls = self.calls_in(head.clone()).filter(|call| is_in_angles(call.range.start));
                for subject in calls.map(|call| self.subject(call, "call")).collect::<Vec<_>>() {
                    if self.choose(&subject, None).is_ok_and(|(choice, _)| choice.outcomes().len() > 1) {
                        let error = Diagnostic::error("a template's parameters and arguments must be constant");
                        self.report(error.at(subject.location).hint(HINT));
                    }
                }
            }
            _ => {}
        }
    }

    /// The first that lies wholly in `range`, starts before `limit`, and must be changed.
    pub(super) fn first_constant(&self, range: Range<usize>, limit: usize) -> Option<Constant> {
        let later = &self.constants[self.constants.partition_point(|it| it.range().start < range.start)..];
        let is_changed = |constant: &&Constant| match constant {
            Constant::If(whole, branch) => self.open_test(whole.start..*branch).is_some(),
            Constant::Assertion(_) => true,
        };
        let inside = later.iter().take_while(|it| it.range().start < limit);
        inside.filter(|it| it.range().end <= range.end).find(is_changed).cloned()
    }

    /// The first test of traits that a call in `range` would make.
    fn open_test(&self, range: Range<usize>) -> Option<(Subject<'u>, Test)> {
        self.calls_in(range).find_map(|call| {
            let subject = self.subject(call, "call");
            let (Choice::If(test @ Test::Has(_), ..), _) = self.choose(&subject, None).ok()? else { return None };
            Some((subject, test))
        })
    }

    pub(super) fn constant(&mut self, constant: &Constant) -> Outcome<String> {
        let end = self.program.source.line_marker(constant.range().end);
        let Constant::If(range, branch) = constant else { return Ok(format!("static_assert(true, \"\"){end}")) };
        let Some((mut subject, test)) = self.open_test(range.start..*branch) else { return Ok(String::new()) };
        subject.range = range.clone();
        let either = Choice::If(test, Choice::Take(None).into(), Choice::Take(None).into());
        Ok(self.repeated(&subject, &either, Form::Statement, &mut |it, _| Ok(it.statements(range.clone())))? + &end)
    }
}
