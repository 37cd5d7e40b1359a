//! Copies the program's text to the output, with each directive replaced by plain code and each variable by what it
//! means at that point.

mod code;
mod scope;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use ferry_diag::Diagnostic;
use ferry_directive::{Span, Standard};

use crate::analysis::{Construct, Program, Use};
use crate::clang::Cursor;
use crate::lower::Declared;
use crate::source::free_words;
use crate::{Outcome, Request, openacc, openmp};
pub use code::call;
pub(crate) use code::emit;
pub use scope::{Binding, Frame, Region, first_uses};

pub struct Rewriter<'u> {
    pub program: &'u Program<'u>,
    pub request: &'u Request<'u>,
    pub diagnostics: Vec<Diagnostic>,
    /// What the declarative directives said.
    pub declared: Declared<'u>,
    /// The regions around the point being written, from the file itself inwards.
    pub frames: Vec<Frame>,
    pub openmp: openmp::State<'u>,
    pub openacc: openacc::State<'u>,
    out: String,
    numbers_used: u32,
    /// Changes to text that is no directive: by offset, how many bytes to drop and what to write.
    edits: BTreeMap<usize, (usize, String)>,
    /// Expressions of clauses that were evaluated already, by construct and span.
    evaluated: HashMap<(usize, Span), String>,
    /// What the names that a directive declares, such as `omp_out`, stand for.
    substitutions: Vec<(String, String)>,
}

impl<'u> Rewriter<'u> {
    /// The rewritten text and the messages about it.
    pub fn run(program: &'u Program<'u>, request: &'u Request<'u>) -> (String, Vec<Diagnostic>) {
        let whole = 0..program.source.text.len();
        let mut rewriter = Self {
            program,
            request,
            diagnostics: Vec::new(),
            declared: Declared::default(),
            frames: vec![Frame { region: Region::Inline, body: 0..0, bindings: HashMap::new() }],
            openmp: openmp::State::default(),
            openacc: openacc::State::default(),
            out: String::with_capacity(whole.end),
            numbers_used: 0,
            edits: BTreeMap::new(),
            evaluated: HashMap::new(),
            substitutions: Vec::new(),
        };
        rewriter.declare_openmp();
        rewriter.declare_openacc();
        rewriter.copy(whole);
        (rewriter.out, rewriter.diagnostics)
    }

    /// Records a failure, so that the other directives are still looked at.
    pub fn report(&mut self, outcome: Outcome) {
        self.diagnostics.extend(outcome.err().map(|error| *error).filter(|error| !self.diagnostics.contains(error)));
    }

    pub fn remark(&mut self, remark: impl FnOnce(&Self) -> Diagnostic) {
        if self.request.remarks {
            self.diagnostics.push(remark(self));
        }
    }

    /// Has `text` written in place of `range` of the program. Texts for one place are written in turn.
    pub fn edit(&mut self, range: Range<usize>, text: &str) {
        let (dropped, written) = self.edits.entry(range.start).or_default();
        *dropped = range.len().max(*dropped);
        if !written.contains(text) {
            *written += text;
        }
    }

    /// Writes `range` of the program.
    fn copy(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while let Some(construct) = self.program.constructs_in(&(at..range.end.max(at))).first() {
            self.copy_code(at..construct.range().start);
            let outcome = self.construct(construct);
            self.report(outcome);
            at = construct.range().end.max(construct.range().start + 1);
            self.move_to(at);
        }
        self.copy_code(at..range.end.max(at));
    }

    /// Writes the code for a directive and its statement.
    pub fn construct(&mut self, construct: &Construct<'u>) -> Outcome {
        if let Some(count) = self.dependent_depth(construct) {
            return self.for_each_depth(construct, count);
        }
        let outcome = match construct.directive.standard() {
            Standard::OpenMp => self.openmp_construct(construct),
            Standard::OpenAcc => self.openacc_construct(construct),
        };
        self.evaluated.retain(|(index, _), _| *index != construct.index);
        outcome
    }

    /// Writes text that holds no directive.
    fn copy_code(&mut self, range: Range<usize>) {
        let renamed =
            self.program.uses_in(&range).iter().filter_map(|found| Some((found.range.clone(), self.renamed(found)?)));
        let edited = self.edits.range(range.clone()).map(|(&at, (dropped, text))| (at..at + dropped, text.clone()));
        let mut changes: Vec<_> = edited.chain(renamed).collect();
        changes.sort_by_key(|(range, _)| range.start);
        splice(&mut self.out, &self.program.source.text, range, changes);
    }

    fn renamed(&self, found: &Use) -> Option<String> {
        let binding = self.binding(found.variable.id)?;
        let source = self.program.source;
        let before = source.text[..found.range.start].trim_end().strip_suffix('(');
        let is_in_decltype = before.is_some_and(|before| before.trim_end().ends_with("decltype"))
            && source.token_after(found.range.end).is_some_and(|next| next.text == ")");
        let special = match (is_in_decltype, found.assigns()) {
            (true, _) => &binding.in_decltype,
            (_, true) => &binding.when_assigned,
            _ => &None,
        };
        Some(special.as_ref().unwrap_or(&binding.text).clone())
    }

    /// Gives the code written next the line of `offset`.
    pub fn move_to(&mut self, offset: usize) {
        self.out += &self.program.source.line_marker(offset);
    }

    /// Writes `range` of the program on its own lines.
    pub fn lines(&mut self, range: Range<usize>) {
        self.move_to(range.start);
        self.copy(range);
    }

    /// Writes statements of the program in a block, on their own lines, and returns to `construct`'s line.
    pub fn statements(&mut self, construct: &Construct, range: Range<usize>) {
        self.push("{");
        self.lines(range);
        self.move_to(construct.range().start);
        self.push("}");
    }

    /// Writes the statement that `construct` governs, with no braces around it.
    pub fn bare_statement(&mut self, construct: &Construct) {
        self.move_to(construct.body.start);
        self.copy(construct.body.clone());
    }

    /// Writes the statement that `construct` governs.
    pub fn body(&mut self, construct: &Construct) -> Outcome {
        self.statements(construct, construct.body.clone());
        Ok(())
    }

    /// What `range` of the program becomes at this point.
    pub fn text(&mut self, range: Range<usize>) -> String {
        let outer = std::mem::take(&mut self.out);
        self.copy(range);
        std::mem::replace(&mut self.out, outer)
    }

    /// An expression of the program, in parentheses.
    pub fn code(&mut self, expression: Cursor) -> String {
        format!("({})", self.text(expression.range()))
    }

    /// What `span` of a directive becomes at this point.
    pub fn clause_text(&self, construct: &Construct<'u>, span: Span) -> String {
        let text = &construct.written.text;
        let declared = free_words(text, span.start..span.end).filter_map(|word| {
            let (_, meaning) = self.substitutions.iter().rev().find(|(name, _)| name == word.text)?;
            Some((word.range(), meaning.clone()))
        });
        let uses = self.program.uses_of_span(construct, span).into_iter();
        let renamed =
            uses.filter_map(|(own, found)| Some((own.start..own.end, self.binding(found.variable.id)?.text.clone())));
        let mut changes: Vec<_> = declared.chain(renamed).collect();
        changes.sort_by_key(|(range, _)| range.start);
        let mut out = String::new();
        splice(&mut out, text, span.start..span.end, changes);
        out
    }

    /// An expression of a directive, in parentheses, or its value if [`Self::evaluate`] has seen it.
    pub fn expr(&self, construct: &Construct<'u>, span: Span) -> String {
        let known = self.evaluated.get(&(construct.index, span)).cloned();
        known.unwrap_or_else(|| format!("({})", self.clause_text(construct, span)))
    }

    pub fn expr_or(&self, construct: &Construct<'u>, span: Option<Span>, default: impl ToString) -> String {
        span.map_or_else(|| default.to_string(), |span| self.expr(construct, span))
    }

    /// Evaluates an expression of a directive here and once, as `ty`, for use inside the directive's regions.
    pub fn evaluate(&mut self, construct: &Construct<'u>, span: Span, ty: &str) -> String {
        if !self.evaluated.contains_key(&(construct.index, span)) {
            let value = match construct.constant(span) {
                Some(constant) => format!("({constant}L)"),
                None => self.define(ty, "value", format!("({ty}){}", self.expr(construct, span))),
            };
            self.evaluated.insert((construct.index, span), value);
        }
        self.expr(construct, span)
    }

    /// Runs `contents` with more meanings for the names that directives declare.
    pub fn substituting<T>(&mut self, meanings: &[(&str, &str)], contents: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.substitutions.len();
        self.substitutions.extend(meanings.iter().map(|&(name, meaning)| (name.to_owned(), meaning.to_owned())));
        let result = contents(self);
        self.substitutions.truncate(outer);
        result
    }

    /// The value of an expression that the standard wants to be a positive constant.
    pub fn positive_constant(&self, construct: &Construct<'u>, span: Span) -> Outcome<i64> {
        construct.constant(span).filter(|&value| value > 0).ok_or_else(|| {
            let message = format!("`{}` must be a positive integer constant", construct.text(span));
            Box::new(self.program.error_at(construct, span, message))
        })
    }
}

/// Appends `range` of `text` with the sorted `changes`; one that overlaps an earlier one is skipped.
fn splice(out: &mut String, text: &str, range: Range<usize>, changes: Vec<(Range<usize>, String)>) {
    let mut at = range.start;
    for (changed, replacement) in changes {
        if changed.start >= at {
            *out += &text[at..changed.start];
            *out += &replacement;
            at = changed.end;
        }
    }
    *out += &text[at.min(range.end)..range.end];
}
