//! Data clauses, queues, and the directives that only move data or wait (sections 2.6 to 2.8, 2.13, 2.14.4 and 2.16).

use ferry_abi::data::{ALL_QUEUES, ASYNC_NOVAL, Components, DEFAULT_DEVICE, MapFlags, OpFlags};
use ferry_abi::parallel::CodeCopy;
use ferry_directive::{ClauseKind, DataAction, Leaf, Standard, WaitArgument};

use crate::Use;
use crate::facts::{Class, Expr, ExprKind, RegionId, StmtKind, Storage, Writer};
use crate::leaves::{DataItem, Operation};
use crate::plan::{Category, Entry, Listed, Mapped, Mapping, Op, Test, Value};
use crate::planner::{Outcome, Planner};
use crate::uses::leading_members;

/// Where and when a directive's operations happen, evaluated once for all of them.
pub struct Placement {
    flags: Value,
    queue: Option<Value>,
}

impl<'f> Planner<'_, 'f> {
    /// Starts a directive's first operation, with its `wait` and data clauses.
    pub(super) fn first_operation(&mut self, region: RegionId, asked: &Operation) -> Outcome<(Value, Placement)> {
        let Operation { condition, on_self, queue, waits, data } = asked;
        let queue = queue.map(|given| self.integer_or(region, given, ASYNC_NOVAL));
        let mut on_host = vec![Test::Not(self.test(region, *condition).into())];
        on_host.extend(on_self.map(|given| self.test(region, given)));
        let flags = if self.follows_openmp(region) { OpFlags::empty() } else { OpFlags::OPENACC };
        let flags = self.select(Test::Any(on_host), (flags | OpFlags::HOST).bits(), flags.bits());
        let placement = Placement { flags, queue };
        let op = self.next_operation(&placement);
        for WaitArgument { device, queues } in waits {
            let device = self.integer_or(region, *device, DEFAULT_DEVICE);
            for index in 0..queues.len().max(1) {
                let queue = self.integer_or(region, queues.get(index).copied(), ALL_QUEUES);
                self.call(Entry::OpWait, [op.clone(), device.clone(), queue]);
            }
        }
        for item in data {
            self.add_item(region, &op, item)?;
        }
        Ok((op, placement))
    }

    /// A `do concurrent` belongs to neither model, and follows the one whose data it is likely to use.
    fn follows_openmp(&self, region: RegionId) -> bool {
        let around = self.program.regions_around(self.program[region].statement).next();
        self.program[region].writer == Writer::OffloadedConcurrent
            && around.map_or(!self.options.openacc, |it| self.program.directive(it).standard() == Standard::OpenMp)
    }

    /// Starts an operation that follows the directive's earlier ones.
    pub(super) fn next_operation(&mut self, placement: &Placement) -> Value {
        let op = self.ask(Entry::OpNew, [Value::Site, DEFAULT_DEVICE.into(), placement.flags.clone()]);
        if let Some(queue) = &placement.queue {
            self.call(Entry::OpAsync, [op.clone(), queue.clone()]);
        }
        op
    }

    /// Waits for all that the directive has queued.
    pub(super) fn await_queue(&mut self, placement: &Placement) {
        if let Some(queue) = &placement.queue {
            let op = self.ask(Entry::OpNew, [Value::Site, DEFAULT_DEVICE.into(), placement.flags.clone()]);
            self.call(Entry::OpWait, [op.clone(), DEFAULT_DEVICE.into(), queue.clone()]);
            self.call(Entry::OpSync, [op]);
        }
    }

    fn add_item(&mut self, region: RegionId, op: &Value, data: &DataItem) -> Outcome {
        use DataAction::*;
        let (&DataItem { action, flags, ref item, clause: _ }, program) = (data, self.program);
        let (listed, text) = (Listed::new(region, item), self.text(region, item.span));
        let whole = program.places(region, item).first().filter(|_| !item.has_section());
        let is_pointer = !program.is_fortran() && whole.is_some_and(|place| place.ty.class == Class::Pointer);
        let refuse = |message: String| program.error_at(region, item.span, message);
        let attach = |flags| Op::Attach { op: op.clone(), what: Mapped::Item(listed.clone()), flags };
        let for_target = whole.and_then(|place| self.clause_on_target(region, op, data, place));
        match action {
            Link if !program.is_fortran() => return Err(refuse("`link` takes only global variables".into())),
            Attach | Detach | Deviceptr
                if !program.is_fortran() && !is_pointer && whole.is_none_or(|it| it.ty.class != Class::Unknown) =>
            {
                return Err(Box::new(refuse(format!("`{text}` is not a pointer")).hint("name the pointer itself")));
            }
            Attach | Detach
                if program.is_fortran() && !program.places(region, item).iter().all(|it| self.is_dynamic(it)) =>
            {
                return Err(refuse(format!("`{text}` is neither a pointer nor allocatable")));
            }
            Deviceptr if program.is_fortran() && program.places(region, item).iter().any(has_member) => {
                return Err(refuse(format!("`{text}` is a component, and `deviceptr` takes only variables")));
            }
            UseDevice | Deviceptr | Link => {}
            Attach | Detach => self.push(attach(flags)),
            _ => {
                if matches!(action, Copy | Copyin | Copyout | Create | Present) {
                    self.warn_of_one_element(region, item);
                }
                let is_update = matches!(action, ToDevice | ToHost);
                let rows = Some(flags - MapFlags::FROM - MapFlags::ZERO).filter(|_| !is_update);
                let links = (!is_update).then_some(MapFlags::LINK);
                let components = self.copied_components(flags);
                let mapping = Mapping { is_update, components, links, rows, ..Mapping::new(flags) };
                let for_itself = Op::Map { op: op.clone(), what: Mapped::Item(listed), mapping };
                self.push(match (for_target, whole.and_then(Expr::variable)) {
                    (Some(for_target), _) if is_pointer => for_target,
                    (Some(for_target), Some(id)) => {
                        Op::If(Test::Is(id, Category::Pointer), vec![for_target], vec![for_itself])
                    }
                    _ => for_itself,
                });
            }
        }
        Ok(())
    }

    /// The components that go with a Fortran structure. One that only has to be present takes none.
    pub(super) fn copied_components(&self, flags: MapFlags) -> Components {
        let only_looks = flags.contains(MapFlags::PRESENT) && !flags.intersects(MapFlags::TO | MapFlags::FROM);
        if self.options.copies_deeply && !only_looks { Components::All } else { Components::None }
    }

    /// Whether a Fortran place is, or is taken from, a last part that is allocatable or a pointer.
    fn is_dynamic(&self, place: &Expr) -> bool {
        let descriptor = place.steps().find_map(|step| match step.kind {
            ExprKind::Variable(variable) => Some(self.program[variable].descriptor),
            ExprKind::Member { descriptor, .. } => Some(descriptor),
            _ => None,
        });
        descriptor.flatten().is_some()
    }

    /// Programs that name a bare C pointer in a clause that maps nothing new mean what it points to. Gives what the
    /// clause then does, if `place` may be such a pointer.
    fn clause_on_target(&self, region: RegionId, op: &Value, data: &DataItem, place: &Expr) -> Option<Op> {
        let (program, what) = (self.program, Mapped::Item(Listed::new(region, &data.item)));
        if program.is_fortran() || !matches!(place.ty.class, Class::Pointer | Class::Unknown) {
            return None;
        }
        // A member or a global may be present, and need updating, with no clause of its own.
        let is_local = place.variable().is_some_and(|id| program[id].storage == Storage::Automatic);
        let mut flags = match data.action {
            DataAction::Present | DataAction::NoCreate => MapFlags::IMPLICIT,
            _ if self.is_mapped_itself(place) => return None,
            _ if program.directive(region).has(Leaf::AccExitData) => MapFlags::WHOLE,
            DataAction::ToDevice | DataAction::ToHost if is_local => MapFlags::WHOLE,
            _ => return None,
        };
        // Another file, or a routine, may have mapped the variable itself.
        flags.set(
            MapFlags::OR_POINTER,
            flags == MapFlags::WHOLE && place.variable().is_some_and(|id| program[id].object.is_none()),
        );
        Some(Op::Attach { op: op.clone(), what, flags: data.flags | flags })
    }

    /// Whether a clause of the file gives a pointer storage of its own on the device, apart from its target's.
    fn is_mapped_itself(&self, pointer: &Expr) -> bool {
        use DataAction::*;
        let program = self.program;
        let maps = |found: &Use| {
            let is_exit =
                program.region_at(found.statement).is_some_and(|it| program.directive(it).has(Leaf::AccExitData));
            let is_same = found.place.is_some_and(|it| it.steps().count() == pointer.steps().count());
            let is_mapping = matches!(
                found.clause,
                Some(ClauseKind::Data { action: Copy | Copyin | Copyout | Create, .. } | ClauseKind::Map(_))
            );
            found.is_item && is_mapping && !is_exit && is_same && found.members() == leading_members(pointer)
        };
        pointer.root().is_some_and(|root| program.all_uses_of(root).iter().any(maps))
    }

    /// In a `routine`, data directives have an effect only in the host's copy of the code. Gives the test for that.
    fn on_host(&mut self, region: RegionId) -> Option<Test> {
        let procedure = self.program.procedure(self.program[region].statement);
        let is_in_routine = matches!(self.program.kind(procedure), StmtKind::Procedure { routine: Some(_) });
        if !is_in_routine || self.program.directive(region).has(Leaf::AccHostData) {
            return None;
        }
        Some(self.ask(Entry::MarkCopy, []).equals(CodeCopy::Host as u32))
    }

    /// `data`, `host_data`, or a `declare` that is a data region.
    pub(super) fn data_region(&mut self, region: RegionId) -> Outcome {
        // Only the start depends on the type of device, so the code inside is planned once.
        let (directive, begun) = (self.program.directive(region), self.variable(0u32));
        let on_host = self.on_host(region);
        self.when(Test::All(Vec::from_iter(on_host.clone())), |p| {
            p.for_device_types(&[directive], |p| {
                let (op, _) = p.first_operation(region, &p.acc_leaves(region)?.operation.unwrap_or_default())?;
                p.push(Op::Set(begun, op));
                Ok(())
            })
        })?;
        self.push(Op::Open { op: begun.into(), on_host });
        if !directive.has(Leaf::AccHostData) {
            return self.body(region);
        }
        let data = self.acc_leaves(region)?.operation.unwrap_or_default().data;
        let items = data.iter().map(|it| (Listed::new(region, &it.item), !self.program.is_fortran())).collect();
        self.block(|p| {
            p.use_device(&begun.into(), items, data.first().map_or(MapFlags::empty(), |it| it.flags));
            p.body(region)
        })
    }

    /// `enter data`, `exit data`, `update` or `wait`, which `entry` finishes. Nothing is evaluated unless `if` holds.
    pub(super) fn data_directive(&mut self, region: RegionId, entry: Entry) -> Outcome {
        let add = |p: &mut Self| {
            let mut asked = p.acc_leaves(region)?.operation.unwrap_or_default();
            p.when(p.test(region, asked.condition.take()), |p| {
                let (op, _) = p.first_operation(region, &asked)?;
                p.call(entry, [op]);
                Ok(())
            })
        };
        let on_host = Test::All(Vec::from_iter(self.on_host(region)));
        self.when(on_host, |p| p.for_device_types(&[p.program.directive(region)], add))
    }
}

pub fn has_member(place: &Expr) -> bool {
    place.steps().any(|step| matches!(step.kind, ExprKind::Member { .. }))
}
