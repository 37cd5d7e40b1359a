//! What the rewriter knows of a translation unit: its directives, the statements that they govern, and every use of
//! a variable in the functions that hold them. All offsets are into the probed text (see [`probe`]).

mod declarations;
mod jumps;
pub mod loops;
mod messages;
pub mod probe;
pub mod syntax;
mod uses;
mod walk;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use ferry_diag::{Diagnostic, Location};
use ferry_directive::{Directive, Problem, Span, Standard};

use crate::clang::{Cursor, Kind, Type};
use crate::source::{Pragma, Source, find_pragmas};
use crate::{Language, Outcome, Request};
pub use declarations::path as qualified_path;
pub use messages::clang_diagnostics;
use probe::Probe;
pub use uses::{Access, Storage, Use, Var, Variable, VariableId};

/// Directives may be nested this deep.
const MAX_DEPTH: usize = 200;

/// One directive as written, and its probe.
pub struct Written {
    pub directive: Directive,
    /// What the directive's spans refer to.
    pub text: String,
    pub probe: Probe,
}

/// A directive in its place in the program.
#[derive(Clone)]
pub struct Construct<'u> {
    /// Its position in [`Program::constructs`].
    pub index: usize,
    /// That of `written`, or one of its variants.
    pub directive: &'u Directive,
    pub written: &'u Written,
    /// The innermost directive whose statement holds this one.
    pub parent: Option<usize>,
    /// The statement that it governs.
    pub statement: Option<Cursor<'u>>,
    /// The text of that statement; empty, and just after the directive, if there is none.
    pub body: Range<usize>,
    /// The block, class or namespace that it stands in.
    pub scope: Cursor<'u>,
    /// The outermost function or variable declaration that it stands in.
    pub function: Option<Cursor<'u>>,
    /// The nodes of its probe.
    probes: Vec<Cursor<'u>>,
    /// The value that an expression is taken to have, in code written for one of its possible values.
    assumed: Option<(Span, i64)>,
}

/// A label or a lambda.
pub struct Landmark {
    kind: Kind,
    range: Range<usize>,
}

pub struct Program<'u> {
    pub source: &'u Source,
    pub language: Language,
    pub root: Cursor<'u>,
    /// In the order of the text.
    pub constructs: Vec<Construct<'u>>,
    /// In the order of the text. Those in clauses are here too, at their probes.
    uses: Vec<Use<'u>>,
    landmarks: Vec<Landmark>,
    /// The statements of blocks, by where the block starts. A function's may be asked for once for each region in it.
    blocks: RefCell<HashMap<usize, Rc<[Cursor<'u>]>>>,
}

/// Parses the directives and replaces each by its probe.
pub fn probe_directives(request: &Request) -> Result<(Source, Vec<Written>), Vec<Diagnostic>> {
    let decode = |bytes| Source::decode(bytes).map_err(|error| vec![*error]);
    let source = decode(request.preprocessed)?;
    let mut pragmas = find_pragmas(&source.text);
    if let Some(bytes) = request.acc_expanded {
        take_expansions(&mut pragmas, &source, &decode(bytes)?);
    }
    let (mut probed, mut copied) = (String::with_capacity(source.text.len()), 0);
    let (mut written, mut errors) = (Vec::new(), Vec::new());
    for Pragma { standard, text, range } in pragmas {
        probed += &source.text[copied..range.start];
        copied = range.end;
        if request.models.has(standard) {
            let parsed = ferry_directive::parse(&text, standard, request.language.dialect());
            let line = source.line(range.start);
            errors.extend(parsed.problems.into_iter().map(|problem| diagnose(problem, &source, line.clone(), &text)));
            if let Some(directive) = parsed.directive {
                let probe = probe::write_probe(&mut probed, &directive, &text);
                written.push(Written { directive, text, probe });
            }
        }
        if errors.len() >= messages::MAX_ERRORS {
            break;
        }
        if source.text[range.clone()].contains('\n') {
            probed += &source.line_marker(range.end);
        }
    }
    probed += &source.text[copied..];
    if errors.is_empty() { Ok((Source::new(probed), written)) } else { Err(errors) }
}

/// Gives each `acc` pragma the text that it has in `expanded`, where its macros are replaced.
pub fn take_expansions(pragmas: &mut [Pragma], source: &Source, expanded: &Source) {
    let is_acc = |pragma: &Pragma| pragma.standard == Standard::OpenAcc;
    let mut others = find_pragmas(&expanded.text).into_iter().filter(is_acc);
    for pragma in pragmas.iter_mut().filter(|pragma| is_acc(pragma)) {
        let line = source.line(pragma.range.start);
        if let Some(other) = others.find(|other| expanded.line(other.range.start) == line) {
            pragma.text = other.text;
        }
    }
}

fn diagnose(problem: Problem, source: &Source, line: Location, text: &str) -> Diagnostic {
    let location = source.find_in_original(line, &text[..problem.span.start], problem.span.of(text));
    Diagnostic { hint: problem.hint, ..Diagnostic::error(problem.message).at(location) }
}

impl Written {
    pub fn location(&self, source: &Source, span: Span) -> Location {
        source.find_in_original(source.line(self.probe.range.start), &self.text[..span.start], span.of(&self.text))
    }
}

impl<'u> Construct<'u> {
    /// The same directive, as if it governed only `body`, a part of its statement.
    pub fn narrowed(&self, body: Range<usize>) -> Self {
        Self { body, ..self.clone() }
    }

    /// The directive and its statement.
    pub fn range(&self) -> Range<usize> {
        self.written.probe.range.start..self.body.end
    }

    pub fn text(&self, span: Span) -> &'u str {
        span.of(&self.written.text)
    }

    /// The expression or list item at `span`, with each section cut to one element.
    pub fn node(&self, span: Span) -> Option<Cursor<'u>> {
        let range = self.written.probe.stand_ins.get(&span)?;
        let first = self.probes.partition_point(|probe| probe.range().end < range.end);
        self.probes[first..].iter().find_map(|probe| probe.expression_at(range))
    }

    /// The type that the type name at `span` of a declarative directive stands for.
    pub fn named_type(&self, span: Span) -> Option<Type<'u>> {
        let range = self.written.probe.stand_ins.get(&span)?;
        self.probes.iter().find(|typedef| typedef.range().contains(&range.start)).map(|typedef| typedef.ty())
    }

    pub fn constant(&self, span: Span) -> Option<i64> {
        match self.assumed {
            Some((assumed, value)) if assumed == span => Some(value),
            _ => self.node(span)?.integer_value(),
        }
    }

    pub fn assuming(&self, span: Span, value: i64) -> Self {
        Self { assumed: Some((span, value)), ..self.clone() }
    }
}

impl<'u> Program<'u> {
    pub fn new(source: &'u Source, language: Language, root: Cursor<'u>, written: &'u [Written]) -> Outcome<Self> {
        let walk::Found { constructs, uses, landmarks, too_deep } = walk::walk(source, root, written);
        let program = Self { source, language, root, constructs, uses, landmarks, blocks: RefCell::default() };
        let Some(node) = too_deep else { return Ok(program) };
        let message = format!("this code is nested more than {} deep", walk::MAX_DEPTH);
        Err(program.error_in_code(node, message).hint("move it to a function with no directive, or split it").into())
    }

    /// Checks where the directives stand, how they nest, and the jumps around them.
    pub fn check(&self) -> Result<(), Vec<Diagnostic>> {
        let mut errors = Vec::new();
        for construct in &self.constructs {
            let mut enclosing: Vec<_> = self.ancestors(construct).map(|outer| outer.directive).collect();
            if enclosing.len() >= MAX_DEPTH {
                return Err(vec![self.error(construct, format!("directives are nested more than {MAX_DEPTH} deep"))]);
            }
            enclosing.reverse();
            let line = self.source.line(construct.range().start);
            let nesting = ferry_directive::check_nesting(construct.directive, &enclosing);
            errors.extend(nesting.map(|problem| diagnose(problem, self.source, line, &construct.written.text)));
            errors.extend(self.check_placement(construct));
        }
        errors.extend(self.check_jumps());
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The directives around `construct` in the same function or lambda, from the innermost.
    pub fn ancestors(&self, construct: &Construct) -> impl Iterator<Item = &Construct<'u>> + use<'_, 'u> {
        let get = |index: Option<usize>| index.map(|index| &self.constructs[index]);
        std::iter::successors(get(construct.parent), move |outer| get(outer.parent))
    }

    /// The directives in `range`, at any depth.
    pub fn constructs_in(&self, range: &Range<usize>) -> &[Construct<'u>] {
        let before = |offset| self.constructs.partition_point(|construct| construct.range().start < offset);
        &self.constructs[before(range.start)..before(range.end)]
    }

    /// The directive that `statement` consists of.
    pub fn construct_at(&self, statement: Cursor) -> Option<&Construct<'u>> {
        let start = statement.lone_statement().range().start;
        self.constructs_in(&(start..start + 1)).first()
    }

    pub fn uses_in(&self, range: &Range<usize>) -> &[Use<'u>] {
        let before = |offset| self.uses.partition_point(|found| found.range.start < offset);
        &self.uses[before(range.start)..before(range.end)]
    }

    /// Where the labels or lambdas that start in `range` are.
    pub fn landmarks(&self, kind: Kind, range: &Range<usize>) -> impl Iterator<Item = &Range<usize>> + use<'_, 'u> {
        let before = |offset| self.landmarks.partition_point(|landmark| landmark.range.start < offset);
        self.landmarks[before(range.start)..before(range.end)]
            .iter()
            .filter(move |it| it.kind == kind)
            .map(|it| &it.range)
    }

    pub fn has_label(&self, code: Cursor) -> bool {
        self.landmarks(Kind::Label, &code.range()).next().is_some()
    }

    /// Like [`Cursor::children`], but quick for a block that was asked for before.
    pub fn children(&self, node: Cursor<'u>) -> Rc<[Cursor<'u>]> {
        let read = || node.children().into();
        match node.kind() {
            Kind::Compound => self.blocks.borrow_mut().entry(node.range().start).or_insert_with(read).clone(),
            _ => read(),
        }
    }

    /// The uses in `span` of a directive's text, each with its own span, perhaps more than once.
    pub fn uses_of_span(&self, construct: &Construct<'u>, span: Span) -> Vec<(Span, &Use<'u>)> {
        let probe = &construct.written.probe;
        let spans = probe.copies_of(span).flat_map(|copy| self.uses_in(&copy)).filter_map(|found| {
            let (start, end) = (found.range.start, found.range.end);
            Some((probe.origin(start..start + 1)?.to(probe.origin(end - 1..end)?), found))
        });
        spans.filter(|(own, _)| span.start <= own.start && own.end <= span.end).collect()
    }

    /// The variable that `expression` consists of.
    pub fn variable_of(&self, expression: Cursor) -> Option<Var<'u>> {
        let range = expression.bare().range();
        self.uses_in(&range).first().filter(|found| found.range == range).map(|found| found.variable.clone())
    }

    /// Whether `call` is of a function from a system header, or of a builtin.
    pub fn calls_system(&self, call: Cursor) -> bool {
        let is_system =
            |callee: Cursor| self.source.is_system(callee.entity()) || callee.name().starts_with("__builtin_");
        call.referenced().is_some_and(is_system)
    }

    pub fn location(&self, construct: &Construct, span: Span) -> Location {
        construct.written.location(self.source, span)
    }

    /// The place of the directive's name.
    pub fn name_location(&self, construct: &Construct) -> Location {
        self.location(construct, construct.directive.name_span)
    }

    pub fn error(&self, construct: &Construct, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.name_location(construct))
    }

    pub fn error_at(&self, construct: &Construct, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.location(construct, span))
    }

    pub fn error_in_code(&self, code: Cursor, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source.location(code.range()))
    }
}
