//! How a plan speaks of variables: their copies, their reductions, and their ways to tasks and kernels.

use ferry_abi::data::{Components, MapFlags};
use ferry_directive::{Item, Name, ReductionOp};

use super::{Temp, Value};
use crate::facts::{Class, RegionId, VarId, Variable};

/// A list item of a directive.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub region: RegionId,
    pub item: Item,
}

/// Where an `allocate` clause wants a copy to be. The allocator is 0 for the default.
#[derive(Clone, Debug)]
pub struct Allocation {
    pub allocator: Value,
    pub alignment: Value,
}

/// A private copy.
#[derive(Clone, Debug, Default)]
pub struct Copy {
    pub variable: VarId,
    /// OpenACC copies only this part, and subscripts keep their meaning.
    pub section: Option<Listed>,
    /// Whether it starts with the original's value.
    pub is_first: bool,
    /// Whether `Op::CopyOut` follows.
    pub keeps_original: bool,
    /// Whether `Op::Advance` or `Op::Induce` follows.
    pub is_linear: bool,
    /// The address of the value that those start from, if that is not the original's now.
    pub start: Option<Value>,
    /// Whether a type that depends on a template argument is copied only if it proves to be a scalar.
    pub if_scalar: bool,
    /// Each assignment to the copy also sets the first of these to the second.
    pub watch: Option<(Temp, Temp)>,
    pub allocation: Option<Allocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReductionId(pub u32);

#[derive(Clone, Debug)]
pub struct Reduce {
    pub id: ReductionId,
    pub op: ReductionOp,
    pub variable: VarId,
    /// `None` for a scalar whose reduction no clause names.
    pub item: Option<Listed>,
    /// The address to combine into in place of the item's own, in the terms of `Value::Reduced`.
    pub target: Option<Value>,
    /// The address of what the initialiser sees as `omp_orig`, if not of what it combines into.
    pub origin: Option<Value>,
    pub allocation: Option<Allocation>,
}

/// An object of a reduction's type and shape.
#[derive(Clone, Debug)]
pub enum Cell {
    Copy,
    Original,
    /// One of those that `Op::Rows` declared, from 0.
    Row(Temp, Value),
    /// The one at this address.
    At(Value),
}

/// How a variable reaches a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handing {
    Shared,
    /// The task keeps a copy, made now, and the variable is bound to that.
    Copied,
    /// `Copied` if a type that depends on a template argument proves to be a scalar or a pointer, and else `Shared`.
    CopiedIfScalar,
    /// The task only makes copies like it, with `Op::Copies`.
    Shape,
    /// The task only reduces it, into this target. The variable itself may be gone by then.
    Reduced(Temp),
}

/// The standards' classes of variable, where a template argument decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Scalar,
    Pointer,
    Aggregate,
}

/// How a variable reaches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// The kernel gets a copy of its own.
    Value,
    /// A copy too, of a plain pointer, changed to point into the device's storage.
    Translated,
    /// The kernel uses the variable's storage on the device, which a clause, an earlier directive or the image provides.
    Address,
    /// The same, after `Op::MapCaptures` has mapped it with these flags.
    Mapped(MapFlags),
    /// The variable is in device memory already.
    DeviceAddress,
    /// A scalar that the kernel only reads. It gets the value on the device if the variable is present there, and
    /// otherwise the host's.
    ValueUnlessPresent,
    /// The kernel only makes private copies like it.
    Shape,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub variable: VarId,
    /// By [`Category`], since in a template only the generated code can tell which applies.
    pub passing: [Passing; 3],
    /// With `Passing::Value`, the only part that is copied, as OpenACC's `firstprivate` allows.
    pub section: Option<Listed>,
    /// Whether the kernel reaches the variable in the device's image, so that it needs no argument.
    pub is_in_image: bool,
    pub components: Components,
    /// Whether no clause chose.
    pub is_implicit: bool,
}

/// What is mapped or attached.
#[derive(Clone, Debug)]
pub enum Mapped {
    Item(Listed),
    /// A variable, or the `variable.a.b` that these names select from it.
    Member(VarId, Vec<String>),
    /// The elements from `start` up to `end` of a C pointer.
    Elements {
        pointer: VarId,
        start: Value,
        end: Value,
    },
}

#[derive(Clone, Debug)]
pub struct Mapping {
    pub flags: MapFlags,
    /// `None` for the default mapper.
    pub mapper: Option<Name>,
    /// Whether the operation is an update, which neither allocates nor releases.
    pub is_update: bool,
    pub components: Components,
    /// How to map the pointers that lead to the item from inside structures, if at all.
    pub links: Option<MapFlags>,
    /// How to map the array of pointers through which `a[0:n][0:m]` reaches its rows, if at all.
    pub rows: Option<MapFlags>,
}

impl Copy {
    pub fn new(variable: VarId) -> Self {
        Self { variable, ..Self::default() }
    }

    pub fn first(variable: VarId) -> Self {
        Self { is_first: true, ..Self::new(variable) }
    }
}

impl Mapping {
    pub fn new(flags: MapFlags) -> Self {
        Self { flags, mapper: None, is_update: false, components: Components::None, links: None, rows: None }
    }
}

impl Category {
    pub const ALL: [Self; 3] = [Self::Scalar, Self::Pointer, Self::Aggregate];

    /// `None` if it depends on a template argument. What has a descriptor is an aggregate.
    pub fn of(variable: &Variable) -> Option<Self> {
        match variable.ty.class {
            Class::Unknown => None,
            _ if !variable.is_scalar() => Some(Self::Aggregate),
            Class::Pointer => Some(Self::Pointer),
            _ => Some(Self::Scalar),
        }
    }
}

impl Capture {
    /// One that a clause chose. Where the variable's category is known, all three passings are the one for that.
    pub fn explicit(id: VarId, variable: &Variable, passing: impl Fn(Category) -> Passing) -> Self {
        let passing = Category::ALL.map(|category| passing(Category::of(variable).unwrap_or(category)));
        Self {
            variable: id,
            passing,
            section: None,
            is_in_image: false,
            components: Components::None,
            is_implicit: false,
        }
    }

    /// `None` if it depends on a template argument.
    pub fn known_passing(&self) -> Option<Passing> {
        Some(self.passing[0]).filter(|first| self.passing.iter().all(|other| other == first))
    }
}
