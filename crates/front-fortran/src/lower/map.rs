//! Adds list items to a device operation. The runtime reads each item's extent from its descriptor.

use std::collections::BTreeMap;

use ferry_abi::data::{DEFAULT_DEVICE, MapFlags, OpFlags};

use super::shadow::{Shadow, Shape, storage_of};
use crate::Outcome;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::symbols::{Access, Path, Storage, Type, Use, Variable};
use crate::syntax::Construct;

pub const BOTH_WAYS: MapFlags = MapFlags::TO.union(MapFlags::FROM);

#[derive(Clone, Copy)]
pub struct Mapping<'a> {
    pub op: &'a Arg,
    pub flags: MapFlags,
    /// Whether allocatable components go along, as in OpenMP.
    pub is_deep: bool,
    pub is_update: bool,
}

impl<'a> Mapping<'a> {
    pub fn new(op: &'a Arg, flags: MapFlags) -> Self {
        Self { op, flags, is_deep: false, is_update: false }
    }
}

impl Rewriter<'_> {
    /// Starts an operation on `device`, or else the default one. It runs on the host if `on_host` holds.
    pub fn operation(
        &mut self,
        construct: &Construct,
        device: Option<String>,
        flags: OpFlags,
        on_host: Option<&str>,
    ) -> Arg {
        let flags = match on_host {
            Some(on_host) => {
                let word = self.define("integer(8)", "flags", flags.bits());
                emit!(self, "if ({on_host}) {word} = {}", (flags | OpFlags::HOST).bits());
                Arg::int(word)
            }
            None => Arg::number(flags.bits()),
        };
        let arguments = [self.site(construct), Arg::int(device.unwrap_or(literal(DEFAULT_DEVICE))), flags];
        Arg::int(self.get("op_new", &arguments))
    }

    pub fn map_path(&mut self, construct: &Construct, path: &Path, mapping: Mapping) -> Outcome {
        let (code, last) = (&path.code, path.last());
        if let Some(part) = path.parts[..path.parts.len() - 1].iter().find(|part| part.is_array() && !mapping.is_update)
        {
            return Err(construct.error(format!(
                "`{code}` cannot be mapped, because `{}` is an array of structures",
                part.object.name
            )));
        }
        if last.object.storage == Storage::AssumedSize && last.subscripts.is_empty() {
            return self.map_assumed_size(construct, &last.object, mapping);
        }
        if last.object.is_procedure_pointer() {
            self.map_bytes(code, Arg::address(&last.object), 8, mapping);
            return Ok(());
        }
        let holder = path.parts.iter().rev().map(|part| &part.object).find(|object| object.is_dynamic());
        let holder_arg = holder.map_or(Arg::number(0), Arg::holder);
        let name = self.text(code);
        let (op, flags) = (mapping.op.clone(), Arg::number(mapping.flags.bits()));
        let base = Arg::base(&holder.unwrap_or(path.root()).name);
        let arguments = [
            op,
            name,
            flags,
            Arg::descriptor(self.user_code(code)),
            base,
            holder_arg,
            Arg::number(mapping.is_deep),
            Arg::number(mapping.is_update),
        ];
        self.where_reachable(path, |w| w.call("fortran_map", &arguments));
        Ok(())
    }

    /// Writes `contents` so that it runs only if the designator can be evaluated: all that it selects from has storage.
    pub fn where_reachable(&mut self, path: &Path, contents: impl FnOnce(&mut Self)) {
        // Flang tests for an absent or unallocated variable only when it is passed whole, and not for both.
        let last = &path.last().object;
        let is_whole = path.code == last.name && last.presence.is_none() && !(last.is_optional && last.is_dynamic());
        let mut depth = 0;
        for part in &path.parts[..path.parts.len() - usize::from(is_whole)] {
            if let Some(exists) = self.existence(&part.object) {
                emit!(self, "if ({exists}) then");
                depth += 1;
            }
        }
        contents(self);
        (0..depth).for_each(|_| emit!(self, "end if"));
    }

    /// With no size to go by, all that can be asked is that the array's start is present.
    fn map_assumed_size(&mut self, construct: &Construct, array: &Variable, mapping: Mapping) -> Outcome {
        let moves = mapping.flags.intersects(BOTH_WAYS) || mapping.flags.is_empty();
        if moves && !mapping.flags.contains(MapFlags::IMPLICIT) {
            let error =
                construct.error(format!("`{}` cannot be mapped, because its size is not known here", array.name));
            return Err(Box::new(error.hint(format!("map a section, as in `{}(1:n)`", array.name))));
        }
        let flags = (mapping.flags - BOTH_WAYS) | MapFlags::IMPLICIT;
        self.map_bytes(&array.name, Arg::base(&array.name), 0, Mapping { flags, ..mapping });
        Ok(())
    }

    fn map_bytes(&mut self, name: &str, start: Arg, bytes: u64, mapping: Mapping) {
        let (op, flags, bytes) = (mapping.op.clone(), Arg::number(mapping.flags.bits()), Arg::number(bytes as i64));
        let arguments = [op, self.text(name), flags, start.clone(), bytes, start, Arg::number(0)];
        self.call("op_map", &arguments);
    }

    /// Gives all of a common block one piece of device memory, since other procedures may divide it differently. Its
    /// variables are items too, and they move the data.
    pub fn map_common_block(&mut self, name: &str, members: &[Path], mapping: Mapping) {
        let Some(first) = members.first().map(Path::root) else { return };
        let is_shadowed = members.iter().any(|it| self.binding(it.root().id).is_some());
        let only_looks = mapping.flags.intersects(MapFlags::PRESENT | MapFlags::IF_PRESENT);
        if let Some(block) = self.symbols.common_block(first.id).filter(|_| name.starts_with('/'))
            && !(is_shadowed || only_looks || mapping.is_update)
        {
            let flags = (mapping.flags - BOTH_WAYS - MapFlags::ALWAYS) | MapFlags::IMPLICIT;
            self.map_bytes(name, storage_of(first), self.symbols.all[block].bytes, Mapping { flags, ..mapping });
        }
    }

    pub fn map_variable(&mut self, construct: &Construct, variable: &Variable, mapping: Mapping) -> Outcome {
        let path = self.symbols.path(variable.clone(), &variable.name);
        path.map_or(Ok(()), |path| match mapping.is_deep {
            true => self.map_through(construct, &path, None, mapping),
            false => self.map_path(construct, &path, mapping),
        })
    }

    /// Attaches an allocatable or a pointer to its target on the device, or on leaving detaches it.
    pub fn attach(&mut self, holder: &Variable, mapping: Mapping) {
        let arguments =
            [mapping.op.clone(), self.text(&holder.name), Arg::number(mapping.flags.bits()), Arg::holder(holder)];
        self.call("fortran_attach", &arguments);
    }

    /// The parts of a structure that `uses` lead through, by name, as far as no subscript selects them. With each comes
    /// whether the uses may go on to anything that it owns.
    fn reached_parts(&self, variable: &Variable, uses: &[Use], follows_pointers: bool) -> Vec<(Path, bool)> {
        let mut reached = BTreeMap::new();
        for found in uses.iter().filter(|found| found.variable.id == variable.id && !found.is_hidden) {
            // It is no path if it calls a procedure that is bound to the type.
            let Some(path) = self.path(&found.code).or_else(|| self.path(&variable.name)) else { continue };
            for (number, part) in path.parts.iter().map(|part| &part.object).enumerate() {
                let rest = &path.parts[number + 1..];
                let is_end = rest.is_empty() || part.rank > 0;
                let is_structure = |object: &Variable| matches!(object.ty, Type::Derived { .. });
                let goes_on = is_structure(&path.last().object) || rest.iter().any(|it| it.object.is_dynamic());
                *reached.entry(part.name.clone()).or_insert(false) |= is_end && goes_on;
                // A pointer that the region does not really follow may be undefined.
                if is_end || number > 0 && part.storage == Storage::Pointer && !follows_pointers {
                    break;
                }
            }
        }
        reached.into_iter().filter_map(|(name, is_deep)| Some((self.path(&name)?, is_deep))).collect()
    }

    /// Attaches the components that `uses` reach to whatever of their targets is present, so that a structure mapped
    /// later than its arrays still leads to them.
    pub fn attach_members(&mut self, op: &Arg, variable: &Variable, uses: &[Use]) {
        for (path, _) in self.reached_parts(variable, uses, false) {
            let holder = &path.last().object;
            if path.parts.len() > 1 && holder.is_dynamic() {
                self.where_reachable(&path, |w| {
                    // A pointer with no target is left alone, so that the kernel may give it one.
                    let has_target = if holder.storage == Storage::Pointer { w.existence(holder) } else { None };
                    w.provided(has_target.as_deref(), |w| w.attach(holder, Mapping::new(op, MapFlags::IMPLICIT)));
                });
            }
        }
    }

    /// Maps the components that `uses` reach, for a region that has no clauses to do that.
    pub fn map_reached(&mut self, construct: &Construct, op: &Arg, variable: &Variable, uses: &[Use]) -> Outcome {
        for (path, is_deep) in self.reached_parts(variable, uses, true) {
            let member = path.parts.get(1).and_then(|part| part.object.name.rsplit('%').next());
            let is_changed = uses.iter().any(|it| {
                let is_apart = it.member.as_deref().zip(member).is_some_and(|(one, other)| one != other);
                it.variable.id == variable.id && it.access != Access::Read && !is_apart
            });
            let flags = if is_changed { BOTH_WAYS } else { MapFlags::TO } | MapFlags::IMPLICIT;
            if is_deep || path.parts.len() > 1 && path.last().object.is_dynamic() {
                self.map_path(construct, &path, Mapping { is_deep, ..Mapping::new(op, flags) })?;
            }
        }
        Ok(())
    }

    /// A shadow of the variable that lies in its storage on the device of the open operation `op`.
    pub fn device_shadow(
        &mut self,
        construct: &Construct,
        op: &Arg,
        variable: &Variable,
        flags: MapFlags,
    ) -> Outcome<Shadow> {
        let arguments = [op.clone(), self.text(&variable.name), Arg::number(flags.bits()), Arg::base(&variable.name)];
        let (address, exists) = (self.define("integer(8)", "device", 0), self.existence(variable));
        let device = self.ask("op_device_address", &arguments);
        self.provided(exists.as_deref(), |w| emit!(w, "{address} = {device}"));
        let (shape, presence) = (self.measure(variable), self.presence(variable));
        if variable.is_dynamic() && !variable.is_optional {
            return Ok(self.redirected(variable, &address, shape));
        }
        self.require_contiguous(construct, variable)?;
        Ok(Shadow::placed(Variable { presence, ..variable.plain() }, shape, Arg::int(address)))
    }

    /// A shadow of an allocatable or a pointer whose descriptor is a copy with another base.
    fn redirected(&mut self, variable: &Variable, base: &str, shape: Shape) -> Shadow {
        let words = self.symbols.all[variable.id].bytes.max(24 + 24 * variable.rank as u64) / 8;
        let copy = self.fresh("descriptor");
        self.declare(format!("integer(8) :: {copy}({words})"));
        self.call("copy", &[Arg::reference(&copy), Arg::holder(variable), Arg::number(8 * words as i64)]);
        emit!(self, "{copy}(1) = {base}");
        Shadow::placed(variable.clone(), shape, Arg::reference(copy))
    }

    /// For an optional argument, an integer that is 0 if it is absent.
    pub fn presence(&mut self, variable: &Variable) -> Option<String> {
        let flag = variable.is_optional.then(|| self.define("integer(8)", "present", 0));
        flag.iter()
            .for_each(|flag| self.with_intrinsics("present", format!("if (present({})) {flag} = 1", variable.name)));
        flag.or(variable.presence.clone())
    }

    /// A logical variable: none of the arrays has gaps.
    pub fn contiguity(&mut self, arrays: &[&Variable]) -> String {
        let holds = self.define("logical", "contiguous", ".true.");
        for array in arrays {
            let exists = self.existence(array);
            let test = format!("if (.not. is_contiguous({})) {holds} = .false.", array.name);
            self.provided(exists.as_deref(), |w| w.with_intrinsics("is_contiguous", test));
        }
        holds
    }

    pub fn require_contiguous(&mut self, construct: &Construct, array: &Variable) -> Outcome {
        if array.is_contiguous {
            return Ok(());
        }
        let has_gaps = format!(".not. {}", self.contiguity(&[array]));
        self.fail_if(
            construct,
            &has_gaps,
            format!("`{}` must be contiguous here, and is not", self.symbols.all[array.id].name),
        )
    }
}
