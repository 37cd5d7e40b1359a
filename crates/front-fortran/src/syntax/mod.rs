//! The program as a tree of units, constructs and directives, whose leaves are statements.

mod action;
mod concurrent;
pub mod data;
pub mod intent;
mod limits;
mod parse;
pub mod statement;

use std::rc::Rc;

pub use action::{Action, label, labels_named, objects_of};
pub use concurrent::{expand_concurrent, localises, order_for_memory};
use ferry_diag::{Diagnostic, Location};
use ferry_directive::{Association, ClauseKind, DataAction, Dialect, Directive, Item, Leaf, Span};
use ferry_sema::facts::Writer;
pub use limits::check_limits;
pub use parse::{Anchor, Tree, parse};

use crate::source::{Place, Statement, text};

#[derive(Clone, Debug)]
pub enum Node {
    Statement(Statement),
    Unit(Unit),
    /// A `do` construct. It ends with `end do`, however it was written.
    Loop(Group),
    /// Any other executable construct. Its `else` and `case` statements stand in its body, between the blocks.
    Scope(Group),
    /// An interface block or a type's definition.
    Declaration(Group),
    Construct(Rc<Construct>),
}

#[derive(Clone, Debug)]
pub struct Group {
    pub head: Statement,
    pub body: Vec<Node>,
    pub end: Statement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnitKind {
    Program,
    Module,
    Submodule,
    Procedure,
    BlockData,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub kind: UnitKind,
    pub anchor: usize,
    /// A main program need not have one.
    pub head: Option<Statement>,
    pub body: Vec<Node>,
    /// `contains`, and what follows it.
    pub contained: Vec<Node>,
    pub end: Statement,
}

/// A directive, with the code that it applies to.
#[derive(Clone, Debug)]
pub struct Construct {
    pub directive: Directive,
    /// What the directive's spans lie in.
    pub text: String,
    pub place: Place,
    pub anchor: usize,
    pub body: Vec<Node>,
    pub writer: Writer,
}

/// The argument of the first clause that matches a pattern.
macro_rules! clause {
    ($construct:expr, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $construct.directive.kinds().find_map(|kind| match kind {
            $pattern $(if $guard)? => Some($value),
            _ => None,
        })
    };
}
pub(crate) use clause;

fn is_declarative(directive: &Directive) -> bool {
    matches!(directive.association(), Association::Declarative | Association::Declaration)
}

impl Construct {
    /// A directive that the program did not write, at a statement. Its text is empty.
    pub fn implied(leaf: Leaf, at: &Statement, body: Vec<Node>) -> Self {
        let directive =
            Directive { dialect: Dialect::Fortran, ..Directive::new(vec![leaf], Span::default(), Span::default()) };
        Self { directive, text: String::new(), place: at.place.clone(), anchor: at.anchor, body, writer: Writer::User }
    }

    pub fn name(&self) -> String {
        match self.writer {
            Writer::OffloadedConcurrent | Writer::Concurrent => "do concurrent".into(),
            _ => self.directive.name(),
        }
    }

    /// The squeezed code of an expression or item.
    pub fn code(&self, span: Span) -> String {
        text::squeeze(span.of(&self.text))
    }

    /// Reads the directive again with more clauses, or gives the problem with them.
    pub fn add_clauses(&mut self, clauses: &str) -> Result<(), String> {
        // After a `device_type` they would not be allowed.
        let at = if self.directive.name_span.end == 0 { self.text.len() } else { self.directive.name_span.end };
        self.text.insert_str(at, &format!(" {clauses} "));
        let parsed = ferry_directive::parse(&self.text, self.directive.standard(), Dialect::Fortran);
        if let Some(directive) = parsed.directive {
            self.directive = directive;
        }
        parsed.problems.into_iter().find(|problem| problem.is_error()).map_or(Ok(()), |problem| Err(problem.message))
    }

    /// Whether it may stand among declarations.
    pub fn is_declarative(&self) -> bool {
        is_declarative(&self.directive) && self.body.is_empty()
    }

    pub fn has(&self, kind: &ClauseKind) -> bool {
        self.directive.kinds().any(|own| own == kind)
    }

    /// Whether it has the item in `attach` or `detach`.
    pub fn attaches(&self, item: &Item) -> bool {
        self.directive.kinds().any(|kind| match kind {
            ClauseKind::Data { action: DataAction::Attach | DataAction::Detach, items, .. } => items.contains(item),
            _ => false,
        })
    }

    /// How many loops its own clauses name. `count` gives the value of a clause's expression.
    pub fn named_depth(&self, count: impl Fn(Span) -> Option<usize>) -> Option<usize> {
        let depths = self.directive.kinds().filter_map(|kind| match kind {
            ClauseKind::Collapse { count: span, .. } | ClauseKind::Ordered(Some(span)) => count(*span),
            ClauseKind::Sizes(sizes) | ClauseKind::Permutation(sizes) => Some(sizes.len()),
            ClauseKind::Tile(sizes) => Some(sizes.len()),
            _ => None,
        });
        depths.max().or(self.directive.has(Leaf::Interchange).then_some(2))
    }

    /// An empty statement with its line and scope.
    pub fn line(&self) -> Statement {
        Statement { place: self.place.clone(), anchor: self.anchor, ..Statement::default() }
    }

    pub fn locate(&self, span: Span) -> Location {
        self.place.locate(&self.text[..span.start], span.of(&self.text))
    }

    pub fn error(&self, message: impl Into<String>) -> Box<Diagnostic> {
        self.error_at(self.directive.name_span, message)
    }

    pub fn error_at(&self, span: Span, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(message).at(self.locate(span)))
    }
}

/// An `if` construct, which takes the place and any label of `at`.
pub fn when(at: &Statement, condition: &str, body: Vec<Node>) -> Node {
    Node::Scope(Group { head: at.replaced(format!("if ({condition}) then")), body, end: at.beside("end if") })
}

/// The nodes that do something.
pub fn significant(nodes: &[Node]) -> Vec<&Node> {
    let is_idle = |it: &Statement| it.code.is_empty() || it.code == "continue" && it.label.is_none();
    nodes.iter().filter(|node| !matches!(node, Node::Statement(statement) if is_idle(statement))).collect()
}

/// Whether the node is an `else`, a `case` or the like, which starts another block of the construct around it.
pub fn is_branch(node: &Node) -> bool {
    const BRANCHES: [&str; 7] = ["else", "case", "typeis(", "classis(", "classdefault", "rank(", "rankdefault"];
    let Node::Statement(Statement { code, .. }) = node else { return false };
    statement::named(code).0.is_none() && BRANCHES.iter().any(|word| statement::after(code, word).is_some())
}

/// The loop that is all of `nodes`.
pub fn only_loop(nodes: &[Node]) -> Option<&Group> {
    match significant(nodes)[..] {
        [Node::Loop(only)] => Some(only),
        _ => None,
    }
}

impl Node {
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let (body, more): (&[Node], &[Node]) = match self {
            Self::Statement(_) => (&[], &[]),
            Self::Unit(unit) => (&unit.body, &unit.contained),
            Self::Loop(group) | Self::Scope(group) | Self::Declaration(group) => (&group.body, &[]),
            Self::Construct(construct) => (&construct.body, &[]),
        };
        body.iter().chain(more)
    }

    /// The statement that it is or starts with.
    pub fn head(&self) -> Option<&Statement> {
        match self {
            Self::Statement(head) | Self::Loop(Group { head, .. }) => Some(head),
            Self::Scope(group) | Self::Declaration(group) => Some(&group.head),
            Self::Unit(unit) => unit.head.as_ref(),
            Self::Construct(_) => None,
        }
    }

    /// Whether it is a `block` with no name and no declarations.
    pub fn is_bare_block(&self) -> bool {
        let declares = |node: &Node| match node {
            Self::Statement(it) => statement::is_specification(&it.code),
            node => matches!(node, Self::Declaration(_)) || node.construct().is_some_and(|it| it.is_declarative()),
        };
        matches!(self, Self::Scope(group) if group.head.code == "block" && !group.body.iter().any(declares))
    }

    pub fn unit(&self) -> Option<&Unit> {
        if let Self::Unit(unit) = self { Some(unit) } else { None }
    }

    pub fn construct(&self) -> Option<&Rc<Construct>> {
        if let Self::Construct(construct) = self { Some(construct) } else { None }
    }
}

/// Every node in or below `nodes`, in the order of the text, but none below a node that `enters` refuses.
pub fn walk<'n>(nodes: &'n [Node], enters: &dyn Fn(&Node) -> bool) -> Vec<&'n Node> {
    let (mut found, mut pending) = (Vec::new(), nodes.iter().rev().collect::<Vec<_>>());
    while let Some(node) = pending.pop() {
        found.push(node);
        if enters(node) {
            pending.extend(node.children().collect::<Vec<_>>().into_iter().rev());
        }
    }
    found
}

pub fn descendants(nodes: &[Node]) -> Vec<&Node> {
    walk(nodes, &|_| true)
}

pub fn constructs_in(nodes: &[Node]) -> impl Iterator<Item = &Rc<Construct>> {
    descendants(nodes).into_iter().filter_map(Node::construct)
}

pub fn statements_in(nodes: &[Node]) -> impl Iterator<Item = &Statement> {
    descendants(nodes).into_iter().filter_map(Node::head)
}

/// Applies `change` to every statement of executable `nodes`.
pub fn change_statements(nodes: &mut [Node], change: &mut dyn FnMut(&mut Statement)) {
    for node in nodes {
        match node {
            Node::Statement(statement) => change(statement),
            Node::Loop(group) | Node::Scope(group) => {
                change(&mut group.head);
                change_statements(&mut group.body, change);
                change(&mut group.end);
            }
            Node::Construct(construct) => change_statements(&mut Rc::make_mut(construct).body, change),
            Node::Unit(_) | Node::Declaration(_) => {}
        }
    }
}

/// Whether `nodes` may be written twice into one unit.
pub fn can_repeat(nodes: &[Node]) -> bool {
    statements_in(nodes).all(|statement| statement.label.is_none())
}

/// Whether a directive stands anywhere in the nodes.
pub fn has_directives(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| match node {
        Node::Construct(_) => true,
        Node::Unit(unit) => has_directives(&unit.body) || has_directives(&unit.contained),
        Node::Loop(group) | Node::Scope(group) | Node::Declaration(group) => has_directives(&group.body),
        Node::Statement(_) => false,
    })
}
