//! How variables reach a task. It may run after its procedure has returned, so its copies lie in its own storage, and
//! it is handed the address of everything else, and the value of every bound that the rewriter has measured.

use ferry_directive::{ClauseKind, DefaultKind, Leaf};

use crate::Outcome;
use crate::lower::shadow::{Shadow, Shape};
use crate::rewriter::{Arg, Region, Rewriter, emit};
use crate::symbols::{Storage, Type, Variable, first_uses};
use crate::syntax::{Construct, clause};

/// One variable, as the task declares it again.
pub(super) struct Handed {
    /// Placed at `address` once the task has that.
    shadow: Shadow,
    address: Arg,
    /// The variable itself, if `shadow` is only a pointer to it with the wrong lower bounds.
    pointer: Option<Shadow>,
}

impl Handed {
    pub fn new(variable: Variable, shape: Shape, address: Arg, is_private: bool) -> Self {
        Self {
            shadow: Shadow { is_private, ..Shadow::placed(variable, shape, address.clone()) },
            address,
            pointer: None,
        }
    }
}

/// The size of the descriptor that an allocatable or a pointer like the variable is.
pub(super) fn descriptor_bytes(variable: &Variable) -> i64 {
    let addendum = if matches!(variable.ty, Type::Derived { .. } | Type::Other(_)) { 16 } else { 0 };
    24 + 24 * variable.rank as i64 + addendum
}

impl Rewriter<'_> {
    /// Submits `task` with `body`, which may use the construct's variables and the rewriter's own `integers`.
    pub(super) fn task_region(
        &mut self,
        construct: &Construct,
        task: &Arg,
        integers: Vec<String>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let handed = self.hand_over(construct, task)?;
        self.submit(construct, task, &handed, integers, body)
    }

    /// The same for a body that uses no variables but those of `handed`.
    pub(super) fn submit(
        &mut self,
        construct: &Construct,
        task: &Arg,
        handed: &[Handed],
        mut integers: Vec<String>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        for Handed { shadow: Shadow { variable, shape, .. }, .. } in handed {
            integers.extend(
                shape
                    .bounds
                    .iter()
                    .flat_map(|(lower, upper)| [lower, upper])
                    .chain(&shape.length)
                    .chain(&variable.presence)
                    .cloned(),
            );
        }
        integers.extend(
            self.openmp
                .values
                .iter()
                .filter(|((anchor, _), _)| *anchor == construct.anchor)
                .map(|(_, value)| value.clone()),
        );
        integers.extend(self.openmp.snapshots.iter().map(|snapshot| snapshot.address.clone()));
        integers.extend(self.openmp.group_allocations.iter().map(|(_, it)| it.allocator.clone()));
        integers.retain(|integer| integer.starts_with(crate::support::GENERATED));
        integers.sort();
        integers.dedup();
        let operands = integers.iter().map(Arg::int).chain(handed.iter().map(|it| it.address.clone()));
        let arguments: Vec<_> = [self.site(construct), task.clone()].into_iter().chain(operands).collect();
        self.region("task", &arguments, |w, id| {
            let mut slots = (0..).map(|slot: i64| [id.clone(), Arg::number(slot)]);
            for (integer, slot) in integers.iter().zip(&mut slots) {
                w.declare(format!("integer(8) :: {integer}"));
                emit!(w, "{integer} = {}", w.ask("mark_arg", &slot));
            }
            let place = |(it, slot): (&Handed, [Arg; 2])| Shadow {
                address: Some(Arg::int(w.ask("mark_arg", &slot))),
                ..it.shadow.clone()
            };
            let mut shadows: Vec<_> = handed.iter().zip(slots).map(place).collect();
            shadows.extend(handed.iter().filter_map(|it| it.pointer.clone()));
            w.shadowed(&shadows, |w| {
                for (raw, Shadow { variable, shape, .. }) in
                    handed.iter().filter_map(|it| Some((&it.shadow.variable, it.pointer.as_ref()?)))
                {
                    let lower: Vec<_> = shape.bounds.iter().map(|(lower, _)| format!("{lower}:")).collect();
                    emit!(w, "{}({}) => {}", variable.name, lower.join(", "), raw.name);
                }
                body(w)?;
                let owned = handed
                    .iter()
                    .map(|it| &it.shadow)
                    .filter(|it| it.is_private && it.variable.storage == Storage::Allocatable);
                owned.for_each(|it| {
                    w.with_intrinsics("allocated", format!("if (allocated({0})) deallocate({0})", it.variable.name))
                });
                Ok(())
            })
        })
    }

    fn hand_over(&mut self, construct: &Construct, task: &Arg) -> Outcome<Vec<Handed>> {
        let privates = self.privates(construct)?;
        let reduced = self.listed(construct, |kind| matches!(kind, ClauseKind::Reduction(_)))?;
        let joined = self.listed(construct, |kind| matches!(kind, ClauseKind::InReduction(_)))?;
        let shared = self.listed(construct, |kind| matches!(kind, ClauseKind::Shared(_)))?;
        let events = self.listed(construct, |kind| matches!(kind, ClauseKind::Detach(_)))?;
        let all_shared = clause!(construct, ClauseKind::Default(DefaultKind::Shared) => ()).is_some();
        let uses = self.region_uses(construct);
        let mut handed = Vec::new();
        for found in first_uses(&uses) {
            let variable = &self.current(&found.variable);
            let names = |paths: &[crate::symbols::Path]| paths.iter().any(|path| path.root().id == variable.id);
            let is_copied = match privates.iter().find(|it| it.variable.id == variable.id) {
                Some(private) => (private.first || self.owns_memory(variable)) && !private.last,
                None if self.symbols.cray_pointer(variable.id).is_some() => false,
                None => names(&events) || !(all_shared || names(&shared) || self.is_shared_by_team(variable)),
            };
            // Its copies take nothing from it, and a kernel around the task need not have it.
            let is_unused = uses.iter().all(|it| it.variable.id != variable.id || it.is_hidden);
            if is_unused && self.has_constant_shape(variable) && !self.is_localised(variable) {
                continue;
            }
            if names(&reduced) || names(&joined) {
                let (shadow, address) = self.reduction_target(construct, variable, names(&joined))?;
                handed.push(Handed { shadow, address, pointer: None });
            } else if !self.declared.is_threadprivate(self.symbols, variable.id) {
                handed.push(if is_copied {
                    self.hand_copy(task, variable)?
                } else {
                    self.hand_original(task, variable)
                });
            }
        }
        Ok(handed)
    }

    /// Whether all the threads of the innermost team share the variable (OpenMP 5.2, section 5.1.2).
    fn is_shared_by_team(&self, variable: &Variable) -> bool {
        let symbol = &self.symbols.all[variable.id];
        let is_own = |frame: &&crate::rewriter::Frame| frame.bindings.get(&variable.id).is_some_and(|it| it.is_private);
        let inner = self.frames.iter().rev().find(|frame| is_own(frame) || frame.region != Region::Inline);
        let makes_team = |it: &&std::rc::Rc<Construct>| {
            [Leaf::Parallel, Leaf::Teams, Leaf::Target].iter().any(|&leaf| it.directive.has(leaf))
        };
        let around = self.enclosing.iter().rev().find(|it| {
            makes_team(it)
                || it.directive.has(Leaf::Task) && !std::rc::Rc::ptr_eq(it, &self.enclosing[self.enclosing.len() - 1])
        });
        let is_declared_inside = around.is_some_and(|it| {
            self.symbols.variable(it.anchor, &symbol.name).is_none_or(|outer| outer.id != variable.id)
        });
        let is_local = self.symbols.is_automatic(variable.id) && !self.symbols.scopes[symbol.scope].is_program();
        match inner {
            _ if variable.storage == Storage::AssumedSize => true,
            Some(frame) => !(is_own(&frame) || is_local && is_declared_inside),
            None => !is_local && !symbol.has("dummy"),
        }
    }

    /// What a task reduces into: the variable or, if it `joins` and that is a copy in a task reduction, its original.
    pub(super) fn reduction_target(
        &mut self,
        construct: &Construct,
        variable: &Variable,
        joins: bool,
    ) -> Outcome<(Shadow, Arg)> {
        let variable = &self.current(variable);
        self.require_contiguous(construct, variable)?;
        let own = Arg::base(&variable.name);
        let address = if joins { Arg::int(self.get("task_reduction_target", &[own])) } else { own };
        Ok((
            Shadow::placed(Variable { presence: None, ..variable.plain() }, self.measure(variable), address.clone()),
            address,
        ))
    }

    pub(super) fn task_storage(&mut self, task: &Arg, bytes: Arg) -> Arg {
        Arg::int(self.get("task_storage", &[task.clone(), bytes, Arg::number(16)]))
    }

    /// Puts a copy of a descriptor in the task's storage.
    fn hand_descriptor(&mut self, task: &Arg, variable: &Variable, descriptor: Arg) -> Arg {
        let bytes = Arg::number(descriptor_bytes(variable));
        let storage = self.task_storage(task, bytes.clone());
        let is_present = variable.presence.as_ref().map(|presence| format!("{presence} /= 0"));
        self.provided(is_present.as_deref(), |w| w.call("copy", &[storage.clone(), descriptor, bytes]));
        storage
    }

    fn hand_original(&mut self, task: &Arg, variable: &Variable) -> Handed {
        let (shape, presence) = (self.measure(variable), self.presence(variable));
        let variable = Variable { presence, ..variable.clone() };
        if variable.is_dynamic() {
            return Handed::new(variable.clone(), shape, Arg::holder(&variable), false);
        }
        if variable.is_contiguous && !variable.ty.is_class() {
            let storage = if variable.storage == Storage::AssumedSize { Storage::AssumedSize } else { Storage::Plain };
            return Handed::new(Variable { storage, ..variable.plain() }, shape, Arg::address(&variable), false);
        }
        let descriptor = self.hand_descriptor(task, &variable, Arg::descriptor(&variable.name));
        let pointer = variable.with_storage(Storage::Pointer);
        if variable.rank == 0 {
            return Handed::new(pointer, shape, descriptor, false);
        }
        let raw = Handed::new(pointer.renamed(&self.fresh("array")), shape.clone(), descriptor, false);
        Handed { pointer: Some(Shadow { is_private: false, ..Shadow::private(pointer, shape) }), ..raw }
    }

    /// A copy whose size is not constant, or that owns memory, is an allocatable whose descriptor the task holds.
    fn hand_copy(&mut self, task: &Arg, variable: &Variable) -> Outcome<Handed> {
        let (shape, presence, exists) = (self.measure(variable), self.presence(variable), self.existence(variable));
        let mut copy = Variable { presence, ..variable.clone() };
        if variable.storage == Storage::Pointer {
            let descriptor = self.hand_descriptor(task, &copy, Arg::holder(variable));
            return Ok(Handed::new(copy, shape, descriptor, true));
        }
        let bytes =
            variable.fixed_count().zip(self.symbols.element_bytes(variable)).map(|(count, bytes)| count * bytes as i64);
        let storage = match bytes.filter(|_| !variable.is_dynamic() && !self.owns_memory(variable)) {
            Some(bytes) => {
                copy = copy.plain();
                self.task_storage(task, Arg::number(bytes))
            }
            None => {
                copy = copy.with_storage(Storage::Allocatable);
                let blank = Variable { presence: None, ..copy.renamed(&self.fresh("blank")) };
                let storage = self.task_storage(task, Arg::number(descriptor_bytes(&blank)));
                self.shadowed(&[Shadow::private(blank.clone(), shape.clone())], |w| {
                    w.call("copy", &[storage.clone(), Arg::holder(&blank), Arg::number(descriptor_bytes(&blank))]);
                    Ok(())
                })?;
                storage
            }
        };
        let stored = copy.renamed(&self.fresh("copy"));
        self.shadowed(&[Shadow::placed(stored.clone(), shape.clone(), storage.clone())], |w| {
            w.provided(exists.as_deref(), |w| match stored.storage {
                Storage::Allocatable => {
                    emit!(w, "allocate({}{}, source={})", stored.name, shape.dimensions(), variable.name)
                }
                _ => w.assign(&stored, variable),
            });
            Ok(())
        })?;
        Ok(Handed::new(copy, shape, storage, true))
    }
}
