//! Builds device operations: `__ferry_op_new`, then a `__ferry_op_map` for each piece of each list item.

use std::fmt::Display;

use ferry_abi::data::{DEFAULT_DEVICE, MapFlags};
use ferry_directive::{Item, Name};

use super::mapper::Expansion;
use super::path::{Piece, Role};
use crate::Outcome;
use crate::analysis::Construct;
use crate::clang::Type;
use crate::rewriter::{Rewriter, call};
use crate::source::quote;

/// What to do with a list item.
#[derive(Clone)]
pub struct Mapping<'a> {
    /// The operation's variable.
    pub op: &'a str,
    /// The item as the user wrote it.
    pub name: String,
    pub flags: MapFlags,
    /// How to map the pointers that lead to the item from inside structures and arrays, if at all.
    pub links: Option<MapFlags>,
    /// Whether the operation is an update, which neither allocates nor releases.
    pub is_update: bool,
    /// `None` for the default mapper.
    pub mapper: Option<&'a Name>,
    /// Where the mappers in sight are looked for.
    pub place: usize,
    pub(super) expanding: Vec<Expansion>,
}

impl<'a> Mapping<'a> {
    pub fn new(op: &'a str, construct: &Construct, name: &str, flags: MapFlags) -> Self {
        let (name, place) = (name.to_owned(), construct.range().start);
        Self { op, name, flags, links: None, is_update: false, mapper: None, place, expanding: Vec::new() }
    }
}

/// `DEFAULT_DEVICE` or another of the ABI's numbers, as C.
pub fn long_literal(value: i64) -> String {
    format!("(long){}UL", value as u64)
}

impl<'u> Rewriter<'u> {
    /// Starts an operation; returns its variable.
    pub fn operation(&mut self, construct: &Construct, device: Option<String>, flags: impl Display) -> String {
        let device = device.unwrap_or_else(|| long_literal(DEFAULT_DEVICE));
        self.define("void *", "op", call("op_new", &[&self.site(construct), &device, &flags]))
    }

    pub fn map_item(&mut self, construct: &Construct<'u>, item: &Item, mapping: &Mapping) -> Outcome {
        self.map_item_within(construct, item, mapping, None)
    }

    pub(super) fn map_item_within(
        &mut self,
        construct: &Construct<'u>,
        item: &Item,
        mapping: &Mapping,
        within: Option<&Piece>,
    ) -> Outcome {
        let path = self.path(construct, item)?;
        let mut mapping = mapping.clone();
        // A constant may be in read-only memory, and the device cannot have changed it.
        let is_constant = |ty: Type| ty.is_const() && path.pointers_followed() == 0;
        if path.element.is_some_and(is_constant) && !mapping.is_update {
            mapping.flags.remove(MapFlags::FROM);
        }
        self.pieces(&path, within, &mut |w, role, piece| match (role, mapping.links) {
            (Role::Data, _) => w.map_objects(construct, &piece, path.element, &mapping),
            (Role::Link | Role::Rows, links) => {
                links.into_iter().for_each(|flags| w.map_piece(&piece, &Mapping { flags, ..mapping.clone() }));
                Ok(())
            }
        })
    }

    /// Maps bytes, with no regard to mappers.
    pub fn map_piece(&mut self, piece: &Piece, mapping: &Mapping) {
        let (name, begin) = (quote(&mapping.name), self.void_address(&piece.first));
        self.call(
            "op_map",
            &[&mapping.op, &name, &mapping.flags.bits(), &begin, &piece.bytes, &piece.base, &piece.pointer],
        );
    }

    /// The piece that is all of an lvalue.
    pub fn whole(&self, lvalue: &str) -> Piece {
        let (bytes, base) = (format!("sizeof({lvalue})"), self.void_address(lvalue));
        Piece { first: lvalue.to_owned(), bytes, base, pointer: "0".into() }
    }

    /// Attaches the pointer `lvalue` to its target if both are present: a section of length zero.
    pub fn attach(&mut self, lvalue: &str, mapping: &Mapping) {
        let address = self.void_address(lvalue);
        let target = format!("*(const void *const *){address}");
        self.call(
            "op_map",
            &[&mapping.op, &quote(&mapping.name), &mapping.flags.bits(), &target, &0, &target, &address],
        );
    }
}
