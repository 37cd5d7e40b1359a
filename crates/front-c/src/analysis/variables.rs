//! Variables, and their mentions in the text.

use std::ops::Range;
use std::rc::Rc;

use crate::clang::{Cursor, Kind, Shape, Type};
use crate::source::Source;

/// The same for every declaration of one variable: where its first is. Those that have none count down from the top.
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

#[derive(Clone)]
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
    pub is_constexpr: bool,
    /// Whether it is a function parameter pack.
    pub is_pack: bool,
}

pub type Var<'u> = Rc<Variable<'u>>;

/// Text that names a variable, whether or not it is evaluated.
pub struct Mention<'u> {
    pub range: Range<usize>,
    pub variable: Var<'u>,
}

impl<'u> Variable<'u> {
    pub const THIS: VariableId = usize::MAX;

    /// The variable that `declaration` declares, if it declares one.
    pub fn declared_by(declaration: Cursor<'u>, source: &Source) -> Option<Self> {
        let storage = match declaration.kind() {
            Kind::Field if declaration.name_offset() > 0 => Storage::Member,
            Kind::Variable if declaration.is_thread_local() => Storage::Thread,
            Kind::Variable if declaration.has_static_storage() => Storage::Static,
            Kind::Variable | Kind::Parameter => Storage::Automatic,
            Kind::UnexposedDeclaration => match declaration.parent()?.kind() {
                Kind::Function => Storage::Automatic,
                Kind::Namespace => Storage::Static,
                _ => return None,
            },
            _ => return None,
        };
        let mut variable = Self::new(declaration, storage);
        let is_specified = |words: &[&str]| {
            let before_name = declaration.range().start..declaration.name_offset();
            source.tokens(before_name).any(|token| words.contains(&token.text))
        };
        // libclang shows the type of a parameter as it was written, also where it has been deduced from that.
        let decays = || declaration.kind() == Kind::Parameter || is_specified(&["auto", "__auto_type"]);
        if !variable.is_reference && matches!(variable.shape, Shape::Array | Shape::Function) && decays() {
            (variable.shape, variable.is_const) = (Shape::Pointer, false);
        }
        variable.is_constexpr = variable.is_const && !variable.is_reference && is_specified(&["constexpr"]);
        Some(variable)
    }

    pub fn new(declaration: Cursor<'u>, storage: Storage) -> Self {
        let (name, ty) = (declaration.name(), declaration.ty().without_reference());
        Self {
            id: declaration.entity(),
            spelling: name.clone(),
            name,
            declaration,
            ty,
            shape: ty.shape(),
            storage,
            is_reference: declaration.ty().is_reference(),
            is_const: ty.is_const(),
            is_constexpr: false,
            is_pack: ty.shape() == Shape::Unknown && ty.name().ends_with("..."),
        }
    }

    /// `*this`, of that class.
    pub fn this(class: Cursor<'u>) -> Self {
        let (name, spelling) = ("this".to_owned(), "(*this)".to_owned());
        Self { id: Self::THIS, name, spelling, shape: Shape::Record, ..Self::new(class, Storage::This) }
    }

    /// Whether it is `const` and Clang knows its value.
    pub fn is_constant(&self) -> bool {
        let is_number = self.is_const && !self.is_reference && self.shape.is_arithmetic() && !self.ty.is_volatile();
        self.is_constexpr || (is_number && self.declaration.kind() == Kind::Variable && self.declaration.is_constant())
    }

    /// For a member of an anonymous union, a number that its fellows have too.
    pub fn overlay(&self) -> Option<usize> {
        let holders = std::iter::successors(self.declaration.parent(), |inner| inner.parent());
        let mut records = holders.take_while(|it| self.declaration.kind() == Kind::Field && it.kind() == Kind::Record);
        records.find(|record| record.is_union()).map(Cursor::entity)
    }
}
