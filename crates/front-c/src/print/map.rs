//! Adds data to a device operation: a `__ferry_op_map` for each piece of each item.

use ferry_abi::data::MapFlags;
use ferry_directive::{Item, Name};
use ferry_sema::plan::{self, Entry, Listed, Mapped, Value};

use super::mapper::Expansion;
use super::path::{Piece, Role};
use super::{Printer, call, emit};
use crate::Outcome;
use crate::analysis::{Construct, Storage};
use crate::clang::{Shape, Type};
use crate::source::quote;

/// What to do with one item. The fields that are not described are those of [`plan::Mapping`].
#[derive(Clone)]
pub struct Mapping<'a> {
    /// The operation.
    pub op: &'a str,
    /// The item as the user wrote it.
    pub name: String,
    pub flags: MapFlags,
    pub links: Option<MapFlags>,
    pub rows: Option<MapFlags>,
    pub is_update: bool,
    pub mapper: Option<&'a Name>,
    pub expanding: Vec<Expansion>,
}

impl<'a> Mapping<'a> {
    pub fn new(op: &'a str, name: &str, flags: MapFlags) -> Self {
        let (links, rows, mapper, expanding) = Default::default();
        Self { op, name: name.to_owned(), flags, links, rows, is_update: false, mapper, expanding }
    }
}

impl<'u> Printer<'u> {
    /// How messages name what is mapped, and an lvalue for it unless it has sections.
    fn describe(&self, what: &Mapped) -> (String, String) {
        match what {
            Mapped::Item(Listed { region, item }) => {
                let construct = self.table.construct(*region);
                (construct.text(item.span).to_owned(), self.expr(construct, item.span))
            }
            Mapped::Member(variable, names) => {
                let (variable, selected) = (self.variable(*variable), names.iter().map(|name| format!(".{name}")));
                let selected: String = selected.collect();
                (variable.name.clone() + &selected, self.spell(&variable) + &selected)
            }
            Mapped::Elements { pointer, .. } => {
                let pointer = self.variable(*pointer);
                (format!("{}[…]", pointer.name), self.spell(&pointer))
            }
        }
    }

    pub(super) fn map(&mut self, op: &Value, what: &Mapped, mapping: &plan::Mapping) -> Outcome {
        let &plan::Mapping { flags, ref mapper, is_update, components: _, links, rows } = mapping;
        let (op, (name, lvalue)) = (self.pointer(op)?, self.describe(what));
        let mapping = Mapping { links, rows, is_update, mapper: mapper.as_ref(), ..Mapping::new(&op, &name, flags) };
        match what {
            Mapped::Item(Listed { region, item }) => {
                self.block(|p| p.map_item(p.table.construct(*region), item, &mapping, None))?;
            }
            Mapped::Member(..) => self.map_piece(&self.whole(&lvalue), &mapping),
            Mapped::Elements { start, end, .. } => {
                let (start, end) = (self.integer(start)?, self.integer(end)?);
                let (first, base) = (format!("{lvalue}[{start}]"), format!("(const void *){lvalue}"));
                let bytes = format!("({end} - {start}) * (long)sizeof({first})");
                self.map_piece(&Piece { first, bytes, base, pointer: "0".into() }, &mapping);
            }
        }
        Ok(())
    }

    /// If the item's root lies in a larger item, `within` gives the base and pointer of that.
    pub(super) fn map_item(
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
        self.pieces(&path, within, &mut |p, role, piece| {
            let flags = match role {
                Role::Data => return p.map_objects(construct, &piece, path.element, &mapping),
                Role::Link => mapping.links,
                Role::Rows => mapping.rows,
            };
            if let Some(flags) = flags {
                p.map_piece(&piece, &Mapping { flags, ..mapping.clone() });
            }
            Ok(())
        })
    }

    /// Maps bytes, with no regard to mappers.
    pub(super) fn map_piece(&mut self, Piece { first, bytes, base, pointer }: &Piece, mapping: &Mapping) {
        let (name, begin) = (quote(&mapping.name), self.void_address(first));
        self.call(Entry::OpMap, &[&mapping.op, &name, &mapping.flags.bits(), &begin, bytes, base, pointer]);
    }

    /// The piece that is all of an lvalue.
    pub(super) fn whole(&self, lvalue: &str) -> Piece {
        let (bytes, base) = (format!("sizeof({lvalue})"), self.void_address(lvalue));
        Piece { first: lvalue.to_owned(), bytes, base, pointer: "0".into() }
    }

    pub(super) fn attach(&mut self, op: &Value, what: &Mapped, flags: MapFlags) -> Outcome {
        let (op, (name, lvalue)) = (self.pointer(op)?, self.describe(what));
        let address = self.void_address(&lvalue);
        let target = format!("*(const void *const *){address}");
        if self.is_cxx() {
            let keyword = if self.request.is_modern_cxx() { "if constexpr" } else { "if" };
            emit!(self, "{keyword} (__is_pointer(__typeof__({lvalue})))");
        }
        self.call(Entry::OpMap, &[&op, &quote(&name), &flags.bits(), &target, &0, &target, &address]);
        Ok(())
    }

    pub(super) fn use_device(&mut self, op: &Value, items: &[(Listed, bool)], flags: MapFlags) -> Outcome {
        let op = self.pointer(op)?;
        for (Listed { region, item }, means_target) in items {
            let construct = self.table.construct(*region);
            let variable = match self.program.root_variable(construct, item) {
                Some(root) if root.storage != Storage::This => root,
                _ => self.program.item_variable(construct, item)?,
            };
            let (ty, own) = (self.type_of(&variable), self.void_address(&self.spell(&variable)));
            let follows = *means_target || !item.steps.is_empty() && item.root_name().is_some() || item.has_section();
            let is_pointer = match variable.shape {
                Shape::Unknown if follows => format!("__is_pointer({ty})"),
                shape => u8::from(follows && shape == Shape::Pointer).to_string(),
            };
            let base = format!("{is_pointer} ? *(const void *const *){own} : {own}");
            let address = call(Entry::OpDeviceAddress, &[&op, &quote(construct.text(item.span)), &flags.bits(), &base]);
            let address = self.define("void *", "device", address);
            if variable.shape == Shape::Pointer && follows {
                let name = self.bind_local(&variable);
                emit!(self, "{ty} {name} = ({ty}){address};");
            } else {
                self.bind_pointer(&variable, &ty, &format!("({is_pointer} ? (void *)&{address} : {address})"), false);
            }
        }
        Ok(())
    }
}
