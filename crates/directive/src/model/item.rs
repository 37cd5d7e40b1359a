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
    /// Fortran's `/name/`, with no steps after it.
    Common(String),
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
    /// `.member`, or Fortran's `%member`
    Member(Name),
    /// `->member`
    Arrow(Name),
    /// `[index]`
    Index(Expr),
    /// `[lower:length:stride]`
    Section { lower: Option<Expr>, length: Option<Expr>, stride: Option<Expr> },
    /// Fortran's `(subscript, …)`, which a substring's range is too.
    Subscripts(Vec<Subscript>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subscript {
    Index(Expr),
    /// `lower:upper:stride`
    Triplet {
        lower: Option<Expr>,
        upper: Option<Expr>,
        stride: Option<Expr>,
    },
}

impl StepKind {
    /// The stride of each of its sections, or `None` for one that has none.
    pub(crate) fn strides(&self) -> Vec<Option<Expr>> {
        let of_triplet = |subscript: &Subscript| match *subscript {
            Subscript::Index(_) => None,
            Subscript::Triplet { stride, .. } => Some(stride),
        };
        match self {
            Self::Member(_) | Self::Arrow(_) | Self::Index(_) => Vec::new(),
            Self::Section { stride, .. } => vec![*stride],
            Self::Subscripts(subscripts) => subscripts.iter().filter_map(of_triplet).collect(),
        }
    }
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
            Root::Name(_) | Root::This | Root::Common(_) | Root::Expression => false,
        };
        in_root || self.steps.iter().any(|step| !step.kind.strides().is_empty())
    }

    /// The expressions inside the item, from left to right. A root that is a name or `this` is not among them, but
    /// the name under a `*` is.
    pub fn expressions(&self) -> Vec<Expr> {
        let mut found = match &self.root {
            Root::Name(_) | Root::This | Root::Common(_) => Vec::new(),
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
                StepKind::Subscripts(ref subscripts) => {
                    let parts = subscripts.iter().flat_map(|subscript| match *subscript {
                        Subscript::Index(index) => [Some(index), None, None],
                        Subscript::Triplet { lower, upper, stride } => [lower, upper, stride],
                    });
                    found.extend(parts.flatten());
                }
            }
        }
        found
    }
}
