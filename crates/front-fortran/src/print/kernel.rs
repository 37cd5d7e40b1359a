//! Launches a kernel: passes each variable that it uses as an argument, and declares it again inside.
//!
//! An array becomes an explicit-shape local wherever that means the same, so that its loops compile as C's do. If one
//! may have gaps, the kernel is written twice, and the second version reaches it through a pointer. Code that is not
//! optimised has only that one.

use ferry_abi::data::{Components, MapFlags};
use ferry_sema::Access;
use ferry_sema::facts::{Class, StmtId};
use ferry_sema::plan::{Capture, Entry, Marker, Op, Passing, Value};

use super::map::Mapping;
use super::shadow::Shadow;
use super::shape::Shape;
use super::{Arg, Primitive, Printer, emit};
use crate::Outcome;
use crate::symbols::{Path, Storage, Type, Variable};

/// One variable's way to a kernel.
#[derive(Clone)]
struct Argument {
    variable: Variable,
    passing: Passing,
    /// Whether the kernel gets a descriptor, and not just the elements' address.
    has_descriptor: bool,
    is_unaliased: bool,
}

impl Argument {
    fn is_copied(&self) -> bool {
        matches!(self.passing, Passing::Value | Passing::Translated | Passing::ValueUnlessPresent)
    }

    fn may_have_gaps(&self) -> bool {
        !self.variable.is_contiguous && !self.is_copied() && self.passing != Passing::Shape && !self.has_descriptor
    }
}

/// A Fortran variable's type is always known.
fn passing(capture: &Capture) -> Passing {
    capture.passing[0]
}

fn may_overlap(variable: &Variable) -> bool {
    variable.storage == Storage::Pointer || variable.is_aliased
}

impl<'p> Printer<'p> {
    /// Whether a private copy can be declared with no look at the variable.
    pub(super) fn has_constant_shape(&self, variable: &Variable) -> bool {
        let is_plain = !variable.is_dynamic() && !variable.is_optional && !self.owns_memory(variable);
        is_plain && self.symbols.fixed_bytes(variable).is_some()
    }

    pub(super) fn map_captures(&mut self, op: &Value, captures: &[Capture]) -> Outcome {
        let op = &self.argument(op)?;
        for capture in captures {
            let path = Path::whole(self.variable(capture.variable));
            if let Passing::Mapped(flags) = passing(capture)
                && !self.is_moving_pointee(path.root())
            {
                self.map_through(&path, None, Mapping { components: capture.components, ..Mapping::new(op, flags) })?;
            }
        }
        Ok(())
    }

    pub(super) fn launch(&mut self, op: &Value, captures: &'p [Capture], code: &[StmtId], body: &'p [Op]) -> Outcome {
        let op = &self.argument(op)?;
        let copied = captures.iter().filter(|capture| passing(capture) == Passing::Value);
        self.with_sections(copied.map(|it| (it.variable, it.section.as_ref(), true)).collect(), |p| {
            let mut arguments = p.kernel_arguments(captures, code);
            let strided: Vec<_> = arguments.iter().filter(|it| it.may_have_gaps()).map(|it| &it.variable).collect();
            let has_versions = p.specialises && !strided.is_empty();
            if has_versions {
                emit!(p, "if ({}) then", p.contiguity(&strided));
                p.block(|p| p.launch_version(op, &arguments, body))?;
                emit!(p, "else");
            }
            for argument in &mut arguments {
                argument.has_descriptor |= argument.may_have_gaps();
            }
            p.block(|p| p.launch_version(op, &arguments, body))?;
            if has_versions {
                emit!(p, "end if");
            }
            Ok(())
        })
    }

    fn kernel_arguments(&self, captures: &[Capture], code: &[StmtId]) -> Vec<Argument> {
        let mut arguments = Vec::new();
        for capture in captures {
            let (variable, passing) = (self.variable(capture.variable), passing(capture));
            if !capture.is_in_image && (passing != Passing::Shape || !self.has_constant_shape(&variable)) {
                let is_reallocated = code.iter().any(|&it| self.program.may_reallocate(capture.variable, it));
                let is_model = passing == Passing::Shape || passing == Passing::Value && is_reallocated;
                let has_descriptor = is_model && variable.storage == Storage::Allocatable && capture.section.is_none();
                let is_unaliased = self.program[capture.variable].is_unaliased();
                arguments.push(Argument { variable, passing, has_descriptor, is_unaliased });
            }
        }
        // Flang sees no overlap between locals, so it would assign one array to another with no temporary.
        let mut uses = code.iter().flat_map(|&statement| self.program.uses_in(statement));
        let has_overlap = arguments.iter().any(|it| !it.is_copied() && may_overlap(&it.variable))
            && uses.any(|it| it.access != Access::Inquire && it.place.is_some_and(|it| it.ty.class == Class::Array));
        let described = self.described_in(code);
        for argument in &mut arguments {
            let variable = &argument.variable;
            let is_own = argument.is_copied() || argument.passing == Passing::Shape;
            argument.has_descriptor |= match variable.storage {
                _ if self.is_moving_pointee(variable) => false,
                _ if variable.ty.is_class() => true,
                Storage::AssumedRank => true,
                Storage::Pointer if is_own || has_overlap => true,
                Storage::Pointer | Storage::Allocatable => variable.is_optional || described.contains(&variable.id),
                _ => has_overlap && variable.is_aliased && !argument.is_copied(),
            };
        }
        arguments
    }

    fn launch_version(&mut self, op: &Arg, arguments: &[Argument], body: &'p [Op]) -> Outcome {
        let (id, mut slots) = (Arg::number(self.support.fresh_number()), 0..);
        let any_alias = arguments.iter().any(|argument| argument.variable.is_aliased);
        let (mut shadows, mut rebound, mut sought) = (Vec::new(), Vec::new(), Vec::new());
        let mut unaliased = Vec::new();
        for argument @ Argument { variable, passing, .. } in arguments {
            if *passing == Passing::ValueUnlessPresent {
                sought.push((variable, self.find_scalar(op, variable)?));
            }
            let presence = self.presence(variable);
            if argument.is_copied() && variable.is_scalar() && variable.ty.is_simple() && presence.is_none() {
                // The middle end passes on the value of any scalar that a kernel only reads.
                let ty = self.type_spec(variable, None)?;
                let start = format!("{} = {}", variable.name, self.define(&ty, "value", &variable.name));
                shadows.push(Shadow { start: Some(start), ..Shadow::private(variable.clone(), Shape::default()) });
                continue;
            }
            let slot = [id.clone(), Arg::number(slots.next().unwrap_or(0))];
            if variable.storage == Storage::AssumedRank {
                rebound.push([&slot[..], &[self.pass_assumed_rank(op, argument)?]].concat());
                continue;
            }
            if argument.is_unaliased {
                unaliased.push(slot.clone());
            }
            let address = Arg::int(self.ask(Entry::MarkArg, &slot));
            for mut shadow in self.pass(op, argument, address)? {
                shadow.variable.presence = presence.clone();
                shadow.variable.is_target |= any_alias;
                shadow.may_alias = shadow.variable.is_target;
                shadows.push(shadow);
            }
        }
        let was_in_kernel = std::mem::replace(&mut self.here.is_in_kernel, true);
        let outcome = self.numbered_region(Marker::Kernel, id, std::slice::from_ref(op), |p| {
            for slot in &unaliased {
                p.call(Entry::MarkUnaliased, slot);
            }
            for arguments in &rebound {
                p.call(Entry::MarkRebind, arguments);
            }
            p.isolated(|p| {
                p.shadowed(&shadows, |p| {
                    sought.iter().try_for_each(|(scalar, address)| p.read_scalar(scalar, address))?;
                    p.ops(body)
                })
            })
        });
        self.here.is_in_kernel = was_in_kernel;
        outcome
    }

    /// Adds the argument that the kernel finds at `slot`.
    fn pass(&mut self, op: &Arg, argument: &Argument, slot: Arg) -> Outcome<Vec<Shadow>> {
        let &Argument { ref variable, passing, has_descriptor, .. } = argument;
        let shape = self.measure(variable);
        let is_deep_copy = argument.is_copied()
            && (self.owns_memory(variable) || has_descriptor && variable.storage == Storage::Allocatable);
        let source = if is_deep_copy { &self.host_copy(variable, &shape)? } else { variable };
        // Private copies are allocated as the original's components are.
        if is_deep_copy || passing == Passing::Shape && self.owns_memory(variable) {
            let mapping =
                Mapping { components: Components::Allocatable, ..Mapping::new(op, MapFlags::TO | MapFlags::IMPLICIT) };
            self.map_path(&Path::whole(source.clone()), mapping)?;
        }
        let op = op.clone();
        if has_descriptor {
            let descriptor = if variable.is_dynamic() { Arg::holder(source) } else { Arg::descriptor(&source.name) };
            self.call(Entry::FortranArgDescriptor, &[op, descriptor, Arg::number(passing != Passing::DeviceAddress)]);
            if variable.is_dynamic() {
                return Ok(vec![Shadow::placed(variable.with_storage(variable.storage), shape, slot)]);
            }
            return Ok(self.with_lower_bounds(Shadow::placed(variable.with_storage(Storage::Pointer), shape, slot)));
        }
        if passing == Passing::DeviceAddress {
            let address = self.get(Primitive::Address, &[Arg::address(variable)]);
            self.call(Entry::OpArgValue, &[op, Arg::reference(address), Arg::number(8)]);
        } else if !argument.is_copied() || is_deep_copy {
            self.call(Entry::OpArgAddress, &[op, Arg::address(source)]);
        } else if variable.storage == Storage::AssumedSize {
            return Err(self.error(format!("`{}` cannot be copied, because its size is not known here", variable.name)));
        } else if variable.is_procedure_pointer() {
            let (target, exists) = (self.define("integer(8)", "target", 0), self.existence(variable));
            self.provided(exists.as_deref(), |p| {
                p.copy_bytes(Arg::reference(&target), Arg::address(variable), Arg::number(8))
            });
            self.call(Entry::OpArgCopy, &[op, Arg::reference(target), Arg::number(8)]);
        } else {
            self.call(Entry::FortranArgCopy, &[op, Arg::descriptor(&variable.name)]);
        }
        Ok(vec![Shadow::placed(variable.explicit(), shape, slot)])
    }

    /// Only a dummy argument can have assumed rank, so the kernel keeps the name and is given another descriptor for it.
    /// Returns the host's.
    fn pass_assumed_rank(
        &mut self,
        op: &Arg,
        argument @ Argument { variable, passing, .. }: &Argument,
    ) -> Outcome<Arg> {
        let is_dynamic = ["ALLOCATABLE", "POINTER"].iter().any(|it| self.symbols.all[variable.id].has(it));
        if is_dynamic || variable.is_optional || argument.is_copied() || *passing == Passing::Shape {
            let message = format!(
                "a kernel cannot use the assumed-rank `{}` if it is private, optional, allocatable or a pointer",
                variable.name
            );
            return Err(Box::new(self.error(message).hint("put the construct inside `select rank`")));
        }
        let (descriptor, translates) = (Arg::descriptor(&variable.name), *passing != Passing::DeviceAddress);
        self.call(Entry::FortranArgDescriptor, &[op.clone(), descriptor.clone(), Arg::number(translates)]);
        Ok(descriptor)
    }

    /// Makes a copy on the host, with all that it owns.
    fn host_copy(&mut self, variable: &Variable, shape: &Shape) -> Outcome<Variable> {
        let copy = variable.with_storage(Storage::Allocatable).renamed(&self.fresh("copy"));
        let copy = Variable { is_optional: false, presence: None, is_target: true, ..copy };
        let length = shape.length.as_deref().filter(|_| !matches!(copy.ty, Type::Character { is_deferred: true, .. }));
        let ty = self.type_spec(&copy, length)?;
        self.declare(format!("{ty}, allocatable, target :: {}", copy.elements()));
        let exists = self.existence(variable);
        self.provided(exists.as_deref(), |p| emit!(p, "allocate({}, source={})", copy.name, variable.name));
        Ok(copy)
    }

    /// Returns the variable that holds a scalar's address on the device, or 0 if it is not there.
    fn find_scalar(&mut self, op: &Arg, scalar: &Variable) -> Outcome<String> {
        let (flags, host) = (MapFlags::IF_PRESENT, Arg::address(scalar));
        let arguments = [op.clone(), self.text(&scalar.name), Arg::number(flags.bits()), host.clone()];
        let device = self.get(Entry::OpDeviceAddress, &arguments);
        emit!(self, "if ({device} == {}) {device} = 0", self.ask(Primitive::Address, &[host]));
        let path = Path::whole(scalar.clone());
        self.provided(Some(&format!("{device} /= 0")), |p| p.map_path(&path, Mapping::new(op, flags)))?;
        Ok(device)
    }

    /// In a kernel: replaces the host's value of a scalar by the one at `address`, unless that is 0.
    fn read_scalar(&mut self, scalar: &Variable, address: &str) -> Outcome {
        let own = scalar.element(&self.fresh("present"));
        self.provided(Some(&format!("{address} /= 0")), |p| {
            p.shadowed(&[Shadow::placed(own.clone(), Shape::default(), Arg::int(address))], |p| {
                p.assign(scalar, &own.name);
                Ok(())
            })
        })
    }
}
