//! What a function or a call may do to memory.

use crate::{Attribute, Place, Value};

// The `memory` attribute has a bit for reading and one for writing each kind of location.
const READ_BITS: u64 = 0x5555_5555;
const WRITE_BITS: u64 = READ_BITS << 1;
/// The two bits of `inaccessiblemem`: state that no pointer reaches.
const HIDDEN_BITS: u64 = 0b1100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// Whether it may read or write memory that a pointer can reach.
    pub reads: bool,
    pub writes: bool,
    /// Whether it may change other state, as a volatile access does.
    pub writes_hidden: bool,
}

impl Attribute {
    /// `memory(inaccessiblemem: read)`.
    pub fn reads_hidden_state() -> Self {
        Self::number("memory", HIDDEN_BITS & READ_BITS)
    }

    /// `memory(inaccessiblemem: readwrite)`.
    pub fn changes_hidden_state() -> Self {
        Self::number("memory", HIDDEN_BITS)
    }
}

impl Value {
    /// What the attributes of this function, or of this call and its callee, allow.
    pub fn effects(self) -> Effects {
        let holders = [Some(self), self.callee().map(|callee| *callee)];
        let attributes = holders.into_iter().flatten().filter_map(|holder| holder.attribute(Place::Function, "memory"));
        let bits = attributes.fold(u64::MAX, |bits, attribute| bits & attribute.as_number());
        Effects {
            reads: bits & READ_BITS & !HIDDEN_BITS != 0,
            writes: bits & WRITE_BITS & !HIDDEN_BITS != 0,
            writes_hidden: bits & WRITE_BITS & HIDDEN_BITS != 0,
        }
    }
}
