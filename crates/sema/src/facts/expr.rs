//! Expressions. A *place* is one that designates storage; where it stands as an operand, it is read.
//!
//! ```text
//! a[i][j], a(j, i)   Element(Element(Variable(a), i), j)
//! p[i].x, p->x       Member(Element(Deref(Variable(p)), i), x), with 0 for i in the second
//! q(i), a pointer    Element(Deref(Variable(q)), i)
//! p + i, and a       Address(Element(Deref(Variable(p)), i)), and Address(Element(Variable(a), 0)) as it decays
//! ```

use ferry_directive::Directive;

use super::{CalleeId, Descriptor, Origin, Type, VarId};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Integer(i64),
    /// Any other constant, such as one that depends on a template argument.
    Constant,

    /// A place, as are the next four. An allocatable stands for its storage, and a Fortran pointer for its association.
    Variable(VarId),
    /// An array, and one subscript. The slowest dimension is taken first.
    Element(Box<Expr>, Box<Expr>),
    /// Some part of a place: a section, a substring, or half of a complex number. The rest are operands.
    Part(Box<Expr>, Vec<Expr>),
    /// `may_overlap` is for the members of a union, bit-fields and parent components.
    Member {
        object: Box<Expr>,
        name: String,
        may_overlap: bool,
        descriptor: Option<Descriptor>,
    },
    /// The storage that a pointer leads to. In C it is an array, whose element 0 is at the pointer.
    Deref(Box<Expr>),

    /// The address of a place, also as a reference or a Fortran pointer is bound to it.
    Address(Box<Expr>),
    /// Looks at the bounds, length, allocation or presence of a place, and not at its value.
    Inquiry(Box<Expr>),
    Negate(Box<Expr>),
    /// To the type of this expression. Conversions that the language implies are written too.
    Convert(Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A condition, and two values of which one is evaluated. A choice between two places is `Opaque`.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Any other value that follows from its operands alone, such as `!a`, `sin(a)` or `[a, b]`.
    Pure(Vec<Expr>),
    /// `target = value`, or `target op= value`, with no conversion around the value then. `i++` is `i += 1`.
    Assign {
        target: Box<Expr>,
        op: Option<BinaryOp>,
        value: Box<Expr>,
    },
    /// Overloaded operators, constructors, and Fortran's input, output and `allocate` are calls too.
    Call(CalleeId, Vec<Argument>),
    /// It may evaluate its operands or not, may read, write and keep the address of each that is a place, and may do
    /// whatever an unknown call can.
    Opaque(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// Also the remainder: they can trap.
    Divide,
    BitAnd,
    BitOr,
    BitXor,
    /// The right operand may not be evaluated.
    And,
    Or,
    Eqv,
    Neqv,
    /// The library's or the language's own, such as `fmin`.
    Min,
    Max,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Evaluates the left operand and then the right.
    Comma,
}

/// What a call may do with an argument that is a place, keeping no address of it. One whose address the callee may
/// keep is an [`ExprKind::Address`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    In,
    /// It loses its old value unread.
    Out,
    /// It may be read and may be changed.
    InOut,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub value: Expr,
    pub intent: Intent,
}

/// What a call may do besides what the intents of its arguments say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effects {
    None,
    /// It may read any memory that it can reach, as a Fortran `pure` procedure may.
    Reads,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Callee {
    pub name: String,
    pub effects: Effects,
    /// Whether it is known to hold no directive and to call nothing that does, as the system's libraries are.
    pub is_directive_free: bool,
    /// Whether its code is known to be in another file.
    pub is_elsewhere: bool,
    /// Its OpenACC `routine` directive. For a generic name, that of the specific procedure with the outermost level.
    pub routine: Option<Directive>,
}

impl Expr {
    /// The variable that it consists of.
    pub fn variable(&self) -> Option<VarId> {
        if let ExprKind::Variable(id) = self.kind { Some(id) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        if let ExprKind::Integer(value) = self.kind { Some(value) } else { None }
    }

    /// The place or pointer that this place is taken from.
    pub fn base(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Element(base, _) | ExprKind::Part(base, _) | ExprKind::Deref(base) => Some(base),
            ExprKind::Member { object, .. } => Some(object),
            _ => None,
        }
    }

    pub fn is_place(&self) -> bool {
        self.variable().is_some() || self.base().is_some()
    }

    /// This place, and each that it is taken from in turn.
    pub fn steps(&self) -> impl Iterator<Item = &Expr> {
        std::iter::successors(Some(self), |step| step.base())
    }

    /// The variable that a place starts from.
    pub fn root(&self) -> Option<VarId> {
        self.steps().last()?.variable()
    }

    /// Whether a place lies beyond a pointer, and so outside the variable that it starts from.
    pub fn follows_pointer(&self) -> bool {
        self.steps().any(|step| matches!(step.kind, ExprKind::Deref(_)))
    }

    /// The expressions directly inside it.
    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Integer(_) | Constant | Variable(_) => Vec::new(),
            Member { object: only, .. } | Deref(only) | Address(only) | Inquiry(only) => vec![only],
            Negate(only) | Convert(only) => vec![only],
            Element(first, second) | Binary(_, first, second) => vec![first, second],
            Assign { target, value, .. } => vec![value, target],
            Select(condition, yes, no) => vec![condition, yes, no],
            Part(base, rest) => [&**base].into_iter().chain(rest).collect(),
            Pure(all) | Opaque(all) => all.iter().collect(),
            Call(_, arguments) => arguments.iter().map(|argument| &argument.value).collect(),
        }
    }

    /// It and all the expressions inside it.
    pub fn descendants(&self) -> Vec<&Expr> {
        let (mut found, mut next) = (vec![self], 0);
        while let Some(expr) = found.get(next) {
            found.extend(expr.operands());
            next += 1;
        }
        found
    }
}
