//! List items: a variable or other lvalue, and the members, elements and sections taken from it.

use super::{Expr, Name, Span};

/// `root step…`, such as `s.rows[i]->data[0:n]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub span: Span,
    pub root: Root,
    pub root_span: Span,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Root {
    /// A name, possibly qualified and with template arguments. The root's span takes in any parentheses around it.
    Name(String),
    This,
    /// `*operand` (with no steps after it) or `(*operand)`.
    Deref(Box<Item>),
    /// `(item)`, where `item` holds a section.
    Parenthesised(Box<Item>),
    /// The array-shaping cast `([e]…)pointer`.
    Shaped {
        extents: Vec<Expr>,
        pointer: Expr,
    },
    /// Any other expression, such as `f(x)` or `(c ? a : b)`.
    Expression,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub kind: StepKind,
    /// The offset just past this step.
    pub end: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// `.member`
    Member(Name),
    /// `->member`
    Arrow(Name),
    /// `[index]`
    Index(Expr),
    /// `[lower:length:stride]`
    Section { lower: Option<Expr>, length: Option<Expr>, stride: Option<Expr> },
}

impl Item {
    /// The name that the item starts with, if its root is one.
    pub fn root_name(&self) -> Option<&str> {
        match &self.root {
            Root::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The name, if the item is a whole variable.
    pub fn variable(&self) -> Option<&str> {
        self.root_name().filter(|_| self.steps.is_empty())
    }

    /// The root and the first `steps` steps.
    pub fn prefix(&self, steps: usize) -> Span {
        match steps.checked_sub(1) {
            Some(last) => Span::new(self.span.start, self.steps[last].end),
            None => self.root_span,
        }
    }

    /// Whether the item is more than an expression of the base language.
    pub fn has_section(&self) -> bool {
        let in_root = match &self.root {
            Root::Deref(inner) | Root::Parenthesised(inner) => inner.has_section(),
            Root::Shaped { .. } => true,
            Root::Name(_) | Root::This | Root::Expression => false,
        };
        in_root || self.steps.iter().any(|step| matches!(step.kind, StepKind::Section { .. }))
    }

    /// The expressions inside the item, from left to right. A root that is a name or `this` is not among them, but
    /// the name under a `*` is.
    pub fn expressions(&self) -> Vec<Expr> {
        let mut found = match &self.root {
            Root::Name(_) | Root::This => Vec::new(),
            Root::Deref(inner) | Root::Parenthesised(inner) => match inner.root {
                Root::Name(_) | Root::This => [vec![inner.root_span], inner.expressions()].concat(),
                _ => inner.expressions(),
            },
            Root::Shaped { extents, pointer } => extents.iter().chain([pointer]).copied().collect(),
            Root::Expression => vec![self.root_span],
        };
        for step in &self.steps {
            match step.kind {
                StepKind::Member(_) | StepKind::Arrow(_) => {}
                StepKind::Index(index) => found.push(index),
                StepKind::Section { lower, length, stride } => found.extend([lower, length, stride].iter().flatten()),
            }
        }
        found
    }
}
