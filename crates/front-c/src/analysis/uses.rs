//! Variables, and what each mention of one does to it.

use std::ops::Range;
use std::rc::Rc;

use crate::clang::{Cursor, Kind, Shape, Type};
use crate::source::Source;

/// The same for every declaration of one variable.
pub type VariableId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Static,
    Thread,
    /// A data member of `*this`.
    Member,
    /// `this` itself, written or implied by a call of a member function.
    This,
}

pub struct Variable<'u> {
    pub id: VariableId,
    pub name: String,
    /// How code outside any region reaches it.
    pub spelling: String,
    pub declaration: Cursor<'u>,
    /// For a reference, the type referred to.
    pub ty: Type<'u>,
    /// That of `ty`, except that a parameter written as an array is a pointer.
    pub shape: Shape,
    pub storage: Storage,
    pub is_reference: bool,
    pub is_const: bool,
    /// Whether it is a function parameter pack.
    pub is_pack: bool,
}

pub type Var<'u> = Rc<Variable<'u>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Unevaluated,
    Read,
    /// Assigned, without being read.
    Write,
    /// Read and assigned.
    Update,
    /// Its address, or a pointer into it, goes somewhere that is not followed.
    Escape,
}

pub struct Use<'u> {
    pub range: Range<usize>,
    pub variable: Var<'u>,
    /// What happens to the whole variable or, unless `whole`, to a member, element or pointee.
    pub access: Access,
    pub whole: bool,
    /// The data member in `variable.member`.
    pub member: Option<Cursor<'u>>,
}

impl Use<'_> {
    /// Whether the variable as a whole gets a new value.
    pub fn assigns(&self) -> bool {
        self.whole && matches!(self.access, Access::Write | Access::Update)
    }
}

impl<'u> Variable<'u> {
    pub const THIS: VariableId = usize::MAX;

    fn new(declaration: Cursor<'u>, storage: Storage, spelling: String) -> Self {
        let ty = declaration.ty().without_reference();
        let is_reference = declaration.ty().is_reference();
        let decays = declaration.kind() == Kind::Parameter
            && !is_reference
            && matches!(ty.shape(), Shape::Array | Shape::Function);
        let shape = if decays { Shape::Pointer } else { ty.shape() };
        let (id, name) = match storage {
            Storage::This => (Self::THIS, "this".to_owned()),
            _ => (declaration.entity(), declaration.name()),
        };
        let (is_const, is_pack) = (!decays && ty.is_const(), shape == Shape::Unknown && ty.name().ends_with("..."));
        Self { id, name, spelling, declaration, ty, shape, storage, is_reference, is_const, is_pack }
    }

    /// The variable that `expression` names, if it names one.
    pub fn named_by(expression: Cursor<'u>, source: &Source) -> Option<Self> {
        let written = || source.tokens(expression.range()).map(|token| token.text).collect::<Vec<_>>().join(" ");
        let this = || Self::new(expression, Storage::This, "this".to_owned());
        match expression.kind() {
            Kind::This => return Some(this()),
            Kind::Name => {}
            Kind::Member if expression.operands().iter().all(|base| base.bare().kind() == Kind::This) => {}
            _ => return None,
        }
        let is_member = expression.kind() == Kind::Member;
        let Some(declaration) = expression.referenced() else { return is_member.then(this) };
        let storage = match declaration.kind() {
            Kind::Field if is_member && declaration.name_offset() > 0 => Storage::Member,
            Kind::Variable if declaration.is_thread_local() => Storage::Thread,
            Kind::Variable if declaration.has_static_storage() => Storage::Static,
            Kind::Variable | Kind::Parameter => Storage::Automatic,
            // A binding has a type; a set of overloads or an unresolved using-declaration has none to speak of.
            Kind::UnexposedDeclaration if declaration.parent().is_some_and(|scope| scope.kind() == Kind::Function) => {
                Storage::Automatic
            }
            _ => return (is_member && !declaration.is_static_method()).then(this),
        };
        let spelling = match storage {
            Storage::Member => format!("this->{}", declaration.name()),
            _ => written(),
        };
        Some(Self::new(declaration, storage, spelling))
    }

    /// The `this` that a member is reached through.
    pub fn as_this(self: &Var<'u>) -> Var<'u> {
        let owner = self.declaration.parent().filter(|_| self.storage == Storage::Member);
        owner.map_or_else(|| self.clone(), |class| Rc::new(Self::new(class, Storage::This, "this".to_owned())))
    }

    pub fn is_declared_in(&self, range: &Range<usize>) -> bool {
        range.contains(&self.id)
    }

    pub fn is_constexpr(&self, source: &Source) -> bool {
        let before_name = self.declaration.range().start..self.declaration.name_offset();
        self.is_const && !self.is_reference && source.tokens(before_name).any(|token| token.text == "constexpr")
    }

    /// Whether it is `const` and Clang knows its value.
    pub fn is_constant(&self, source: &Source) -> bool {
        let initialised = self.declaration.kind() == Kind::Variable && self.declaration.is_constant();
        self.is_constexpr(source) || (self.is_const && !self.is_reference && self.shape.is_arithmetic() && initialised)
    }
}

impl<'u> Use<'u> {
    pub fn of_whole(name: Cursor<'u>, variable: Var<'u>, access: Access) -> Self {
        Self { range: name.range(), variable, access, whole: true, member: None }
    }

    /// Follows `name` out through the subscripts, members and dereferences of `ancestors` (innermost last), and sees
    /// what is done with the result.
    pub fn classify(name: Cursor<'u>, variable: Var<'u>, ancestors: &[Cursor<'u>], source: &Source) -> Self {
        let mut found = Self::of_whole(name, variable, Access::Read);
        let (mut current, mut converted) = (name, false);
        for &parent in ancestors.iter().rev() {
            let (inner, outer) = (current.range(), parent.range());
            let is_first = inner.start == outer.start;
            let op = source.token_after(if is_first { inner.end } else { outer.start }).map_or("", |op| op.text);
            let is_value = current.ty().shape().is_arithmetic();
            let step = match parent.kind() {
                Kind::Parentheses => false,
                Kind::Implicit if inner == outer => {
                    converted = true;
                    false
                }
                Kind::Subscript if is_first => true,
                Kind::Unary if op == "*" => true,
                Kind::Member if parent.referenced().is_some_and(|member| member.kind() == Kind::Field) => {
                    found.member = found.member.or(parent.referenced().filter(|_| found.whole && op == "."));
                    true
                }
                kind => {
                    found.access = match (kind, op) {
                        _ if converted && is_value => Access::Read,
                        (Kind::Binary | Kind::Call, "=") if is_first => Access::Write,
                        (Kind::Unary | Kind::Call, "++" | "--") => Access::Update,
                        (Kind::Binary | Kind::Call, _) if is_first && is_compound_assignment(op) => Access::Update,
                        (Kind::Unary, "&") | (Kind::Call | Kind::Member, _) => Access::Escape,
                        (Kind::Variable, _) if parent.ty().is_reference() => Access::Escape,
                        _ if is_value => Access::Read,
                        _ => Access::Escape,
                    };
                    break;
                }
            };
            if step {
                (found.whole, converted) = (false, false);
            }
            current = parent;
        }
        found
    }
}

fn is_compound_assignment(op: &str) -> bool {
    op.ends_with('=') && !matches!(op, "=" | "==" | "!=" | "<=" | ">=")
}
