//! Flang 22's tables of derived types, as far as they say where an object's components are.

use ferry_abi::data::Components;

/// The descriptor that is a table's reference to other tables, with `WORDS` words after its base address.
#[repr(C)]
struct Link<T, const WORDS: usize> {
    base: *const T,
    rest: [isize; WORDS],
}

/// A bound or a length.
#[repr(C)]
struct Number {
    genre: u8,
    value: isize,
}

#[repr(C)]
pub struct Component {
    name: Link<u8, 2>,
    genre: u8,
    category: u8,
    kind: u8,
    rank: u8,
    pub offset: usize,
    characters: Number,
    derived: Link<DerivedType, 4>,
    lengths: Link<Number, 7>,
    /// A lower and an upper one for each dimension.
    bounds: Link<[Number; 2], 10>,
    initial: usize,
}

/// The start of a type's table. Only Flang makes one, and it lasts as long as the program.
#[repr(C)]
pub struct DerivedType {
    bindings: Link<u8, 7>,
    name: Link<u8, 2>,
    bytes: usize,
    parameters: [usize; 17],
    components: Link<Component, 7>,
    procedures: [usize; 16],
    special_set: u32,
    has_parent: bool,
    needs_no_initialisation: bool,
    needs_no_destruction: bool,
}

impl<T, const WORDS: usize> Link<T, WORDS> {
    fn first(&self, count: usize) -> &[T] {
        // SAFETY: a link that is not null leads to a constant table, and callers take its length from Flang too.
        if self.base.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.base, count) } }
    }
}

const IN_PLACE: u8 = 1;
const POINTER: u8 = 2;
const ALLOCATABLE: u8 = 3;

impl Component {
    pub fn name(&self) -> String {
        String::from_utf8_lossy(self.name.first(self.name.rest[0] as usize)).into_owned()
    }

    /// Whether it lies in its parent; otherwise a descriptor does.
    pub fn is_in_place(&self) -> bool {
        self.genre == IN_PLACE
    }

    pub fn derived(&self) -> Option<&DerivedType> {
        self.derived.first(1).first()
    }

    pub fn element_bytes(&self) -> usize {
        const COMPLEX: u8 = 3;
        const CHARACTER: u8 = 4;
        let part = self.derived().map_or(usize::from(self.kind).next_power_of_two(), |derived| derived.bytes);
        match self.category {
            COMPLEX => 2 * part,
            CHARACTER => self.characters.value as usize * part,
            _ => part,
        }
    }

    /// The lower bound and the extent of each dimension of a component that lies in place.
    pub fn bounds(&self) -> impl Iterator<Item = (isize, isize)> {
        let bounds = self.bounds.first(self.rank.into()).iter();
        bounds.map(|[lower, upper]| (lower.value, (upper.value - lower.value + 1).max(0)))
    }
}

// SAFETY: the tables are constants.
unsafe impl Sync for DerivedType {}

impl DerivedType {
    pub fn components(&self) -> &[Component] {
        const EXTENT: usize = 3;
        self.components.first(self.components.rest[EXTENT] as usize)
    }

    pub fn may_have(&self, which: Components) -> bool {
        which == Components::All || !self.needs_no_destruction
    }

    /// Gives `visit` the address of the descriptor of each such component of the object at `address`.
    pub fn holders(&self, which: Components, address: usize, visit: &mut impl FnMut(usize)) {
        for component in self.components() {
            let start = address + component.offset;
            match (component.genre, component.derived.first(1)) {
                (ALLOCATABLE, _) => visit(start),
                (POINTER, _) if which == Components::All => visit(start),
                (IN_PLACE, [inner]) if inner.may_have(which) => {
                    let count = component.bounds().map(|(_, extent)| extent as usize).product();
                    (0..count).for_each(|index| inner.holders(which, start + index * inner.bytes, visit));
                }
                _ => {}
            }
        }
    }
}
