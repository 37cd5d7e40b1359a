//! Data clauses, queues, and the directives that only move data or wait (sections 2.6 to 2.8, 2.14.4 and 2.16).

use ferry_abi::data::{ALL_QUEUES, ASYNC_NOVAL, DEFAULT_DEVICE, MapFlags, OpFlags};
use ferry_directive::meaning::{DataStep, Placement};
use ferry_directive::{Clause, ClauseKind, DataAction, Item, StepKind, WaitArgument};

use crate::Outcome;
use crate::analysis::Construct;
use crate::clang::Shape;
use crate::lower::map::{Mapping, long_literal};
use crate::lower::path::Role;
use crate::rewriter::{Region, Rewriter};

/// Where and when a directive's operations happen, evaluated once for all of them.
pub struct Target {
    flags: String,
    queue: Option<String>,
}

impl<'u> Rewriter<'u> {
    /// Evaluates `if`, `self` and `async`.
    pub(super) fn acc_target(&mut self, construct: &Construct<'u>, clauses: &[Clause]) -> Target {
        let Placement { condition, on_self, queue } = Placement::of(clauses);
        let queue = queue.map(|given| self.define("long", "queue", self.expr_or(construct, given, ASYNC_NOVAL)));
        let unless = condition.map(|condition| format!("!{}", self.expr(construct, condition)));
        let on_host: Vec<_> = unless.into_iter().chain(on_self.map(|it| self.expr_or(construct, it, 1))).collect();
        let (plain, host) = (OpFlags::OPENACC.bits(), (OpFlags::OPENACC | OpFlags::HOST).bits());
        let flags = match on_host.is_empty() {
            true => plain.to_string(),
            false => self.define("unsigned", "flags", format!("{} ? {host} : {plain}", on_host.join(" || "))),
        };
        Target { flags, queue }
    }

    /// Starts an operation that follows the directive's earlier ones; returns its variable.
    pub(super) fn acc_next_operation(&mut self, construct: &Construct, target: &Target) -> String {
        let op = self.operation(construct, None, &target.flags);
        target.queue.iter().for_each(|queue| self.call("op_async", &[&op, queue]));
        op
    }

    /// Starts a directive's first operation, with its `wait` and data clauses.
    pub(super) fn acc_operation(
        &mut self,
        construct: &Construct<'u>,
        target: &Target,
        clauses: &[Clause],
    ) -> Outcome<String> {
        let op = self.acc_next_operation(construct, target);
        for clause in clauses {
            match &clause.kind {
                ClauseKind::Wait(wait) => self.acc_wait(construct, &op, wait),
                &ClauseKind::Data { action, zero, ref items, .. } => {
                    let flags = action.map_flags(zero, clauses);
                    items.iter().try_for_each(|item| self.acc_item(construct, &op, action, flags, item))?;
                }
                _ => {}
            }
        }
        Ok(op)
    }

    fn acc_wait(&mut self, construct: &Construct<'u>, op: &str, wait: &WaitArgument) {
        let device = self.define("long", "device", self.expr_or(construct, wait.device, long_literal(DEFAULT_DEVICE)));
        let mut queues: Vec<_> = wait.queues.iter().map(|&queue| self.expr(construct, queue)).collect();
        queues.extend(queues.is_empty().then(|| long_literal(ALL_QUEUES)));
        queues.iter().for_each(|queue| self.call("op_wait", &[&op, &device, queue]));
    }

    fn acc_item(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        action: DataAction,
        flags: MapFlags,
        item: &Item,
    ) -> Outcome {
        let mut mapping = Mapping::new(op, construct, construct.text(item.span), flags);
        let node = construct.node(item.span).filter(|_| !item.has_section());
        let variable = node.and_then(|node| self.program.variable_of(node));
        let shape = variable.as_ref().map(|variable| variable.shape).or(node.map(|node| node.ty().shape()));
        let is_pointer = shape == Some(Shape::Pointer);
        let is_moved = action.is_update();
        match action {
            DataAction::UseDevice => Ok(()),
            DataAction::Attach | DataAction::Detach | DataAction::Deviceptr
                if !is_pointer && shape != Some(Shape::Unknown) =>
            {
                let message = format!("`{}` is not a pointer", construct.text(item.span));
                Err(Box::new(self.program.error_at(construct, item.span, message).hint("name the pointer itself")))
            }
            DataAction::Deviceptr => Ok(()),
            DataAction::Attach | DataAction::Detach => {
                self.attach(&self.expr(construct, item.span), &mapping);
                Ok(())
            }
            // Programs that name a bare pointer here mean what it points to.
            DataAction::Present | DataAction::NoCreate if is_pointer => {
                mapping.flags |= MapFlags::IMPLICIT;
                self.attach(&self.expr(construct, item.span), &mapping);
                Ok(())
            }
            _ if !is_moved
                && matches!(item.steps[..], [.., ref rows, _] if matches!(rows.kind, StepKind::Section { .. })) =>
            {
                self.map_rows(construct, item, &mapping)
            }
            _ => {
                mapping.is_update = is_moved;
                self.map_item(construct, item, &mapping)
            }
        }
    }

    /// Maps `a[0:n][0:m]`, and if the rows are reached through pointers, the array of those too (section 2.7.1).
    fn map_rows(&mut self, construct: &Construct<'u>, item: &Item, mapping: &Mapping) -> Outcome {
        let path = self.path(construct, item)?;
        let mut pointers = mapping.clone();
        pointers.flags -= MapFlags::FROM | MapFlags::ZERO;
        self.pieces(&path, None, &mut |w, role, piece| {
            match role {
                Role::Data => w.map_piece(&piece, mapping),
                Role::Rows => w.map_piece(&piece, &pointers),
                Role::Link => {}
            }
            Ok(())
        })
    }

    /// Opens the data region `op`, which lasts until the end of the block.
    pub(super) fn acc_open(&mut self, op: &str) {
        self.call("op_begin", &[&op]);
        self.define("__attribute__((cleanup(__ferry_op_close))) void *", "region", op);
    }

    pub(super) fn acc_data(&mut self, construct: &Construct<'u>) -> Outcome {
        self.acc_open_region(construct)?;
        self.body(construct)
    }

    /// Opens the region of a `data`, `host_data` or `declare`; returns its operation.
    pub(super) fn acc_open_region(&mut self, construct: &Construct<'u>) -> Outcome<String> {
        let clauses = self.acc_clauses(construct);
        let target = self.acc_target(construct, &clauses);
        let op = self.acc_operation(construct, &target, &clauses)?;
        self.acc_open(&op);
        Ok(op)
    }

    /// `enter data`, `exit data`, `update` or `wait`.
    pub(super) fn acc_standalone(&mut self, construct: &Construct<'u>) -> Outcome {
        let DataStep { condition, clauses, entry } = DataStep::of(construct.directive, self.openacc.device_names);
        self.under(format!("if ({})", self.expr_or(construct, condition, 1)), |w| {
            let target = w.acc_target(construct, &clauses);
            let op = w.acc_operation(construct, &target, &clauses)?;
            w.call(entry, &[&op]);
            Ok(())
        })
    }

    /// `host_data`: inside, each listed pointer or array stands for its device address.
    pub(super) fn acc_host_data(&mut self, construct: &Construct<'u>) -> Outcome {
        let op = self.acc_open_region(construct)?;
        let flags = DataAction::UseDevice.map_flags(false, &construct.directive.clauses);
        self.framed(Region::Inline, construct, |w| {
            for item in construct.directive.kinds().flat_map(ClauseKind::items) {
                w.sectioned_variable(construct, item)?;
                w.use_device(construct, &op, item, true, flags)?;
            }
            w.body(construct)
        })
    }
}
