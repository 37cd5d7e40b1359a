//! Data clauses, queues, and the directives that only move data or wait (sections 2.6 to 2.8, 2.14.4 and 2.16).

use ferry_abi::data::{ALL_QUEUES, ASYNC_NOVAL, DEFAULT_DEVICE, OpFlags};
use ferry_directive::meaning::{DataStep, Placement};
use ferry_directive::{Clause, ClauseKind, DataAction, Leaf, Standard, WaitArgument};

use crate::Outcome;
use crate::lower::map::Mapping;
use crate::rewriter::{Arg, Rewriter, literal};
use crate::symbols::Path;
use crate::syntax::Construct;

/// Where and when a directive's operations happen, evaluated once for all of them.
pub struct Target {
    on_host: Option<String>,
    queue: Option<String>,
}

impl Rewriter<'_> {
    /// Evaluates `if`, `self` and `async`.
    pub(super) fn acc_target(&mut self, construct: &Construct, clauses: &[Clause]) -> Target {
        let asked = Placement::of(clauses);
        let mut on_host: Vec<_> =
            asked.condition.iter().map(|&it| format!(".not. {}", self.expr(construct, it))).collect();
        on_host.extend(asked.on_self.map(|given| given.map_or(".true.".into(), |it| self.expr(construct, it))));
        let queue = asked.queue.map(|given| self.integer_or(construct, given, ASYNC_NOVAL));
        Target { on_host: (!on_host.is_empty()).then(|| self.define("logical", "host", on_host.join(" .or. "))), queue }
    }

    /// Starts an operation that follows the directive's earlier ones.
    pub(super) fn acc_next_operation(&mut self, construct: &Construct, target: &Target) -> Arg {
        // A `do concurrent` belongs to neither model, and follows the one whose data it is likely to use.
        let region = self.ancestors().next().map(|outer| outer.directive.standard());
        let is_openmp =
            construct.is_offloaded_loop && region.map_or(!self.request.openacc, |it| it == Standard::OpenMp);
        let flags = if is_openmp { OpFlags::empty() } else { OpFlags::OPENACC };
        let op = self.operation(construct, None, flags, target.on_host.as_deref());
        target.queue.iter().for_each(|queue| self.call("op_async", &[op.clone(), Arg::int(queue)]));
        op
    }

    /// Waits for all that the directive has queued.
    pub(super) fn acc_finish(&mut self, construct: &Construct, target: &Target) {
        if let Some(queue) = &target.queue {
            let op = self.operation(construct, None, OpFlags::OPENACC, target.on_host.as_deref());
            self.call("op_wait", &[op.clone(), Arg::number(DEFAULT_DEVICE), Arg::int(queue)]);
            self.call("op_sync", &[op]);
        }
    }

    /// Starts a directive's first operation, with its `wait` and data clauses.
    pub(super) fn acc_operation(&mut self, construct: &Construct, target: &Target, clauses: &[Clause]) -> Outcome<Arg> {
        let op = self.acc_next_operation(construct, target);
        for clause in clauses {
            match &clause.kind {
                ClauseKind::Wait(wait) => self.acc_wait(construct, &op, wait),
                &ClauseKind::Data { action, zero, ref items, .. } => {
                    let mapping = Mapping::new(&op, action.map_flags(zero, clauses));
                    for item in items {
                        if !matches!(action, DataAction::UseDevice | DataAction::Deviceptr | DataAction::Link) {
                            let mapping = Mapping { is_update: action.is_update(), ..mapping };
                            self.map_common_block(&construct.code(item.span), &self.paths(construct, item)?, mapping);
                        }
                        self.paths(construct, item)?
                            .iter()
                            .try_for_each(|path| self.acc_item(construct, action, path, mapping))?;
                    }
                }
                _ => {}
            }
        }
        Ok(op)
    }

    fn acc_wait(&mut self, construct: &Construct, op: &Arg, wait: &WaitArgument) {
        let device = Arg::int(self.integer_or(construct, wait.device, DEFAULT_DEVICE));
        let mut queues: Vec<_> = wait.queues.iter().map(|&queue| self.integer_or(construct, Some(queue), 0)).collect();
        queues.extend(queues.is_empty().then(|| literal(ALL_QUEUES)));
        queues.iter().for_each(|queue| self.call("op_wait", &[op.clone(), device.clone(), Arg::int(queue)]));
    }

    fn acc_item(&mut self, construct: &Construct, action: DataAction, path: &Path, mapping: Mapping) -> Outcome {
        let root = path.root().id;
        let is_mirrored = self.declared.mirrored.contains(&root) && !self.symbols.all[root].has("dummy");
        match action {
            DataAction::Deviceptr if path.parts.len() > 1 => {
                Err(construct.error(format!("`{}` is a component, and `deviceptr` takes only variables", path.code)))
            }
            DataAction::UseDevice | DataAction::Deviceptr | DataAction::Link => Ok(()),
            _ if is_mirrored && construct.directive.has(Leaf::AccDeclare) => Ok(()),
            DataAction::Attach | DataAction::Detach if !path.last().object.is_dynamic() => {
                Err(construct.error(format!("`{}` is neither a pointer nor allocatable", path.code)))
            }
            DataAction::Attach | DataAction::Detach => {
                self.where_reachable(path, |w| w.attach(&path.last().object, mapping));
                Ok(())
            }
            _ => self.map_path(construct, path, Mapping { is_update: action.is_update(), ..mapping }),
        }
    }

    /// Opens the region of a `data`, `host_data` or `declare`; returns its operation.
    pub(super) fn acc_open_region(&mut self, construct: &Construct) -> Outcome<Arg> {
        let clauses = self.acc_clauses(construct);
        let target = self.acc_target(construct, &clauses);
        let op = self.acc_operation(construct, &target, &clauses)?;
        self.call("op_begin", std::slice::from_ref(&op));
        Ok(op)
    }

    pub(super) fn acc_data(&mut self, construct: &Construct) -> Outcome {
        let op = self.acc_open_region(construct)?;
        self.body(construct)?;
        self.call("op_end", &[op]);
        Ok(())
    }

    /// `enter data`, `exit data`, `update` or `wait`.
    pub(super) fn acc_standalone(&mut self, construct: &Construct) -> Outcome {
        let step = DataStep::of(&construct.directive, self.openacc.device_names);
        self.provided(step.condition.map(|it| self.expr(construct, it)).as_deref(), |w| {
            let target = w.acc_target(construct, &step.clauses);
            w.acc_operation(construct, &target, &step.clauses).map(|op| w.call(step.entry, &[op]))
        })
    }
}
