//! Expressions as trees in which each name is resolved, and each part has its type and rank.
//!
//! Flang has accepted the code already, so nothing here is an error. What cannot be read is [`Kind::Unknown`].

mod calls;
mod intrinsics;
mod parse;

pub use intrinsics::{argument, is_inquiry, reduction_arguments};

use crate::symbols::{SymbolId, Symbols, Type, Variable};

#[derive(Clone, Debug)]
pub struct Expr<'t> {
    /// Its squeezed code.
    pub code: &'t str,
    pub kind: Kind<'t>,
    /// `None` where it is not known, here and in `rank`.
    pub ty: Option<Type>,
    pub rank: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Kind<'t> {
    /// A literal, a named constant of no rank and no components, or a procedure's name. A truth value is 0 or 1.
    Constant(Option<i64>),
    /// A variable, or any other named constant.
    Object(Variable),
    /// The index of an array constructor's implied `do`, or a clause's iterator.
    Index,
    Component(Box<Expr<'t>>, Variable),
    /// An array, and a subscript for each dimension.
    Subscripted(Box<Expr<'t>>, Vec<Expr<'t>>),
    /// A substring with its range, or half of a complex number.
    Part(Box<Expr<'t>>, Vec<Expr<'t>>),
    /// `first : last : step`
    Triplet(Box<[Option<Expr<'t>>; 3]>),
    /// An intrinsic operator, or `()`, and one or two operands.
    Operation(&'t str, Vec<Expr<'t>>),
    Intrinsic {
        name: String,
        arguments: Vec<Argument<'t>>,
        is_elemental: bool,
    },
    /// Defined operators and assignments are calls too.
    Call(Call<'t>),
    /// An array, a structure, a complex number or an implied `do`, and all that it is made from.
    Constructor(Vec<Expr<'t>>),
    /// The variables that it mentions.
    Unknown(Vec<Expr<'t>>),
}

#[derive(Clone, Debug, Default)]
pub struct Call<'t> {
    pub name: &'t str,
    /// The specific procedures that it may be.
    pub procedures: Vec<SymbolId>,
    /// Whether it may be some procedure of which nothing is known.
    pub is_unknown: bool,
    /// Whether the procedure is chosen when the program runs.
    pub is_indirect: bool,
    /// The procedure pointer, or the object that the procedure is selected from, is the first.
    pub arguments: Vec<Argument<'t>>,
}

#[derive(Clone, Debug)]
pub struct Argument<'t> {
    pub keyword: Option<&'t str>,
    pub value: Expr<'t>,
    /// The dummy that takes it in each of the call's procedures that has one.
    pub dummies: Vec<SymbolId>,
}

/// Reads the expressions of one place in the program.
#[derive(Clone)]
pub struct Reader<'s> {
    pub symbols: &'s Symbols,
    pub anchor: usize,
    /// The indices of the `do concurrent` and `forall` constructs around it, whose scopes have no anchors.
    pub indices: Vec<String>,
    /// The names that are [`Kind::Index`].
    pub implied: Vec<String>,
}

impl<'s> Reader<'s> {
    pub fn new(symbols: &'s Symbols, anchor: usize) -> Self {
        Self { symbols, anchor, indices: Vec::new(), implied: Vec::new() }
    }
}

impl<'t> Expr<'t> {
    fn scalar(code: &'t str, kind: Kind<'t>, ty: Option<Type>) -> Self {
        Self { code, kind, ty, rank: Some(0) }
    }

    /// The expressions directly inside it.
    pub fn operands(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Constant(_) | Kind::Object(_) | Kind::Index => Vec::new(),
            Kind::Component(base, _) => vec![base],
            Kind::Subscripted(base, rest) | Kind::Part(base, rest) => [&**base].into_iter().chain(rest).collect(),
            Kind::Triplet(bounds) => bounds.iter().flatten().collect(),
            Kind::Operation(_, all) | Kind::Constructor(all) | Kind::Unknown(all) => all.iter().collect(),
            Kind::Intrinsic { arguments, .. } | Kind::Call(Call { arguments, .. }) => {
                arguments.iter().map(|argument| &argument.value).collect()
            }
        }
    }

    /// Whether it, or anything inside it, passes a test.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.operands().into_iter().any(|operand| operand.any(test))
    }

    /// Whether it may call one of the program's procedures.
    pub fn has_calls(&self) -> bool {
        self.any(&|part| matches!(part.kind, Kind::Call(_) | Kind::Unknown(_)))
    }

    /// This designator, and each that it is taken from in turn.
    pub fn steps(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |step| match &step.kind {
            Kind::Component(base, _) | Kind::Subscripted(base, _) | Kind::Part(base, _) => Some(&**base),
            _ => None,
        })
    }

    /// The variable or component that it is all of.
    pub fn whole(&self) -> Option<&Variable> {
        if let Kind::Object(object) | Kind::Component(_, object) = &self.kind { Some(object) } else { None }
    }

    /// The last variable or component that a designator names.
    pub fn object(&self) -> Option<&Variable> {
        self.steps().find_map(Self::whole)
    }

    /// The value of a constant integer or truth value, if it is easily found.
    pub fn integer(&self) -> Option<i64> {
        match &self.kind {
            Kind::Constant(value) => *value,
            Kind::Operation(op, operands) => {
                let values = operands.iter().map(Self::integer).collect::<Option<Vec<_>>>()?;
                match (*op, &values[..]) {
                    ("()" | "+", &[only]) => Some(only),
                    ("-", &[only]) => only.checked_neg(),
                    ("+", &[left, right]) => left.checked_add(right),
                    ("-", &[left, right]) => left.checked_sub(right),
                    ("*", &[left, right]) => left.checked_mul(right),
                    ("/", &[left, right]) => left.checked_div(right),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

impl<'t> From<Expr<'t>> for Argument<'t> {
    fn from(value: Expr<'t>) -> Self {
        Self { keyword: None, value, dummies: Vec::new() }
    }
}

/// The type of an arithmetic operation on two numbers.
pub fn wider(one: &Type, other: &Type) -> Option<Type> {
    use Type::{Complex, Integer, Real};
    match (one, other) {
        (Integer(one), Integer(other)) => Some(Integer(*one.max(other))),
        (Real(one), Real(other)) => Some(Real(*one.max(other))),
        (Real(one) | Complex(one), Real(other) | Complex(other)) => Some(Complex(*one.max(other))),
        (Integer(_), wide @ (Real(_) | Complex(_))) | (wide @ (Real(_) | Complex(_)), Integer(_)) => Some(wide.clone()),
        _ => None,
    }
}

/// The rank of an elemental operation, if its operands conform.
fn common_rank<'e, 't: 'e>(operands: impl IntoIterator<Item = &'e Expr<'t>>) -> Option<usize> {
    operands.into_iter().try_fold(0, |all, operand| match (all, operand.rank?) {
        (0, rank) | (rank, 0) => Some(rank),
        (one, other) => (one == other).then_some(one),
    })
}
