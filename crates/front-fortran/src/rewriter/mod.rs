//! Copies the program, writing each construct out as plain code.
//!
//! The user's statements stay as they are. What a name means inside a construct is changed by declaring it again in a
//! `block` around them, and the rewriter keeps track of those declarations in its frames.

mod code;

use std::collections::HashMap;
use std::rc::Rc;

pub(crate) use code::emit;
pub use code::{Arg, literal};
use ferry_diag::Diagnostic;
use ferry_directive::{Expr, Item, Root, Standard, check_nesting};

use crate::declared::Declared;
use crate::ir::Notes;
use crate::source::text::{rename, substitute};
use crate::source::{Place, Statement};
use crate::support::Support;
use crate::symbols::{Entity, Path, SymbolId, Symbols, Use, Variable};
use crate::syntax::statement::map_expressions;
use crate::syntax::{Construct, Node, Unit, check_jumps};
use crate::{Outcome, Request, openacc, openmp};

/// Who runs the code of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Whoever runs the code around it.
    Inline,
    Kernel,
    Teams,
    Parallel,
}

/// A variable that generated code has declared again.
#[derive(Clone)]
pub struct Binding {
    pub variable: Variable,
    /// Whether it has storage of its own.
    pub is_private: bool,
}

pub struct Frame {
    pub region: Region,
    pub bindings: HashMap<SymbolId, Binding>,
}

pub struct Rewriter<'p> {
    pub request: &'p Request<'p>,
    pub symbols: &'p Symbols,
    pub declared: &'p Declared,
    pub support: &'p mut Support,
    pub notes: Notes,
    pub frames: Vec<Frame>,
    /// The constructs around what is being written, from the outermost.
    pub enclosing: Vec<Rc<Construct>>,
    pub openmp: openmp::State,
    pub openacc: openacc::State,
    /// The scope of the unit or construct that is being written.
    pub anchor: usize,
    diagnostics: Vec<Diagnostic>,
    lines: Vec<(Place, String)>,
    place: Place,
    heads: Vec<code::Head>,
    count: u32,
    /// How many constructs of the unit have been written outside any region.
    outer_constructs: u32,
}

impl<'p> Rewriter<'p> {
    /// Returns the new lines, what `ir` must know of them, and all messages.
    pub fn run(
        request: &'p Request<'p>,
        symbols: &'p Symbols,
        declared: &'p Declared,
        support: &'p mut Support,
        nodes: &[Node],
    ) -> (Vec<(Place, String)>, Notes, Vec<Diagnostic>) {
        let (frames, enclosing, openmp, openacc, anchor, diagnostics, lines, place, heads, count) = Default::default();
        let notes = declared.notes();
        let mut rewriter = Self {
            request,
            symbols,
            declared,
            support,
            notes,
            frames,
            enclosing,
            openmp,
            openacc,
            anchor,
            diagnostics,
            lines,
            place,
            heads,
            count,
            outer_constructs: 0,
        };
        rewriter.nodes(nodes);
        (rewriter.lines, rewriter.notes, rewriter.diagnostics)
    }

    /// Keeps a message, unless code that is written twice has given it already.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        if !self.diagnostics.contains(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn remark(&mut self, remark: impl FnOnce(&Self) -> Diagnostic) {
        if self.request.remarks {
            self.report(remark(self));
        }
    }

    pub fn nodes(&mut self, mut nodes: &[Node]) {
        while !nodes.is_empty() {
            let (count, outcome) = self.leading_nodes(nodes);
            outcome.unwrap_or_else(|error| self.report(*error));
            nodes = &nodes[count..];
        }
    }

    pub fn node(&mut self, node: &Node) -> Outcome {
        match node {
            Node::Statement(statement) => return self.statement(statement),
            Node::Unit(unit) => return self.unit(unit),
            Node::Construct(construct) => return self.construct(construct),
            Node::Loop(group) | Node::Scope(group) | Node::Declaration(group) => {
                self.copy(&group.head);
                self.nodes(&group.body);
                self.copy(&group.end);
            }
        }
        Ok(())
    }

    fn unit(&mut self, unit: &Unit) -> Outcome {
        let outer = std::mem::replace(&mut self.anchor, unit.anchor);
        self.outer_constructs = 0;
        unit.head.iter().for_each(|head| self.copy(head));
        let outcome = self.at(&unit.end.place, |w| {
            w.acc_unit_body(unit, |w| {
                Declared::records(w.symbols, unit).into_iter().for_each(|declaration| w.line(declaration));
                w.nodes(&unit.contained);
            })
        });
        self.copy(&unit.end);
        self.anchor = outer;
        outcome
    }

    /// Writes one of the user's statements.
    pub fn copy(&mut self, statement: &Statement) {
        let code = match self.frames.is_empty() {
            true => statement.code.clone(),
            false => map_expressions(&statement.code, |code| self.code_at(statement.anchor, code)),
        };
        let text =
            if code == statement.code { statement.labelled_text() } else { statement.replaced(code).labelled_text() };
        self.lines.push((statement.place.clone(), text));
    }

    /// A squeezed expression of the user's, as it must read here.
    pub fn user_code(&self, code: &str) -> String {
        self.code_at(self.anchor, code)
    }

    /// A variable is declared again under only one of its names. If it is optional, it is then always there, so
    /// `present` asks its flag, and a procedure is given a pointer that is null if it is absent.
    fn code_at(&self, anchor: usize, code: &str) -> String {
        let bound =
            |name: &str| Some(&self.binding(self.symbols.look_up(self.symbols.scope_of(anchor), name)?)?.variable);
        let code = rename(code, |reference| {
            let variable = bound(reference.name())?;
            let is_passed =
                reference.range.len() == reference.name().len() && self.symbols.is_argument(anchor, reference);
            let other_name = self.symbols.has_renames.then(|| variable.name.clone());
            variable.optional_argument().filter(|_| is_passed).or(other_name)
        });
        substitute(&code, |reference| {
            let argument = reference.parts[0].lists.first().filter(|_| reference.name() == "present")?;
            let flag = bound(argument.trim_start_matches("a="))?.presence.as_ref()?;
            self.symbols.find(anchor, "present").is_none_or(|it| it.has("INTRINSIC")).then(|| format!("({flag}/=0)"))
        })
    }

    pub fn construct(&mut self, construct: &Rc<Construct>) -> Outcome {
        let enclosing: Vec<_> = self.enclosing.iter().map(|outer| &outer.directive).collect();
        if let Some(problem) = check_nesting(&construct.directive, &enclosing) {
            return Err(Box::new(Diagnostic { hint: problem.hint, ..*construct.error(problem.message) }));
        }
        if construct.is_declarative() {
            self.lines.extend(Declared::implied_saves(self.symbols, construct));
            return Ok(());
        }
        let is_openmp = construct.directive.standard() == Standard::OpenMp;
        check_jumps(construct, !is_openmp && !openacc::is_shared_loop(construct))?;
        self.within(construct, |w| {
            w.block(|w| {
                w.break_long_block();
                if is_openmp { w.openmp_construct(construct) } else { w.openacc_construct(construct) }
            })
        })
    }

    /// Flang's time and memory grow with the square of the number of `if` constructs that no jump parts. So now and then
    /// this writes a jump that is never taken, and that the middle end removes.
    fn break_long_block(&mut self) {
        const CONSTRUCTS_IN_A_BLOCK: u32 = 24;
        if self.frames.is_empty() {
            self.outer_constructs += 1;
            if self.outer_constructs.is_multiple_of(CONSTRUCTS_IN_A_BLOCK) {
                let copy = self.ask("mark_copy", &[]);
                emit!(self, "if ({copy} < 0) error stop");
            }
        }
    }

    /// Writes `contents` as code of `construct`.
    pub fn within(&mut self, construct: &Rc<Construct>, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.enclosing.push(construct.clone());
        let outer = std::mem::replace(&mut self.anchor, construct.anchor);
        let outcome = self.at(&construct.place, contents);
        self.anchor = outer;
        self.enclosing.pop();
        outcome
    }

    /// The constructs around the one being written, from the innermost.
    pub fn ancestors(&self) -> impl Iterator<Item = &Rc<Construct>> {
        self.enclosing.iter().rev().skip(1)
    }

    pub fn body(&mut self, construct: &Construct) -> Outcome {
        self.nodes(&construct.body);
        Ok(())
    }

    pub fn framed<T>(&mut self, region: Region, contents: impl FnOnce(&mut Self) -> T) -> T {
        self.frames.push(Frame { region, bindings: HashMap::new() });
        let result = contents(self);
        self.frames.pop();
        result
    }

    pub fn binding(&self, id: SymbolId) -> Option<&Binding> {
        self.frames.iter().rev().find_map(|frame| frame.bindings.get(&id))
    }

    /// A variable as it is declared at this point of the generated code.
    pub fn current(&self, variable: &Variable) -> Variable {
        self.binding(variable.id).map_or(variable, |binding| &binding.variable).clone()
    }

    pub fn variable(&self, name: &str) -> Option<Variable> {
        Some(self.current(&self.symbols.variable(self.anchor, name)?))
    }

    /// The uses in `nodes` of variables from outside the construct being written.
    pub fn uses(&self, nodes: &[Node]) -> Vec<Use> {
        let current = |found: Use| Use { variable: self.current(&found.variable), ..found };
        self.symbols.uses(self.anchor, nodes).into_iter().map(current).collect()
    }

    /// `None` unless squeezed `code` designates a variable or a part of one.
    pub fn path(&self, code: &str) -> Option<Path> {
        self.symbols.path(self.variable(crate::source::text::name(code).0)?, code)
    }

    /// What a list item stands for: a common block for each of its variables, and a named constant for nothing.
    pub fn paths(&self, construct: &Construct, item: &Item) -> Outcome<Vec<Path>> {
        let code = construct.code(item.span);
        let symbol = self.symbols.find(self.anchor, if let Root::Name(name) = &item.root { name } else { &code });
        let is_implicit = || !self.declared.has_implicit_none && item.variable().is_some();
        match symbol.map(|symbol| (symbol, &symbol.entity)) {
            Some((_, Entity::Common(members))) => Ok(members.iter().filter_map(|name| self.path(name)).collect()),
            Some((symbol, _)) if symbol.has("PARAMETER") => Ok(Vec::new()),
            // No statement mentions the variable, so nothing can tell what becomes of it.
            None if is_implicit() => Ok(Vec::new()),
            None => Err(construct.error(format!("`{code}` is not declared"))),
            Some(_) => match self.path(&code) {
                Some(path) => Ok(vec![path]),
                None => Err(construct.error(format!("`{code}` is not a variable, or a part of one"))),
            },
        }
    }

    /// The paths of the items of the clauses that `wanted` accepts.
    pub fn listed(
        &self,
        construct: &Construct,
        wanted: impl Fn(&ferry_directive::ClauseKind) -> bool,
    ) -> Outcome<Vec<Path>> {
        let items = construct.directive.kinds().filter(|kind| wanted(kind)).flat_map(|kind| kind.items());
        Ok(items.map(|item| self.paths(construct, item)).collect::<Outcome<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// An expression of a clause, in parentheses.
    pub fn expr(&self, construct: &Construct, span: Expr) -> String {
        format!("({})", self.user_code(&construct.code(span)))
    }

    /// Evaluates a clause's integer expression now, or gives `default` if there is none.
    pub fn integer_or(&mut self, construct: &Construct, span: Option<Expr>, default: i64) -> String {
        match span.map(|span| (span, self.symbols.constant(construct, span))) {
            Some((_, Some(value))) => literal(value),
            Some((span, None)) => self.integer("clause", self.expr(construct, span)),
            None => literal(default),
        }
    }

    pub fn positive_constant(&self, construct: &Construct, span: Expr) -> Outcome<usize> {
        let value = self.symbols.constant(construct, span).filter(|&value| value > 0);
        value
            .map(|value| value as usize)
            .ok_or_else(|| construct.error(format!("`{}` must be a positive constant", construct.code(span))))
    }

    /// The runtime's name for the directive.
    pub fn site(&mut self, construct: &Construct) -> Arg {
        self.text(format!("{}:{}:0: {}", construct.place.file, construct.place.line, construct.name()))
    }

    /// Ends the program with `message` if `condition` holds when it runs.
    pub fn fail_if(&mut self, construct: &Construct, condition: &str, message: String) -> Outcome {
        self.under(condition, |w| {
            let arguments = [w.site(construct), w.text(message), Arg::number(1)];
            w.call("report", &arguments);
            Ok(())
        })
    }
}

/// The error for what the standards have and this front end does not.
pub fn unsupported(construct: &Construct, what: impl std::fmt::Display) -> Box<Diagnostic> {
    construct.error(format!("{what} is not supported in Fortran yet"))
}
