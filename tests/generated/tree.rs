//! A generated program, in no particular language.

use std::ops;

/// The names of the variables that hold the extent of each dimension. The compiler cannot see their values.
pub const EXTENTS: [&str; 3] = ["n", "m", "p"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standard {
    OpenMp,
    OpenAcc,
}

/// Fortran has the signed type in place of each unsigned one.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    I8,
    I16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Type {
    pub fn is_real(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

#[derive(Clone, PartialEq)]
pub struct Scalar {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Local,
    Static,
    /// Sized at run time, on the stack.
    Automatic,
    Heap,
    /// Reached through a pointer: to rows in C, to a vector's data in C++, and to every other element in Fortran.
    Pointer,
    Member,
    HeapMember,
}

#[derive(Clone, PartialEq)]
pub struct Array {
    pub name: String,
    pub ty: Type,
    /// It has the first `rank` of the program's extents. The first index varies slowest.
    pub rank: usize,
    pub storage: Storage,
    /// The lower bound of each dimension in Fortran.
    pub lower: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Min,
    Max,
    And,
    Or,
    Xor,
    Less,
}

#[derive(Clone)]
pub enum Expr {
    Int(i64),
    Name(String),
    Element(Array, Vec<Expr>),
    Binary(Op, Box<Expr>, Box<Expr>),
    Cast(Type, Box<Expr>),
    /// A condition, then the value if it holds and the value if not.
    Select(Box<[Expr; 3]>),
    /// A call of the file's device routine.
    Mix(Box<[Expr; 2]>),
    /// In a clause: an array from this row on.
    Rows(Array, i64),
    /// In a clause: an array by its name alone.
    Whole(Array),
}

impl Expr {
    pub fn extent(dimension: usize) -> Self {
        Self::Name(EXTENTS[dimension].into())
    }

    pub fn with(self, op: Op, other: impl Into<Self>) -> Self {
        match (op, self, other.into()) {
            (Op::Add | Op::Sub, left, Self::Int(0)) | (Op::Mul | Op::Div, left, Self::Int(1)) => left,
            (Op::Add, Self::Int(0), right) => right,
            (_, left, right) => Self::Binary(op, left.into(), right.into()),
        }
    }

    pub fn cast(self, ty: Type) -> Self {
        Self::Cast(ty, self.into())
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<&Scalar> for Expr {
    fn from(scalar: &Scalar) -> Self {
        Self::Name(scalar.name.clone())
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<T: Into<Expr>> ops::$name<T> for Expr {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.with(Op::$op, other)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Mod);

/// `name(modifier: arguments)`, less the parts that are empty.
#[derive(Clone)]
pub struct Clause {
    pub name: &'static str,
    pub modifier: Modifier,
    pub arguments: Vec<Expr>,
}

#[derive(Clone, Copy)]
pub enum Modifier {
    None,
    Words(&'static str),
    Operator(Op),
}

impl Clause {
    pub fn bare(name: &'static str) -> Self {
        Self { name, modifier: Modifier::None, arguments: Vec::new() }
    }

    pub fn new(name: &'static str, argument: impl Into<Expr>) -> Self {
        Self { arguments: vec![argument.into()], ..Self::bare(name) }
    }

    pub fn word(name: &'static str, word: &str) -> Self {
        Self::new(name, Expr::Name(word.into()))
    }

    pub fn after(self, words: &'static str) -> Self {
        Self { modifier: Modifier::Words(words), ..self }
    }
}

#[derive(Clone)]
pub struct Directive {
    /// In C's spelling.
    pub leaves: Vec<&'static str>,
    pub clauses: Vec<Clause>,
}

impl Directive {
    pub fn new(name: &'static str, clauses: impl IntoIterator<Item = Clause>) -> Self {
        Self { leaves: vec![name], clauses: clauses.into_iter().collect() }
    }

    pub fn has(&self, leaf: &str) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn over(self, body: Vec<Statement>) -> Statement {
        Statement::Construct(self, body)
    }
}

/// Runs its variable from `first` by `step`, `count` times.
pub struct Loop {
    pub variable: Scalar,
    pub first: Expr,
    pub step: i64,
    pub count: Expr,
    /// Chooses among a language's ways to write it.
    pub spelling: u32,
    pub body: Vec<Statement>,
}

pub enum Statement {
    Assign(Expr, Expr),
    /// Combines a value into a place.
    Update(Expr, Op, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Continue,
    Break,
    Loop(Loop),
    Block(Vec<Scalar>, Vec<Statement>),
    Construct(Directive, Vec<Statement>),
    Standalone(Directive),
    /// Folds a value into the hash that the program prints.
    Observe(Expr),
}

pub struct Program {
    pub seed: u64,
    pub standard: Standard,
    pub extents: [i64; 3],
    pub arrays: Vec<Array>,
    pub scalars: Vec<Scalar>,
    pub body: Vec<Statement>,
}
