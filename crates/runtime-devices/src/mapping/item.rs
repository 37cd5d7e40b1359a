//! What a directive asks of the table: a [`Batch`] of list [`Item`]s, and the address types that describe them.

use std::ffi::{CStr, c_char};
use std::fmt;

use ferry_abi::data::MapFlags;
use ferry_abi::plugin::DeviceAddress;

use super::{Link, MapError, Table};
use ferry_base::report::Site;

/// A batch of so few items is searched faster without an index.
const MOST_UNINDEXED: usize = 12;

/// The host addresses from `begin` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub begin: usize,
    pub end: usize,
}

impl Span {
    pub fn at(begin: usize, bytes: usize) -> Span {
        Span { begin, end: begin.saturating_add(bytes) }
    }

    /// The storage of a pointer.
    pub fn of_pointer(address: usize) -> Span {
        Span::at(address, size_of::<DeviceAddress>())
    }

    pub fn bytes(self) -> usize {
        self.end - self.begin
    }

    pub fn is_empty(self) -> bool {
        self.begin == self.end
    }

    pub fn or_first_byte(self) -> Span {
        Span::at(self.begin, self.bytes().max(1))
    }

    pub fn holds(self, other: Span) -> bool {
        self.begin <= other.begin && other.end <= self.end
    }

    /// Whether one of `spans`, which are in rising order and apart, holds it.
    pub fn lies_in(self, spans: &[Span]) -> bool {
        spans.get(spans.partition_point(|span| span.end <= self.begin)).is_some_and(|found| found.holds(self))
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.begin < other.end && other.begin < self.end
    }

    /// What the two share; they overlap.
    pub fn within(self, other: Span) -> Span {
        Span { begin: self.begin.max(other.begin), end: self.end.min(other.end) }
    }

    /// The smallest span that holds both.
    pub fn hull(self, other: Span) -> Span {
        Span { begin: self.begin.min(other.begin), end: self.end.max(other.end) }
    }
}

/// How host storage relates to one piece of device memory. Two are equal only for the same piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shift {
    distance: u64,
    pub(super) piece: DeviceAddress,
}

impl Shift {
    /// For managed memory, which is where it is.
    pub const NONE: Shift = Shift { distance: 0, piece: 0 };

    /// For the piece that begins at `device`.
    pub fn between(host: usize, device: DeviceAddress) -> Shift {
        Shift { distance: device.wrapping_sub(host as u64), piece: device }
    }

    pub fn apply(self, host: usize) -> DeviceAddress {
        self.distance.wrapping_add(host as u64)
    }

    pub fn undo(self, device: DeviceAddress) -> usize {
        device.wrapping_sub(self.distance) as usize
    }
}

/// A list item's text in the source, such as `a[0:n]`. It is one pointer, and is read only when shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Name(*const c_char);

// SAFETY: the text is immutable and in static storage.
unsafe impl Send for Name {}
// SAFETY: as for `Send`.
unsafe impl Sync for Name {}

impl Name {
    /// For storage that a routine was given.
    pub const NONE: Name = Name(std::ptr::null());

    pub const fn new(text: &'static CStr) -> Name {
        Name(text.as_ptr())
    }

    /// # Safety
    /// `text` is null or a C string that is never changed or freed.
    pub unsafe fn from_ptr(text: *const c_char) -> Name {
        Name(text)
    }

    pub fn as_ptr(self) -> *const c_char {
        self.0
    }

    /// Reads well in a sentence; storage with no name is shown by its address.
    pub fn or_address(self, address: usize) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.text() {
            None => write!(f, "the data at {address:#x}"),
            Some(text) => write!(f, "`{text}`"),
        })
    }

    pub fn text(self) -> Option<String> {
        // SAFETY: the constructors' contract.
        (self != Name::NONE).then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}

/// What follows a base pointer that starts a Fortran descriptor, and is attached along with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// 0 after a plain pointer.
    pub bytes: u16,
    /// The array has no storage, so the device is to have the host's descriptor as it is.
    pub is_vacant: bool,
    pub is_allocatable: bool,
    /// A hash of the bytes, which tells whether the device has them already.
    pub digest: u64,
}

/// One list item, as `__ferry_op_map` describes it.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub name: Name,
    pub flags: MapFlags,
    pub span: Span,
    pub base: usize,
    /// The address of the base pointer, if there is one.
    pub pointer: Option<usize>,
    pub bounds: Bounds,
    /// Whether it is a Fortran array that is neither allocatable nor a pointer, whose size only a declaration gives.
    pub is_plain_array: bool,
    /// Where entering found or put it.
    pub(super) shift: Option<Shift>,
    /// Whether entering raised its pointer's attach count.
    pub(super) attached: bool,
    /// Whether [`Table::fetch_results`] has planned its copy to the host.
    pub(super) fetched: bool,
}

impl Item {
    pub fn new(name: Name, flags: MapFlags, span: Span, base: usize, pointer: Option<usize>) -> Item {
        Item {
            name,
            flags,
            span,
            base,
            pointer,
            bounds: Bounds::default(),
            is_plain_array: false,
            shift: None,
            attached: false,
            fetched: false,
        }
    }
}

/// Whose reference counting applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rules {
    #[default]
    OpenMp,
    /// An OpenACC data or compute region.
    AccStructured,
    /// OpenACC's `enter data`, `exit data`, `update` and routines.
    AccDynamic,
}

/// The items of one directive. Their order does not matter.
pub struct Batch {
    pub site: Site,
    pub rules: Rules,
    /// Marks the entries that it uses; [`super::Plan::queues`] gives the marks back when they are removed.
    pub queues: u64,
    pub items: Vec<Item>,
    /// The pointer members that lead to the items, the outermost first.
    pub links: Vec<Link>,
    /// The table's clock when the batch entered, if it has.
    pub(super) entered: Option<u64>,
    pub(super) made_entries: bool,
    /// While entering, the numbers of the absent items; then of all, in the order of their bases. While
    /// leaving, the addresses of the entries that go.
    pub(super) chosen: Vec<usize>,
}

impl Batch {
    pub fn new(site: Site, rules: Rules) -> Batch {
        let (items, links, chosen) = Default::default();
        Batch { site, rules, queues: 0, items, links, entered: None, made_entries: false, chosen }
    }

    /// Empties the batch but keeps its memory.
    pub fn reset(&mut self, site: Site) {
        self.items.clear();
        self.links.clear();
        self.chosen.clear();
        (self.site, self.queues, self.entered, self.made_entries) = (site, 0, None, false);
    }

    pub fn retain(&mut self, keeps: impl Fn(&Item) -> bool) {
        self.items.retain(keeps);
        self.index_bases();
    }

    /// Whether entering found some item absent.
    pub fn made_entries(&self) -> bool {
        self.made_entries
    }

    /// Prepares [`Batch::locate_base`], once the batch has entered.
    #[inline]
    pub(super) fn index_bases(&mut self) {
        let items = &self.items;
        self.chosen.clear();
        if items.len() > MOST_UNINDEXED {
            self.chosen.extend(0..items.len());
            self.chosen.sort_unstable_by_key(|&number| (items[number].base, number));
        }
    }

    /// Where the items with this base are, if the batch has any on the device.
    #[inline(always)]
    pub fn locate_base(&self, table: &Table, base: usize) -> Result<Option<Shift>, MapError> {
        if self.items.len() <= MOST_UNINDEXED {
            return common_shift(table, self.items.iter().filter(|item| item.base == base));
        }
        let first = self.chosen.partition_point(|&number| self.items[number].base < base);
        let items = self.chosen[first..].iter().map(|&number| &self.items[number]);
        common_shift(table, items.take_while(|item| item.base == base))
    }
}

/// An item with no bytes counts only if all are such.
#[inline(always)]
fn common_shift<'i>(table: &Table, items: impl Iterator<Item = &'i Item>) -> Result<Option<Shift>, MapError> {
    let mut leader: Option<&Item> = None;
    for item in items.filter(|item| item.shift.is_some()) {
        match leader {
            Some(_) if item.span.is_empty() => {}
            Some(first) if !first.span.is_empty() => {
                if item.shift != first.shift {
                    return Err(MapError::apart(table.parts(first.span).chain(table.parts(item.span)), item));
                }
            }
            _ => leader = Some(item),
        }
    }
    Ok(leader.and_then(|item| item.shift))
}
