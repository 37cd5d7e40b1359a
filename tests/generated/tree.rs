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

pub const TYPES: [Type; 8] = [Type::I8, Type::I16, Type::I32, Type::U32, Type::I64, Type::U64, Type::F32, Type::F64];

impl Type {
    pub fn is_real(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

/// The length of a variable that is a thread's scratch array.
pub const CELLS: i64 = 4;
/// The length of the constant table, which has a file of its own.
pub const TABLE_LENGTH: i64 = 8;
/// A view is this much shorter than its array, so that it can start further in.
pub const VIEW_MARGIN: i64 = 2;

/// Anything but the program's large arrays.
#[derive(Clone, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Scalar,
    /// A scalar member of the base class of a C++ program's class.
    Inherited(Qualifier),
    /// Another name for a scalar; see [`Statement::Alias`]. C has only pointers, and Fortran only `associate`.
    Pointer,
    Reference,
    /// A scalar with two names, in a union or an `equivalence`.
    Overlay {
        by_second_name: bool,
    },
    /// [`CELLS`] elements: an array, an array in a structure, and an object that owns them on the heap.
    Cells,
    MemberCells,
    OwnedCells,
}

/// What stands before the name of an inherited member. With none, the class has a using-declaration.
#[derive(Clone, Copy, PartialEq)]
pub enum Qualifier {
    None,
    This,
    Base,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Local,
    Static,
    /// Sized at run time, on the stack.
    Automatic,
    Heap,
    /// Reached through a pointer: to rows in C, to a `new` array in C++, and to every other element in Fortran.
    Pointer,
    Member,
    HeapMember,
    /// Reached through a pointer that is a member of the base class of a C++ program's class.
    Inherited(Qualifier),
    /// In a common block; static in C.
    Common,
    /// Defined in the library's file or module.
    Global,
    /// The same, and declared for devices, so it is always mapped.
    DeviceGlobal,
    /// Part of another array; see [`View`].
    View,
}

#[derive(Clone, PartialEq)]
pub struct Array {
    pub name: String,
    pub ty: Type,
    /// It has the first `rank` of the program's extents. The first index varies slowest.
    pub rank: usize,
    pub storage: Storage,
    /// The lower bound of each dimension in Fortran, and whether it has the `target` attribute.
    pub lower: i64,
    pub is_target: bool,
}

/// A second name for the elements of an array of rank 1, from `start` on.
pub struct View {
    pub array: Array,
    pub original: Array,
    pub start: i64,
    pub form: ViewForm,
}

/// These are Fortran's. C has a pointer for each, and C++ makes a dummy argument a lambda's parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum ViewForm {
    Pointer,
    Associate,
    Dummy,
    Equivalence,
}

/// The end of a [`Statement::Skippable`].
#[derive(Clone, Copy)]
pub struct Label {
    pub number: usize,
    pub jump: Jump,
}

/// These are Fortran's. C has `goto` for each.
#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Goto,
    ExitBlock,
    /// Only where the label ends a loop's whole body.
    CycleLoop,
}

/// Functions of two small integers.
#[derive(Clone, Copy)]
pub enum Callee {
    /// A device routine of the library.
    Routine,
    /// In C++, a lambda that the host made and that holds copies of two extents.
    Closure,
    /// A virtual function in C++, and an inherited bound procedure in Fortran.
    Method,
}

/// What holds the body of a C++ program.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Holder {
    #[default]
    Function,
    Lambda,
    Method,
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
    Variable(Variable),
    Cell(Variable, Box<Expr>),
    Element(Array, Vec<Expr>),
    /// An element of the constant table.
    Lookup(Box<Expr>),
    Binary(Op, Box<Expr>, Box<Expr>),
    Cast(Type, Box<Expr>),
    /// A condition, then the value if it holds and the value if not.
    Select(Box<[Expr; 3]>),
    Call(Callee, Box<[Expr; 2]>),
    /// In C++, computed by a lambda that copies the scalars which it uses.
    ByCopy(Box<Expr>),
    /// In a clause: an array from this row on.
    Rows(Array, i64),
    /// In a clause: an array by its name alone.
    Whole(Array),
}

impl Array {
    pub fn length(&self) -> Expr {
        (1..self.rank).fold(Expr::extent(0), |length, dimension| length * Expr::extent(dimension))
    }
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
        if self.ty() == Some(ty) { self } else { Self::Cast(ty, self.into()) }
    }

    /// Its type, where all the languages agree on that.
    fn ty(&self) -> Option<Type> {
        match self {
            Self::Int(_) | Self::Name(_) | Self::Lookup(_) | Self::Call(..) => Some(Type::I32),
            Self::Variable(variable) | Self::Cell(variable, _) => Some(variable.ty),
            Self::Element(array, _) => Some(array.ty),
            Self::Cast(ty, _) => Some(*ty),
            Self::ByCopy(value) => value.ty(),
            // C widens the narrow types.
            Self::Binary(op, left, right) if *op != Op::Less => {
                left.ty().filter(|&ty| right.ty() == Some(ty) && !matches!(ty, Type::I8 | Type::I16))
            }
            Self::Binary(..) | Self::Select(_) | Self::Rows(..) | Self::Whole(_) => None,
        }
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<&Variable> for Expr {
    fn from(variable: &Variable) -> Self {
        Self::Variable(variable.clone())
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

    /// Stands for the header of Fortran's `do concurrent`, with `reduction` clauses for its `reduce`.
    pub const CONCURRENT: &str = "do concurrent";

    pub fn has(&self, leaf: &str) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn over(self, body: Vec<Statement>) -> Statement {
        Statement::Construct(self, body)
    }
}

/// Runs its variable from `first` by `step`, `count` times.
pub struct Loop {
    pub variable: Variable,
    pub first: Expr,
    pub step: i64,
    pub count: Expr,
    /// Chooses among a language's ways to write it.
    pub spelling: u32,
    pub body: Vec<Statement>,
}

impl Loop {
    /// A loop that counts up, written in the usual way.
    pub fn plain(variable: Variable, first: i64, count: Expr, body: Vec<Statement>) -> Self {
        Self { variable, first: first.into(), step: 1, count, spelling: 29, body }
    }
}

pub enum Statement {
    Assign(Expr, Expr),
    /// Combines a value into a place.
    Update(Expr, Op, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Continue,
    Break,
    Skippable(Label, Vec<Statement>),
    Skip(Label),
    Loop(Loop),
    /// Within the statements, the variable is another name for the place.
    Alias(Variable, Expr, Vec<Statement>),
    View(View, Vec<Statement>),
    /// In C++, run by a lambda that refers to what it uses.
    Closure(Vec<Statement>),
    /// Fortran's assignment of as many elements as a view has, each side from its own start.
    AssignSection([(Array, i64); 2]),
    Block(Vec<Variable>, Vec<Statement>),
    Construct(Directive, Vec<Statement>),
    Standalone(Directive),
    /// Folds a value into the hash that the program prints.
    Observe(Expr),
    /// Calls that give all of an array values, which depend on the number, and that fold them into the hash.
    Fill(Array, i64),
    ObserveAll(Array),
}

impl Statement {
    pub fn only_if(self, condition: Expr) -> Self {
        Self::If(condition, vec![self], Vec::new())
    }
}

pub struct Program {
    pub seed: u64,
    pub standard: Standard,
    pub extents: [i64; 3],
    pub arrays: Vec<Array>,
    pub variables: Vec<Variable>,
    pub holder: Holder,
    /// Whether a C++ program is a template, in which `int` and its base class are dependent types.
    pub is_template: bool,
    pub body: Vec<Statement>,
}
