//! What libclang says of a translation unit: where its directives stand, the statements that they govern, and each
//! mention of a variable in the functions that hold them. All offsets are into the probed text (see [`probe`]).

mod declarations;
mod inherited;
pub mod loops;
mod messages;
mod objects;
pub mod probe;
pub mod syntax;
mod variables;
mod walk;

use std::ops::Range;

use ferry_diag::{Diagnostic, Location};
use ferry_directive::{ClauseKind, DataAction, Directive, Item, Leaf, Problem, Root, Span, Standard, StepKind};

use crate::clang::{Cursor, Kind, Shape, Type};
use crate::source::{Pragma, Source, find_pragmas, write_out_decls};
use crate::{Language, Outcome, Request};
pub use declarations::path as qualified_path;
pub use messages::clang_diagnostics;
pub use objects::without_sections_of_objects;
use probe::Probe;
pub use variables::{Mention, Storage, Var, Variable, VariableId};

/// One directive as written, and its probe.
pub struct Written {
    pub directive: Directive,
    /// What the directive's spans refer to.
    pub text: String,
    pub probe: Probe,
}

/// A directive in its place in the program.
pub struct Construct<'u> {
    /// Its position in [`Program::constructs`].
    pub index: usize,
    pub directive: &'u Directive,
    pub written: &'u Written,
    /// The statement that it governs.
    pub statement: Option<Cursor<'u>>,
    /// The text of that statement; empty, and just after the directive, if there is none.
    pub body: Range<usize>,
    /// The block, class or namespace that it stands in.
    pub scope: Cursor<'u>,
    /// The outermost function or variable declaration that it stands in.
    pub function: Option<Cursor<'u>>,
    /// The class of `*this` there.
    pub class: Option<Cursor<'u>>,
    /// The nodes of its probe.
    probes: Vec<Cursor<'u>>,
}

pub struct Program<'u> {
    pub source: &'u Source,
    pub language: Language,
    pub root: Cursor<'u>,
    /// In the order of the text.
    pub constructs: Vec<Construct<'u>>,
    /// The declarations that hold directives and lie in no function.
    pub functions: Vec<Cursor<'u>>,
    /// In the order of the text. Those in clauses are here too, at their probes.
    mentions: Vec<Mention<'u>>,
    /// The lambdas in those functions, in the order of the text.
    lambdas: Vec<Range<usize>>,
    /// Where the declarations start of the local constants that count as `static`, and must be made so.
    pub made_static: Vec<usize>,
}

/// Parses the directives and replaces each by its probe. The messages are warnings.
pub fn probe_directives(request: &Request) -> Result<(Source, Vec<Written>, Vec<Diagnostic>), Vec<Diagnostic>> {
    let decode = |bytes| Source::decode(bytes).map_err(|error| vec![*error]);
    let source = Source::new(write_out_decls(decode(request.preprocessed)?.text));
    let mut pragmas = find_pragmas(&source.text);
    if let Some(bytes) = request.acc_expanded {
        take_expansions(&mut pragmas, &source, &decode(bytes)?);
    }
    let (mut probed, mut copied) = (String::with_capacity(source.text.len()), 0);
    let (mut written, mut found) = (Vec::new(), Vec::new());
    for Pragma { standard, text, range } in pragmas {
        probed += &source.text[copied..range.start];
        copied = range.end;
        if request.models.has(standard) {
            let parsed = ferry_directive::parse(&text, standard, request.language.dialect());
            let line = source.line(range.start);
            for problem in parsed.problems {
                let (before, wanted) = (&text[..problem.span.start], problem.span.of(&text));
                found.push(problem.at(source.find_in_original(line.clone(), before, wanted)));
            }
            if let Some(mut directive) = parsed.directive {
                if request.subscripts_are_lengths {
                    directive.take_subscripts_as_lengths();
                }
                let probe = probe::write_probe(&mut probed, &directive, &text);
                written.push(Written { directive, text, probe });
            }
        }
        if found.iter().filter(|it| it.is_error()).count() >= messages::MAX_ERRORS {
            break;
        }
        if source.text[range.clone()].contains('\n') {
            probed += &source.line_marker(range.end);
        }
    }
    probed += &source.text[copied..];
    Ok((Source::new(probed), written, crate::unless_failed(found)?))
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

impl Written {
    pub fn location(&self, source: &Source, span: Span) -> Location {
        source.find_in_original(source.line(self.probe.range.start), &self.text[..span.start], span.of(&self.text))
    }
}

impl<'u> Construct<'u> {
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

    /// What follows the directive in its scope.
    pub fn next_declaration(&self) -> Option<Cursor<'u>> {
        let mut next = None;
        self.scope.visit(&mut |node| {
            if next.is_some() || node.range().end <= self.body.end || node.name().starts_with("__ferry_probe") {
                return false;
            }
            let holds_declarations =
                matches!(node.kind(), Kind::Namespace | Kind::Declaration) || node.range() == self.scope.range();
            // A type that a function's result names for the first time is shown before the function.
            if !holds_declarations
                && !matches!(node.kind(), Kind::Record | Kind::Enumeration if node.definition().is_none())
            {
                next = Some(node);
            }
            holds_declarations
        });
        next
    }

    pub fn constant(&self, span: Span) -> Option<i64> {
        self.node(span)?.integer_value()
    }
}

impl<'u> Program<'u> {
    pub fn new(source: &'u Source, language: Language, root: Cursor<'u>, written: &'u [Written]) -> Outcome<Self> {
        let walk::Found { constructs, functions, mentions, lambdas, made_static, too_deep } =
            walk::walk(source, root, written);
        let program = Self { source, language, root, constructs, functions, mentions, lambdas, made_static };
        let Some(node) = too_deep else { return Ok(program) };
        let message = format!("this code is nested more than {} deep", walk::MAX_DEPTH);
        Err(program.error_in_code(node, message).hint("move it to a function with no directive, or split it").into())
    }

    /// The errors about directives that stand where C's grammar has no room for them.
    pub fn misplaced(&self) -> Vec<Diagnostic> {
        self.constructs.iter().filter_map(|construct| self.check_placement(construct)).collect()
    }

    fn check_placement(&self, construct: &Construct<'u>) -> Option<Diagnostic> {
        let name = construct.directive.name();
        let in_block = matches!(construct.scope.kind(), Kind::Compound | Kind::Case | Kind::Default | Kind::Label);
        match construct.statement {
            Some(statement) if statement.kind() == Kind::Declaration => Some(
                self.error_in_code(statement, format!("`{name}` must be followed by a statement, not a declaration"))
                    .note(self.name_location(construct), "the directive is here"),
            ),
            None if construct.written.probe.executable && !in_block => {
                let error = self.error(construct, format!("`{name}` cannot be the whole body of a statement"));
                Some(error.hint("it governs no statement, so put it in braces"))
            }
            _ => None,
        }
    }

    /// The directives in `range`, at any depth.
    pub fn constructs_in(&self, range: &Range<usize>) -> &[Construct<'u>] {
        let before = |offset| self.constructs.partition_point(|construct| construct.range().start < offset);
        &self.constructs[before(range.start)..before(range.end)]
    }

    /// The directive whose probe starts at `offset`.
    pub fn construct_at(&self, offset: usize) -> Option<&Construct<'u>> {
        self.constructs_in(&(offset..offset + 1)).last()
    }

    pub fn mentions_in(&self, range: &Range<usize>) -> &[Mention<'u>] {
        let before = |offset| self.mentions.partition_point(|found| found.range.start < offset);
        &self.mentions[before(range.start)..before(range.end)]
    }

    /// The lambdas that start in `range`.
    pub fn lambdas_in(&self, range: &Range<usize>) -> &[Range<usize>] {
        let before = |offset| self.lambdas.partition_point(|lambda| lambda.start < offset);
        &self.lambdas[before(range.start)..before(range.end)]
    }

    /// The mentions in `span` of a directive's text, each with its own span, perhaps more than once.
    pub fn mentions_of_span(&self, construct: &Construct<'u>, span: Span) -> Vec<(Span, &Mention<'u>)> {
        let probe = &construct.written.probe;
        let spans = probe.copies_of(span).flat_map(|copy| self.mentions_in(&copy)).filter_map(|found| {
            let (start, end) = (found.range.start, found.range.end);
            Some((probe.origin(start..start + 1)?.to(probe.origin(end - 1..end)?), found))
        });
        spans.filter(|(own, _)| span.start <= own.start && own.end <= span.end).collect()
    }

    /// The variable that `expression` consists of.
    pub fn variable_of(&self, expression: Cursor) -> Option<Var<'u>> {
        let range = expression.bare().range();
        self.mentions_in(&range).first().filter(|found| found.range == range).map(|found| found.variable.clone())
    }

    /// The variable that a list item starts with.
    pub fn root_variable(&self, construct: &Construct<'u>, item: &Item) -> Option<Var<'u>> {
        match &item.root {
            Root::Deref(inner) | Root::Parenthesised(inner) => self.root_variable(construct, inner),
            Root::Shaped { pointer, .. } => self.variable_of(construct.node(*pointer)?),
            // `this->member` is one mention, so the longer prefix is tried first.
            _ => [item.steps.len().min(1), 0]
                .into_iter()
                .find_map(|steps| self.variable_of(construct.node(item.prefix(steps))?)),
        }
    }

    /// The variable that a list item must consist of.
    pub fn item_variable(&self, construct: &Construct<'u>, item: &Item) -> Outcome<Var<'u>> {
        let whole = construct.node(item.span).filter(|_| !item.has_section());
        whole.and_then(|node| self.variable_of(node)).filter(|it| it.storage != Storage::This).ok_or_else(|| {
            let message = format!("`{}` is not a variable", construct.text(item.span));
            Box::new(self.error_at(construct, item.span, message).hint("this clause takes whole variables only"))
        })
    }

    /// The variable that `item` is all of, or a section of.
    pub fn sectioned_variable(&self, construct: &Construct<'u>, item: &Item) -> Outcome<Var<'u>> {
        let sections = item.steps.iter().rev().take_while(|step| matches!(step.kind, StepKind::Section { .. })).count();
        let steps = item.steps[..item.steps.len() - sections].to_vec();
        self.item_variable(construct, &Item { span: item.prefix(steps.len()), steps, ..item.clone() })
    }

    /// The parameter that a list item consists of, if that is declared as an array with all its lengths and OpenACC's
    /// clause makes room for it. Programs mean the array then, and not the pointer that C makes of it.
    pub fn whole_array(&self, construct: &Construct<'u>, item: &Item) -> Option<Var<'u>> {
        use DataAction::*;
        let variable = self.item_variable(construct, item).ok()?;
        let mut items = construct.directive.kinds().flat_map(|kind| kind.items().iter().map(move |it| (kind, it)));
        let only_allocates = items.all(|(kind, other)| {
            let allocates = matches!(kind, ClauseKind::Data { action: Copy | Copyin | Copyout | Create, .. });
            other.root_name() != item.root_name() || allocates && other.steps.is_empty()
        });
        let is_array = variable.declaration.kind() == Kind::Parameter
            && variable.shape == Shape::Pointer
            && variable.ty.shape() == Shape::Array
            && self.first_length(&variable).is_some();
        Some(variable).filter(|_| is_array && only_allocates && !construct.directive.has(Leaf::AccExitData))
    }

    /// An expression for the `n` of a parameter `a[n][m]`.
    pub fn first_length(&self, array: &Variable) -> Option<String> {
        let written = array.declaration.operands().into_iter().min_by_key(|length| length.range().start);
        let constant = array.ty.length().map(|length| length.to_string());
        constant
            .or(written.filter(|_| !array.ty.is_incomplete_array()).map(|length| self.source.spaced(length.range())))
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

    pub fn refusal(&self, construct: &Construct, problem: Problem) -> Box<Diagnostic> {
        let location = self.location(construct, problem.span);
        Box::new(problem.at(location))
    }

    pub fn error_in_code(&self, code: Cursor, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source.location(code.range()))
    }
}
