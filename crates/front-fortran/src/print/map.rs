//! Adds list items to a device operation. The runtime reads each item's extent from its descriptor.

use ferry_abi::data::{Components, MapFlags};
use ferry_directive::Leaf;
use ferry_sema::plan::{self, Entry, Mapped, Value};

use super::{Arg, Printer, emit};
use crate::Outcome;
use crate::source::text::name;
use crate::support::GENERATED;
use crate::symbols::{Path, PathPart, Storage, Variable};

pub const BOTH_WAYS: MapFlags = MapFlags::TO.union(MapFlags::FROM);

#[derive(Clone, Copy)]
pub struct Mapping<'a> {
    pub op: &'a Arg,
    pub flags: MapFlags,
    pub components: Components,
    pub is_update: bool,
}

impl<'a> Mapping<'a> {
    pub fn new(op: &'a Arg, flags: MapFlags) -> Self {
        Self { op, flags, components: Components::None, is_update: false }
    }
}

impl Printer<'_> {
    fn mapped_paths(&self, what: &Mapped) -> Vec<Path> {
        match what {
            Mapped::Item(item) => self.paths(item),
            Mapped::Member(variable, names) => {
                let root = self.variable(*variable);
                let code = [std::slice::from_ref(&root.name), names].concat().join("%");
                self.symbols.path(root, &code).into_iter().collect()
            }
            Mapped::Elements { .. } => unreachable!("only C has pointer arithmetic"),
        }
    }

    pub(super) fn map(&mut self, op: &Value, what: &Mapped, wanted: &plan::Mapping) -> Outcome {
        let &plan::Mapping { flags, ref mapper, is_update, components, links: _, rows: _ } = wanted;
        let (op, mut paths) = (&self.argument(op)?, self.mapped_paths(what));
        let mapping = Mapping { op, flags, components, is_update };
        if let Mapped::Item(listed) = what {
            let construct = self.table.construct(listed.region);
            if construct.directive.has(Leaf::AccDeclare) {
                paths.retain(|path| !self.has_own_mirror(path.root()));
            }
            if listed.item.root_name().is_none() {
                self.map_common_block(&construct.code(listed.item.span), &paths, mapping);
            }
        }
        paths.iter().try_for_each(|path| self.map_through(path, mapper.as_ref().map(|name| &*name.text), mapping))
    }

    /// Gives all of a common block one piece of device memory, since other procedures may divide it differently. Its
    /// variables are items too, and they move the data.
    fn map_common_block(&mut self, name: &str, members: &[Path], mapping: Mapping) {
        let Some(first) = members.first().map(Path::root) else { return };
        let is_shadowed = members.iter().any(|it| self.binding(it.root().id).is_some());
        let only_looks = mapping.is_update || mapping.flags.intersects(MapFlags::PRESENT | MapFlags::IF_PRESENT);
        if let Some(block) = self.symbols.common_block(first.id).filter(|_| !is_shadowed && !only_looks) {
            let flags = (mapping.flags - BOTH_WAYS - MapFlags::ALWAYS) | MapFlags::IMPLICIT;
            self.map_bytes(name, Arg::storage(first), self.symbols.all[block].bytes, Mapping { flags, ..mapping });
        }
    }

    fn map_bytes(&mut self, name: &str, start: Arg, bytes: u64, mapping: Mapping) {
        let (op, flags, bytes) = (mapping.op.clone(), Arg::number(mapping.flags.bits()), Arg::number(bytes as i64));
        let arguments = [op, self.text(name), flags, start.clone(), bytes, start, Arg::number(0)];
        self.call(Entry::OpMap, &arguments);
    }

    /// Maps what `path` designates, with no mapper.
    pub(super) fn map_path(&mut self, path: &Path, mapping: Mapping) -> Outcome {
        let (code, last) = (&path.code, path.last());
        if let Some(part) = path.parts[..path.parts.len() - 1].iter().find(|part| part.is_array() && !mapping.is_update)
        {
            let array = &part.object.name;
            return Err(self.error(format!("`{code}` cannot be mapped, because `{array}` is an array of structures")));
        }
        if last.object.storage == Storage::AssumedSize && last.subscripts.is_empty() {
            return self.map_assumed_size(&last.object, mapping);
        }
        if last.object.is_procedure_pointer() {
            self.map_bytes(code, Arg::address(&last.object), 8, mapping);
            return Ok(());
        }
        let holder = path.parts.iter().rev().map(|part| &part.object).find(|object| object.is_dynamic());
        let (part, outer) = (self.user_code(code), holder.unwrap_or(path.root()));
        // With no base, the runtime takes the part's own.
        let (part, base) = match holder {
            _ if part != outer.name => (Arg::descriptor(part), Arg::address(outer)),
            Some(whole) => (Arg::holder(whole), Arg::number(0)),
            None => (Arg::descriptor(part), Arg::number(0)),
        };
        let arguments = [
            mapping.op.clone(),
            self.name_in_messages(path),
            Arg::number(mapping.flags.bits()),
            part,
            base,
            holder.map_or(Arg::number(0), Arg::holder),
            Arg::number(mapping.components as i64),
            Arg::number(mapping.is_update),
        ];
        self.where_reachable(path, |p| p.call(Entry::FortranMap, &arguments));
        Ok(())
    }

    /// The designator, under the name that the user knows.
    fn name_in_messages(&mut self, path: &Path) -> Arg {
        let (own, rest) = (&self.symbols.all[path.root().id].name, name(&path.code).1);
        match path.code.starts_with(GENERATED) {
            true if own.starts_with(GENERATED) => self.text("(temporary)"),
            true => self.text(format!("{own}{rest}")),
            false => self.text(&path.code),
        }
    }

    /// Writes `contents` so that it runs only if the designator can be evaluated: all that it selects from has storage.
    fn where_reachable(&mut self, path: &Path, contents: impl FnOnce(&mut Self)) {
        // Flang tests for an absent or unallocated variable only when it is passed whole.
        let last = &path.last().object;
        let is_whole = path.code == last.name && last.presence.is_none();
        self.where_stored(&path.parts[..path.parts.len() - usize::from(is_whole)], contents);
    }

    /// Writes `contents` so that it runs only if each of a designator's `parts` has storage.
    pub(super) fn where_stored(&mut self, parts: &[PathPart], contents: impl FnOnce(&mut Self)) {
        let mut depth = 0;
        for part in parts {
            if let Some(exists) = self.existence(&part.object) {
                emit!(self, "if ({exists}) then");
                depth += 1;
            }
        }
        contents(self);
        for _ in 0..depth {
            emit!(self, "end if");
        }
    }

    /// With no size to go by, all that can be asked is that the array's start is present.
    fn map_assumed_size(&mut self, array: &Variable, mapping: Mapping) -> Outcome {
        let moves = mapping.flags.intersects(BOTH_WAYS) || mapping.flags.is_empty();
        let is_map_clause = mapping.components == Components::Allocatable && !mapping.is_update;
        if moves && !is_map_clause && !mapping.flags.contains(MapFlags::IMPLICIT) {
            let error = self.error(format!("`{}` cannot be mapped, because its size is not known here", array.name));
            return Err(Box::new(error.hint(format!("map a section, as in `{}(1:n)`", array.name))));
        }
        let flags = (mapping.flags - BOTH_WAYS) | MapFlags::IMPLICIT;
        self.map_bytes(&array.name, Arg::base(&array.name), 0, Mapping { flags, ..mapping });
        Ok(())
    }

    /// Attaches an allocatable or a pointer to its target on the device, or on leaving detaches it.
    pub(super) fn attach(&mut self, op: &Value, what: &Mapped, flags: MapFlags) -> Outcome {
        let (op, is_implicit) = (self.argument(op)?, flags.contains(MapFlags::IMPLICIT));
        for path in self.mapped_paths(what) {
            let holder = &path.last().object;
            // A pointer that the region does not really follow may be undefined.
            let mut between = path.parts.iter().skip(1).rev().skip(1);
            if is_implicit && between.any(|part| part.object.storage == Storage::Pointer) {
                continue;
            }
            let descriptor = match self.holder_behind(&path) {
                Some(address) => Arg::int(address),
                None if holder.is_dynamic() => Arg::holder(holder),
                None => return Err(self.error(format!("`{}` is neither a pointer nor allocatable", path.code))),
            };
            let arguments = [op.clone(), self.text(&holder.name), Arg::number(flags.bits()), descriptor];
            self.where_reachable(&path, |p| {
                // A pointer with no target is left alone, so that the kernel may give it one.
                let has_target =
                    if is_implicit && holder.storage == Storage::Pointer { p.existence(holder) } else { None };
                p.provided(has_target.as_deref(), |p| p.call(Entry::FortranAttach, &arguments));
            });
        }
        Ok(())
    }
}
