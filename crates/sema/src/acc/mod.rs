//! OpenACC 3.3, in terms of the operations and regions that OpenMP uses too.
//!
//! Gangs are teams. The workers of a gang, or its vector lanes where no `worker` loop is around them, are the threads
//! of a parallel region that is opened around one loop. `schedule` decides which loop gets which level before any
//! operation is added.

mod cache;
mod captures;
mod compute;
mod data;
mod gpu;
mod in_order;
mod kernels;
mod levels;
mod loops;
mod schedule;
mod sharing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::mem::take;
use std::rc::Rc;

use ferry_abi::data::{AccDevice, DEFAULT_DEVICE, OpFlags};
use ferry_diag::Diagnostic;
use ferry_directive::{Directive, Item, Leaf};
use schedule::Schedule;

use crate::facts::{RegionId, StmtId};
use crate::leaves::{AccLeaves, DEVICE_NAMES, LoopMode, LoopRequest, Management, device_type};
use crate::plan::{Entry, Op, Test, Value};
use crate::planner::{Outcome, Planner};

/// By the statement that each replaces: a directive, or a loop of `kernels` that has none.
type Schedules<'f> = BTreeMap<StmtId, Rc<Schedule<'f>>>;

#[derive(Default)]
pub(crate) struct State<'f> {
    /// The names that the device answers to, while the plan is for one type of device.
    device_names: &'static [&'static str],
    /// The loops of the region being planned.
    schedules: Schedules<'f>,
}

impl<'f> Planner<'_, 'f> {
    pub(crate) fn openacc_directive(&mut self, region: RegionId) -> Outcome {
        let (program, leaves) = (self.program, self.acc_leaves(region)?);
        let own = [program.directive(region)];
        let inside = program.regions_in(program[region].statement).map(|inner| program.directive(inner));
        let all = || own.into_iter().chain(inside).collect::<Vec<_>>();
        self.check_left_reductions(region, &leaves)?;
        match own[0].leaves[0] {
            Leaf::AccParallel | Leaf::AccSerial => self.for_device_types(&all(), |p| p.acc_parallel(region)),
            Leaf::AccKernels => self.for_device_types(&all(), |p| p.acc_kernels(region)),
            Leaf::AccLoop if program.is_host_loop(region) => self.body(region),
            Leaf::AccLoop => match self.acc.schedules.get(&program[region].statement).cloned() {
                Some(schedule) => self.inner_loop(&schedule),
                None => self.for_device_types(&all(), |p| p.orphaned_loop(region)),
            },
            Leaf::AccData | Leaf::AccHostData | Leaf::AccDeclare => self.data_region(region),
            Leaf::AccEnterData => self.data_directive(region, Entry::OpEnter),
            Leaf::AccExitData => self.data_directive(region, Entry::OpExit),
            Leaf::AccUpdate => self.data_directive(region, Entry::OpUpdate),
            Leaf::AccWait => self.data_directive(region, Entry::OpSync),
            Leaf::AccInit => self.manage_devices(region, leaves, Entry::AccInitDirective),
            Leaf::AccShutdown => self.manage_devices(region, leaves, Entry::AccShutdownDirective),
            Leaf::AccSet => self.manage_devices(region, leaves, Entry::AccSetDeviceDirective),
            Leaf::AccCompare => {
                let message = "`compare` has no effect: Ferry does not repeat kernels on the host";
                let warning = Diagnostic::warning("offload-unheeded-check", message).at(program.location(region));
                self.report(warning.hint("`-fsanitize=offload` finds stale copies and races"));
                Ok(())
            }
            Leaf::AccAtomic => {
                let (test, atomic) =
                    (self.test(region, leaves.atomic_condition), Op::Atomic(leaves.atomic.unwrap_or_default()));
                if test.known() == Some(true) {
                    self.push(atomic);
                } else {
                    let plain = self.list(|p| p.body(region))?;
                    self.push(Op::If(test, vec![atomic], plain));
                }
                Ok(())
            }
            // `cache` acts at the loops near it.
            _ => self.body(region),
        }
    }

    /// A jump out of a `loop seq` would pass over the end of a reduction that has a copy.
    fn check_left_reductions(&self, region: RegionId, leaves: &AccLeaves) -> Outcome {
        let program = self.program;
        let mut items = leaves.loops.iter().flat_map(|loops| &loops.privates.reductions).map(|(_, item)| item);
        let has_copy = |item: &&Item| !program.roots(region, [*item]).into_iter().all(|it| self.is_exclusive(it));
        match items.find(has_copy) {
            Some(item) if program.is_plain_loop(region) && program.is_jumped_out_of(program[region].statement) => {
                let error =
                    program.error_at(region, item.span, "a loop that a jump leaves cannot reduce a shared variable");
                Err(Box::new(error.hint("a sequential loop needs no `reduction` clause")))
            }
            _ => Ok(()),
        }
    }

    /// The directive, as the device that is being planned for reads it.
    fn acc_leaves(&self, region: RegionId) -> Outcome<AccLeaves> {
        let leaves = AccLeaves::of(self.program.directive(region), self.acc.device_names);
        let mut leaves = leaves.map_err(|it| self.program.refusal(region, it))?;
        if let Some(asked) = leaves.loops.as_mut().filter(|_| self.program.falls_back_to_order(region)) {
            *asked = LoopRequest {
                mode: Some(LoopMode::Seq),
                privates: take(&mut asked.privates),
                ..LoopRequest::default()
            };
        }
        Ok(leaves)
    }

    /// Plans `contents` once, or once for each way in which devices read the `device_type` sections of `directives`.
    /// The first of those is the directive being planned.
    fn for_device_types(
        &mut self,
        directives: &[&Directive],
        mut contents: impl FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        if directives.iter().flat_map(|it| &it.clauses).all(|clause| clause.device_types.is_empty()) {
            return contents(self);
        }
        let running = match directives[0].leaves[0] {
            Leaf::AccLoop => self.ask(Entry::MarkExactCopy, []),
            _ => {
                let op = self.ask(Entry::OpNew, [Value::Site, DEFAULT_DEVICE.into(), OpFlags::OPENACC.bits().into()]);
                let copy = self.ask(Entry::OpExactCopy, [op.clone()]);
                self.call(Entry::OpSync, [op]);
                copy
            }
        };
        let known = DEVICE_NAMES.map(|(copy, names)| (running.equals(copy as u32), names));
        // A later release may link this code for a device that has no name here.
        let other = Test::Not(Test::Any(known.iter().map(|(test, _)| test.clone()).collect()).into());
        let mut readings: Vec<(&[&str], Vec<Test>)> = Vec::new();
        for (test, names) in known.into_iter().chain([(other, &[][..])]) {
            let agrees = |known| directives.iter().all(|it| it.for_device_type(known) == it.for_device_type(names));
            match readings.iter_mut().find(|(known, _)| agrees(known)) {
                Some((_, tests)) => tests.push(test),
                None => readings.push((names, vec![test])),
            }
        }
        let outer = self.acc.device_names;
        let outcome = readings.into_iter().try_for_each(|(names, tests)| {
            self.acc.device_names = names;
            self.when(Test::Any(tests), &mut contents)
        });
        self.acc.device_names = outer;
        outcome
    }

    /// `init`, `shutdown` or `set` (section 2.14), which calls `entry` for each type of device.
    fn manage_devices(&mut self, region: RegionId, leaves: AccLeaves, entry: Entry) -> Outcome {
        let Management { condition, types, number, queue } = leaves.management.unwrap_or_default();
        let types: Result<Vec<_>, _> = types.iter().map(device_type).collect();
        let mut types = types.map_err(|problem| self.program.refusal(region, problem))?;
        if types.is_empty() && (number.is_some() || queue.is_none()) {
            types.push(AccDevice::Current);
        }
        // The last one stays current.
        types.sort_by_key(|&device| device != AccDevice::Host);
        self.when(self.test(region, condition), |p| {
            let number = p.integer_or(region, number, DEFAULT_DEVICE);
            for device in types {
                p.call(entry, [Value::Site, Value::Int(device as i64), number.clone()]);
            }
            if queue.is_some() {
                let queue = p.integer_or(region, queue, 0);
                p.call(Entry::AccSetAsyncDirective, [Value::Site, queue]);
            }
            Ok(())
        })
    }
}
