//! Adds list items to a device operation. The runtime reads each item's extent from its descriptor.

use ferry_abi::data::{DEFAULT_DEVICE, MapFlags, OpFlags};

use super::shadow::{Shadow, Shape};
use crate::Outcome;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::symbols::{Path, Storage, Use, Variable};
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
        let holder = path.parts.iter().rev().map(|part| &part.object).find(|object| object.is_dynamic());
        let holder_arg = holder.map_or(Arg::number(0), Arg::holder);
        let name = self.text(code);
        // Flang tests for an absent or unallocated variable only when it is passed whole.
        let outermost = Some(path.root()).filter(|_| !path.is_whole_variable() || path.root().presence.is_some());
        let exists = outermost.and_then(|root| self.existence(root));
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
        self.provided(exists.as_deref(), |w| w.call("fortran_map", &arguments));
        Ok(())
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
        let (name, base, none) = (self.text(&array.name), Arg::base(&array.name), Arg::number(0));
        self.call(
            "op_map",
            &[mapping.op.clone(), name, Arg::number(flags.bits()), base.clone(), none.clone(), base, none],
        );
        Ok(())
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

    /// Attaches the components that `uses` reach to whatever of their targets is present, so that a structure mapped
    /// later than its arrays still leads to them.
    pub fn attach_members(&mut self, op: &Arg, variable: &Variable, uses: &[Use]) {
        let own = uses.iter().filter(|found| found.variable.id == variable.id && variable.rank == 0);
        let members: std::collections::BTreeSet<_> = own.filter_map(|found| found.member.as_ref()).collect();
        let paths = members.into_iter().filter_map(|member| self.path(&format!("{}%{member}", variable.name)));
        let holders: Vec<_> = paths.map(|path| path.last().object.clone()).filter(Variable::is_dynamic).collect();
        if !holders.is_empty() {
            let exists = self.existence(variable);
            let mapping = Mapping::new(op, MapFlags::IMPLICIT);
            self.provided(exists.as_deref(), |w| holders.iter().for_each(|holder| w.attach(holder, mapping)));
        }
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
