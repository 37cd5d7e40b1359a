//! Directives that move data and run no kernel, and the clauses that all device directives share.

use ferry_abi::data::{ANCESTOR_DEVICE, Components, DEFAULT_DEVICE, MapFlags, OpFlags};
use ferry_directive::{ClauseKind, DeviceModifier, DeviceType, IteratorDef, Leaf};

use super::copies::Given;
use super::{Construct, part};
use crate::facts::{Class, Expr, ExprKind, RegionId, Storage};
use crate::leaves::{Device, Motion, Task};
use crate::plan::{Entry, Listed, Mapped, Mapping, Op, Test, Value};
use crate::planner::{Outcome, Planner};

impl<'f> Planner<'_, 'f> {
    /// Runs `contents` for each value of a clause's iterators.
    pub(super) fn for_iterators(
        &mut self,
        region: RegionId,
        iterators: &[IteratorDef],
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if iterators.is_empty() {
            return contents(self);
        }
        let body = self.list(contents)?;
        self.push(Op::Iterate { region, iterators: iterators.to_vec(), body });
        Ok(())
    }

    /// Starts the directive's operation, with its dependences and items. Unless `is_task`, a task around it has taken
    /// `nowait` and `depend`.
    pub(super) fn device_operation(
        &mut self,
        construct: &Construct<'f>,
        is_task: bool,
        may_defer: bool,
    ) -> Outcome<Value> {
        let Device { condition, number, nowait, dependences, motions, used: _, actions } =
            part(&construct.leaves.device);
        let region = construct.region;
        let device = match *number {
            Some((DeviceModifier::Ancestor, number)) if self.program.constant(region, number) != Some(1) => {
                return Err(self.program.error_at(region, number, "the only ancestor that can be named is 1"));
            }
            Some((DeviceModifier::Ancestor, _)) => ANCESTOR_DEVICE.into(),
            _ => self.integer_or(region, number.map(|(_, number)| number), DEFAULT_DEVICE),
        };
        let nowait = self.is_on(region, nowait.filter(|_| is_task && may_defer));
        let mut flags = self.select(nowait, OpFlags::NOWAIT.bits(), 0u32);
        if self.is_taskgroup(construct) {
            flags =
                flags.plus(self.select(self.is_on(region, construct.leaves.nogroup), 0u32, OpFlags::TASKGROUP.bits()));
        }
        let is_for_host = construct.leaves.target.as_ref().is_some_and(|it| it.device_type == Some(DeviceType::Host));
        let offloads = if is_for_host { Test::Any(Vec::new()) } else { self.test(region, *condition) };
        let flags = flags.plus(self.select(offloads, 0u32, OpFlags::HOST.bits()));
        let op = self.ask(Entry::OpNew, [Value::Site, device, flags]);
        if is_task {
            self.depend(region, dependences, Entry::OpDepend, &op)?;
        }
        for motion in motions {
            self.add_items(construct, &op, motion)?;
        }
        for &(item, flags) in actions {
            let is_object =
                |it: &Expr| it.ty.class == Class::Unknown || it.ty.bytes == Some(8) && it.ty.class != Class::Real;
            if self.program.is_fortran() && !self.program.places(region, item).iter().all(is_object) {
                let message = format!("`{}` is not an `integer(omp_interop_kind)`", self.text(region, item.span));
                return Err(self.program.error_at(region, item.span, message));
            }
            self.call(
                Entry::OpInterop,
                [op.clone(), flags.bits().into(), Value::Address(Listed::new(region, item).into())],
            );
        }
        Ok(op)
    }

    /// Whether it is a `target data` that must wait for tasks, since its code may make some.
    fn is_taskgroup(&self, construct: &Construct) -> bool {
        let (program, statement) = (self.program, construct.statement);
        let makes_tasks = |it: RegionId| {
            let directive = program.directive(it);
            directive.has(Leaf::Task)
                || directive.kinds().any(|kind| matches!(kind, ClauseKind::Nowait | ClauseKind::Nogroup))
        };
        let may_make_tasks =
            |call: &&Expr| !matches!(call.kind, ExprKind::Call(id, _) if program[id].is_directive_free);
        construct.has(Leaf::TargetData)
            && !self.options.is_before_openmp_6
            && (program.regions_in(statement).any(makes_tasks) || program.calls(statement).iter().any(may_make_tasks))
    }

    fn add_items(&mut self, construct: &Construct, op: &Value, motion: &Motion) -> Outcome {
        let (&Motion { flags, mapper, is_update, is_of_pointers, items, iterators }, region) =
            (motion, construct.region);
        // A kernel reaches the item through its structure's pointers, so those must be there too.
        let rows = construct.has(Leaf::Target).then_some(MapFlags::TO | MapFlags::IMPLICIT);
        let links = rows.or((!is_update).then_some(MapFlags::LINK));
        let mapping = Mapping {
            mapper: mapper.cloned(),
            is_update,
            components: Components::Allocatable,
            links,
            rows,
            ..Mapping::new(flags)
        };
        let is_region = construct.has(Leaf::Target) || construct.has(Leaf::TargetData);
        self.for_iterators(region, iterators, |p| {
            for item in items {
                let mut whole =
                    p.program.places(region, item).iter().filter(|it| !it.follows_pointer()).filter_map(|it| it.root());
                if let Some(id) =
                    whole.find(|&id| p.program[id].storage == Storage::Thread || p.program[id].is_groupprivate)
                {
                    let what = if p.program[id].is_groupprivate { "groupprivate" } else { "threadprivate" };
                    let message = format!("`{}` is {what}, so it cannot be mapped", p.program[id].name);
                    return Err(p.program.error_at(region, item.span, message));
                }
                if is_of_pointers {
                    let (what, flags) =
                        (Mapped::Item(Listed::new(region, item)), MapFlags::IMPLICIT | MapFlags::OFFERED);
                    if p.program.is_fortran() && !construct.has(Leaf::TargetExitData) {
                        p.push(Op::Attach { op: op.clone(), what, flags });
                    }
                    continue;
                }
                p.warn_of_one_element(region, item);
                if is_region && flags == MapFlags::FROM {
                    p.warn_of_garbage_copy(region, item);
                }
                p.map_item(op, Listed::new(region, item), mapping.clone());
            }
            Ok(())
        })
    }

    /// A directive that ends with the runtime's `finish`.
    pub(super) fn device_directive(&mut self, construct: &Construct<'f>, finish: Entry) -> Outcome {
        let op = self.device_operation(construct, true, true)?;
        self.call(finish, [op]);
        Ok(())
    }

    /// It is a task only if a clause could tell.
    pub(super) fn target_data(&mut self, construct: &Construct<'f>) -> Outcome {
        let Task { dependences, event, .. } = part(&construct.leaves.task);
        let may_defer = part(&construct.leaves.device).nowait.is_some();
        if may_defer || event.is_some() || !construct.data().joined.is_empty() {
            let (task, handed) = (self.new_task(construct)?, self.hand_over(construct)?);
            return self.submit(construct, task, handed, |p, given| p.mapped_region(construct, given));
        }
        if !dependences.is_empty() {
            let (task, (variables, temps, loops, body)) = (self.new_task(construct)?, Default::default());
            self.push(Op::Task { task, variables, temps, loops, body });
        }
        self.mapped_region(construct, &Given::default())
    }

    fn mapped_region(&mut self, construct: &Construct<'f>, given: &Given) -> Outcome {
        let op = self.device_operation(construct, false, false)?;
        self.push(Op::Open { op: op.clone(), on_host: None });
        let (used, region) = (&part(&construct.leaves.device).used, construct.region);
        self.block(|p| {
            if !used.is_empty() {
                let items = used.iter().map(|&(item, is_pointer)| (Listed::new(region, item), is_pointer)).collect();
                p.use_device(&op, items, MapFlags::empty());
            }
            p.with_copies(construct, super::task::AT_ANY_TIME, given, |p| p.body(region))
        })
    }
}
