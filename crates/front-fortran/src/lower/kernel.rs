//! Launches a kernel: passes each variable that it uses as an argument, and declares it again inside.
//!
//! An array becomes an explicit-shape local wherever that means the same, so that its loops compile as C's do. If one
//! may have gaps, the kernel is written twice, and the second version reaches it through a pointer.

use ferry_abi::data::MapFlags;
use ferry_diag::Diagnostic;
use ferry_directive::meaning::direction;

use super::map::Mapping;
use super::shadow::{Shadow, Shape};
use crate::Outcome;
use crate::rewriter::{Arg, Region, Rewriter, emit};
use crate::symbols::{Storage, Type, Use, Variable, first_uses};
use crate::syntax::{Construct, Node, can_repeat};

/// How a variable reaches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// The kernel gets a copy of its own.
    Value,
    /// The kernel uses the variable's storage on the device, which a clause or an earlier directive provides.
    Address,
    /// The same, but mapped here with these flags.
    Mapped(MapFlags),
    /// The variable is in device memory already.
    DeviceAddress,
    /// The kernel only makes private copies like it.
    Shape,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub variable: Variable,
    pub passing: Passing,
    /// Whether no clause chose.
    pub is_implicit: bool,
}

pub struct Launch<'a> {
    pub construct: &'a Construct,
    pub op: &'a Arg,
    pub captures: &'a [Capture],
    pub uses: &'a [Use],
    /// The user's code in the kernel.
    pub code: &'a [Node],
}

/// What the kernel does to get one variable.
struct Reception {
    shadow: Shadow,
    /// A second shadow, and the statement that gives it its value or target.
    second: Option<(Shadow, String)>,
}

impl Rewriter<'_> {
    /// Whether kernels reach the variable with no argument: it is in the device's image.
    pub fn is_in_image(&self, variable: &Variable) -> bool {
        self.binding(variable.id).is_none() && self.declared.is_on_device(self.symbols, variable.id)
    }

    /// Whether a copy of the variable takes more than copying its bytes.
    pub fn owns_memory(&self, variable: &Variable) -> bool {
        variable.storage != Storage::Pointer && (variable.ty.is_class() || self.symbols.has_allocatables(variable.id))
    }

    /// The uses in a construct's region, and in those of its own clauses that take effect there.
    pub fn region_uses(&self, construct: &Construct) -> Vec<Use> {
        let inside = construct
            .directive
            .clauses
            .iter()
            .filter(|it| it.kind.privatises() || matches!(it.kind, ferry_directive::ClauseKind::Allocate { .. }));
        let own = self.symbols.uses_in_operands(construct, inside.flat_map(|clause| clause.operands()));
        let mut uses = self.uses(&construct.body);
        uses.extend(own.into_iter().map(|found| Use { variable: self.current(&found.variable), ..found }));
        self.symbols.hide(construct, &mut uses);
        uses
    }

    /// Whether a private copy can be declared with no look at the variable.
    pub fn has_constant_shape(&self, variable: &Variable) -> bool {
        let is_fixed = variable.fixed.is_some() && !variable.is_dynamic() && !variable.is_optional;
        is_fixed && self.symbols.element_bytes(variable).is_some() && !self.owns_memory(variable)
    }

    /// One capture for each variable of `uses`. `choose` is given the first use that is not of a private copy.
    pub fn captures(
        &self,
        uses: &[Use],
        mut choose: impl FnMut(&Use) -> Outcome<(Passing, bool)>,
    ) -> Outcome<Vec<Capture>> {
        let mut captures = Vec::new();
        for Use { variable, .. } in first_uses(uses) {
            let (passing, is_implicit) = match uses.iter().find(|it| it.variable.id == variable.id && !it.is_hidden) {
                Some(_) if variable.is_procedure_pointer() => (Passing::Value, true),
                Some(found) => choose(found)?,
                None if !self.has_constant_shape(variable) => (Passing::Shape, false),
                // Flang describes the original of a `local` array by its address.
                None if !variable.is_scalar() && self.is_localised(variable) => (Passing::Shape, false),
                None => continue,
            };
            captures.push(Capture { variable: variable.clone(), passing, is_implicit });
        }
        Ok(captures)
    }

    /// Adds the items for captures that no clause maps.
    pub fn map_captures(&mut self, launch: &Launch, is_deep: impl Fn(&Variable) -> bool) -> Outcome {
        for Capture { variable, passing, .. } in launch.captures {
            if self.is_moving_pointee(variable) {
                continue;
            }
            if *passing == Passing::Shape && self.owns_memory(variable) {
                // Its copies are allocated as its components are.
                let mapping = Mapping { is_deep: true, ..Mapping::new(launch.op, MapFlags::TO | MapFlags::IMPLICIT) };
                if let Some(path) = self.symbols.path(variable.clone(), &variable.name) {
                    self.map_path(launch.construct, &path, mapping)?;
                }
            }
            if let Passing::Mapped(flags) = *passing {
                let mapping = Mapping { is_deep: is_deep(variable), ..Mapping::new(launch.op, flags) };
                self.map_variable(launch.construct, variable, mapping)?;
            }
            if matches!(passing, Passing::Mapped(_) | Passing::Address) {
                self.attach_members(launch.op, variable, launch.uses);
            }
        }
        Ok(())
    }

    /// Finishes the operation by launching `body`.
    pub fn launch(&mut self, launch: &Launch, mut body: impl FnMut(&mut Self) -> Outcome) -> Outcome {
        self.explain(launch);
        let is_passed = |it: &&Capture| {
            matches!(it.passing, Passing::Value | Passing::DeviceAddress) || !self.is_in_image(&it.variable)
        };
        let captures: Vec<_> = launch.captures.iter().filter(is_passed).collect();
        let may_overlap = |it: &Variable| it.storage == Storage::Pointer || it.is_aliased;
        let is_in_place = |it: &&&Capture| it.passing != Passing::Value;
        // Flang sees no overlap between locals, so it would assign one array to another with no temporary.
        let has_overlap = captures.iter().filter(is_in_place).any(|it| may_overlap(&it.variable))
            && launch.uses.iter().any(|it| it.is_array);
        let moving: Vec<_> =
            captures.iter().map(|it| &it.variable).filter(|it| self.is_moving_pointee(it)).map(|it| it.id).collect();
        let needs_descriptor = |capture: &Capture| {
            let variable = &capture.variable;
            let is_asked = launch.uses.iter().any(|it| it.variable.id == variable.id && it.needs_descriptor);
            let is_pointer_copy =
                variable.storage == Storage::Pointer && matches!(capture.passing, Passing::Value | Passing::Shape);
            (variable.ty.is_class()
                || variable.storage == Storage::AssumedRank
                || variable.is_dynamic() && (is_asked || variable.is_optional)
                || has_overlap && may_overlap(variable)
                || is_pointer_copy)
                && !moving.contains(&variable.id)
                && (capture.passing != Passing::Value || variable.is_dynamic() || variable.ty.is_class())
        };
        let may_have_gaps = |it: &Capture| {
            !it.variable.is_contiguous
                && !matches!(it.passing, Passing::Value | Passing::Shape)
                && !needs_descriptor(it)
        };
        let strided: Vec<_> = captures.iter().filter(|it| may_have_gaps(it)).map(|it| &it.variable).collect();
        let general = |capture: &Capture| needs_descriptor(capture) || may_have_gaps(capture);
        if strided.is_empty() || !can_repeat(launch.code) {
            return self.block(|w| w.launch_version(launch, &captures, &general, &mut body));
        }
        let is_contiguous = self.contiguity(&strided);
        emit!(self, "if ({is_contiguous}) then");
        self.block(|w| w.launch_version(launch, &captures, &needs_descriptor, &mut body))?;
        emit!(self, "else");
        self.block(|w| w.launch_version(launch, &captures, &general, &mut body))?;
        emit!(self, "end if");
        Ok(())
    }

    fn launch_version(
        &mut self,
        launch: &Launch,
        captures: &[&Capture],
        has_descriptor: &dyn Fn(&Capture) -> bool,
        body: &mut dyn FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let (id, mut slots) = (Arg::number(self.fresh_number()), 0..);
        let any_alias = captures.iter().any(|capture| capture.variable.is_aliased);
        let (mut first, mut second, mut statements, mut rebound) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for capture in captures {
            let variable = &capture.variable;
            let presence = self.presence(variable);
            if capture.passing == Passing::Value
                && variable.is_scalar()
                && variable.ty.is_simple()
                && presence.is_none()
            {
                // The middle end passes on the value of any scalar that a kernel only reads.
                let ty = self.type_spec(variable, None)?;
                statements.push(format!("{} = {}", variable.name, self.define(&ty, "value", &variable.name)));
                second.push(Shadow::private(variable.clone(), Shape::default()));
                continue;
            }
            let slot = Arg::number(slots.next().unwrap_or(0));
            if variable.storage == Storage::AssumedRank {
                rebound.push([id.clone(), slot, self.pass_assumed_rank(launch, capture)?]);
                continue;
            }
            let slot = self.ask("mark_arg", &[id.clone(), slot]);
            let mut reception = self.pass(launch, capture, has_descriptor(capture), Arg::int(slot))?;
            for shadow in [&mut reception.shadow].into_iter().chain(reception.second.as_mut().map(|(shadow, _)| shadow))
            {
                shadow.variable.presence = presence.clone();
                shadow.variable.is_target |= any_alias;
                shadow.may_alias = shadow.variable.is_target;
            }
            first.push(reception.shadow);
            second.extend(reception.second.iter().map(|(shadow, _)| shadow.clone()));
            statements.extend(reception.second.map(|(_, statement)| statement));
        }
        let arguments = [self.site(launch.construct), launch.op.clone()];
        self.numbered_region("kernel", id, &arguments, |w| {
            rebound.iter().for_each(|arguments| w.call("mark_rebind", arguments));
            w.framed(Region::Kernel, |w| {
                w.shadowed(&[first, second].concat(), |w| {
                    statements.into_iter().for_each(|statement| w.line(statement));
                    body(w)
                })
            })
        })
    }

    /// Adds the argument that the kernel finds at `slot`.
    fn pass(&mut self, launch: &Launch, capture: &Capture, has_descriptor: bool, slot: Arg) -> Outcome<Reception> {
        let (op, is_value) = (launch.op.clone(), capture.passing == Passing::Value);
        let variable = &capture.variable;
        let shape = self.measure(variable);
        let is_deep_copy =
            is_value && (self.owns_memory(variable) || has_descriptor && variable.storage == Storage::Allocatable);
        let source = if is_deep_copy { &self.mapped_copy(launch, variable, &shape)? } else { variable };
        let placed = |variable, shape| Shadow { is_private: is_value, ..Shadow::placed(variable, shape, slot) };
        if !has_descriptor {
            match capture.passing {
                Passing::Value if variable.storage == Storage::AssumedSize => {
                    return Err(launch
                        .construct
                        .error(format!("`{}` cannot be copied, because its size is not known here", variable.name)));
                }
                Passing::Value if variable.is_procedure_pointer() => {
                    let none = self.define("integer(8)", "target", 0);
                    let exists = self.existence(variable);
                    let arguments = [Arg::reference(&none), Arg::address(variable), Arg::number(8)];
                    self.provided(exists.as_deref(), |w| w.call("copy", &arguments));
                    self.call("op_arg_copy", &[op, Arg::reference(none), Arg::number(8)])
                }
                Passing::Value if !is_deep_copy => {
                    self.call("fortran_arg_copy", &[op, Arg::descriptor(&variable.name)])
                }
                Passing::DeviceAddress => {
                    let address = self.get("address", &[Arg::base(&variable.name)]);
                    self.call("op_arg_value", &[op, Arg::reference(address), Arg::number(8)]);
                }
                _ => self.call("op_arg_address", &[op, Arg::address(source)]),
            }
            let storage = if variable.storage == Storage::AssumedSize { Storage::AssumedSize } else { Storage::Plain };
            return Ok(Reception { shadow: placed(Variable { storage, ..variable.plain() }, shape), second: None });
        }
        let descriptor = if variable.is_dynamic() { Arg::holder(source) } else { Arg::descriptor(&source.name) };
        self.call("fortran_arg_descriptor", &[op, descriptor, Arg::number(capture.passing != Passing::DeviceAddress)]);
        if variable.is_dynamic() || variable.rank == 0 {
            let storage = if variable.is_dynamic() { variable.storage } else { Storage::Pointer };
            return Ok(Reception { shadow: placed(variable.with_storage(storage), shape), second: None });
        }
        // A new descriptor counts from 1, so a second pointer restores the lower bounds.
        let pointer = variable.with_storage(Storage::Pointer);
        let raw = pointer.renamed(&self.fresh("array"));
        let lower: Vec<_> = shape.bounds.iter().map(|(lower, _)| format!("{lower}:")).collect();
        let statement = format!("{}({}) => {}", variable.name, lower.join(", "), raw.name);
        let second = Shadow { is_private: is_value, ..Shadow::private(pointer, shape.clone()) };
        Ok(Reception { shadow: placed(raw, shape), second: Some((second, statement)) })
    }

    /// Only a dummy argument can have assumed rank, so the kernel keeps the name and is given another descriptor for it.
    /// Returns the host's.
    fn pass_assumed_rank(&mut self, launch: &Launch, Capture { variable, passing, .. }: &Capture) -> Outcome<Arg> {
        let is_dynamic = ["ALLOCATABLE", "POINTER"].iter().any(|it| self.symbols.all[variable.id].has(it));
        if is_dynamic || variable.is_optional || matches!(passing, Passing::Value | Passing::Shape) {
            let message = format!(
                "a kernel cannot use the assumed-rank `{}` if it is private, optional, allocatable or a pointer",
                variable.name
            );
            return Err(Box::new(launch.construct.error(message).hint("put the construct inside `select rank`")));
        }
        let (descriptor, translates) = (Arg::descriptor(&variable.name), *passing != Passing::DeviceAddress);
        self.call("fortran_arg_descriptor", &[launch.op.clone(), descriptor.clone(), Arg::number(translates)]);
        Ok(descriptor)
    }

    /// Makes a copy on the host, with all that it owns, and maps that.
    fn mapped_copy(&mut self, launch: &Launch, variable: &Variable, shape: &Shape) -> Outcome<Variable> {
        let copy = Variable {
            is_optional: false,
            presence: None,
            is_target: true,
            ..variable.with_storage(Storage::Allocatable)
        };
        let copy = copy.renamed(&self.fresh("copy"));
        let ty = self.type_spec(
            &copy,
            shape.length.as_deref().filter(|_| !matches!(copy.ty, Type::Character { is_deferred: true, .. })),
        )?;
        self.declare(format!("{ty}, allocatable, target :: {}", copy.elements()));
        let exists = self.existence(variable);
        self.provided(exists.as_deref(), |w| emit!(w, "allocate({}, source={})", copy.name, variable.name));
        let mapping = Mapping { is_deep: true, ..Mapping::new(launch.op, MapFlags::TO) };
        self.symbols
            .path(copy.clone(), &copy.name)
            .map_or(Ok(()), |path| self.map_path(launch.construct, &path, mapping))?;
        Ok(copy)
    }

    /// Whether the launch reads a copy that lasts only as long as the construct's own code, so it cannot be deferred.
    pub fn has_host_copies(&self, captures: &[Capture]) -> bool {
        let is_copied = |it: &Variable| self.owns_memory(it) || it.storage == Storage::Allocatable;
        captures.iter().any(|capture| capture.passing == Passing::Value && is_copied(&capture.variable))
    }

    /// Says what each variable's treatment is, and why.
    fn explain(&mut self, Launch { construct, captures, .. }: &Launch) {
        self.remark(|_| {
            let title =
                Diagnostic::remark(format!("`{}` runs as a kernel", construct.name())).at(construct.place.location());
            captures.iter().fold(title, |remark, capture| {
                let treatment = match capture.passing {
                    Passing::Value => "is firstprivate: copied in, and never back".into(),
                    Passing::Address => "is mapped".into(),
                    Passing::Mapped(flags) if flags.contains(MapFlags::PRESENT) => "must be present".into(),
                    Passing::Mapped(flags) => format!("is mapped `{}`", direction(flags)),
                    Passing::DeviceAddress => "is in device memory".into(),
                    Passing::Shape => "is private".into(),
                };
                let reason =
                    if capture.is_implicit { "by default, since no clause names it" } else { "as a clause says" };
                remark.note(None, format!("`{}` {treatment}, {reason}", capture.variable.name))
            })
        });
    }
}
