//! Synchronisation, cancellation and `error`.

use ferry_abi::parallel::CancelKind;
use ferry_directive::{Argument, Cancelled, ClauseKind, ErrorSeverity, Leaf, MemoryOrder};

use super::clause;
use crate::Outcome;
use crate::analysis::Construct;
use crate::lower::atomic::order_number;
use crate::rewriter::{Rewriter, call, emit};

/// The leaves whose region a `cancel` of that type leaves.
fn left_by(cancelled: Cancelled) -> &'static [Leaf] {
    match cancelled {
        Cancelled::Parallel => &[Leaf::Parallel],
        Cancelled::For => &[Leaf::For],
        Cancelled::Sections => &[Leaf::Sections],
        Cancelled::Taskgroup => &[Leaf::Task, Leaf::Taskloop],
    }
}

impl<'u> Rewriter<'u> {
    /// The label that ends the innermost region of one of these leaves, if a `cancel` can reach it.
    fn exit_of(&self, leaves: &[Leaf]) -> Option<String> {
        self.openmp.exits.iter().rev().find(|(leaf, _)| leaves.contains(leaf))?.1.clone()
    }

    /// A barrier, which is also where a cancelled parallel region is left.
    pub(super) fn barrier(&mut self) {
        match self.openmp.exits.last() {
            Some((Leaf::Parallel, Some(label))) => emit!(self, "if (__ferry_barrier()) goto {};", label.clone()),
            _ => self.call("barrier", &[]),
        }
    }

    fn is_cancelled_within(&self, construct: &Construct<'u>, leaf: Leaf) -> bool {
        self.program.constructs_in(&construct.body).iter().any(|inner| {
            let owner = self.program.ancestors(inner).find(|outer| outer.directive.has(leaf));
            matches!(inner.directive.argument, Argument::Cancel(cancelled) if left_by(cancelled).contains(&leaf))
                && owner.is_some_and(|owner| owner.index == construct.index)
        })
    }

    /// Writes `contents`, the region of `leaf`, and after it the label that a `cancel` in it jumps to.
    pub(super) fn cancellable(
        &mut self,
        construct: &Construct<'u>,
        leaf: Leaf,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let label = self.is_cancelled_within(construct, leaf).then(|| self.fresh("cancelled"));
        self.openmp.exits.push((leaf, label.clone()));
        let outcome = self.block(contents);
        self.openmp.exits.pop();
        label.into_iter().for_each(|label| emit!(self, "{label}:;"));
        outcome
    }

    /// The same for one iteration of a loop; those that start after the cancellation are skipped.
    pub(super) fn cancellable_iteration(
        &mut self,
        construct: &Construct<'u>,
        leaf: Leaf,
        kind: CancelKind,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if self.is_cancelled_within(construct, leaf) {
            emit!(self, "if (!{})", call("cancelled", &[&(kind as u32)]));
        }
        self.cancellable(construct, leaf, contents)
    }

    pub(super) fn cancel(&mut self, construct: &Construct<'u>) -> Outcome {
        let Argument::Cancel(cancelled) = construct.directive.argument else { return Ok(()) };
        let Some(label) = self.exit_of(left_by(cancelled)) else {
            let message = format!("`{}` must stand inside the construct that it names", construct.directive.name());
            return Err(Box::new(self.program.error(construct, message)));
        };
        let kind = match cancelled {
            Cancelled::Parallel => CancelKind::Parallel,
            Cancelled::For | Cancelled::Sections => CancelKind::Worksharing,
            Cancelled::Taskgroup => CancelKind::Taskgroup,
        } as u32;
        let requests = match construct.directive.has(Leaf::Cancel) {
            true => self.expr_or(construct, construct.directive.condition(Leaf::Cancel), 1),
            false => "0".into(),
        };
        emit!(self, "if ({requests} ? {} : {}) goto {label};", call("cancel", &[&kind]), call("cancelled", &[&kind]));
        Ok(())
    }

    pub(super) fn critical(&mut self, construct: &Construct<'u>) -> Outcome {
        let key = match &construct.directive.argument {
            Argument::Critical(name) => ferry_directive::meaning::critical_key(&name.text),
            _ => 0,
        };
        self.exclusively(construct, key)
    }

    /// Writes the construct's block as a critical section.
    pub(super) fn exclusively(&mut self, construct: &Construct<'u>, key: u64) -> Outcome {
        let key = format!("{key}UL");
        self.call("critical_enter", &[&key]);
        self.body(construct)?;
        self.call("critical_exit", &[&key]);
        Ok(())
    }

    /// The directives that are one call.
    pub(super) fn synchronise(&mut self, construct: &Construct<'u>) -> Outcome {
        match construct.directive.innermost() {
            Leaf::Barrier => self.barrier(),
            Leaf::Taskyield => self.call("taskyield", &[]),
            Leaf::Flush => {
                let order = clause!(construct, ClauseKind::MemoryOrder(order) => *order).unwrap_or(MemoryOrder::SeqCst);
                emit!(self, "__atomic_thread_fence({});", order_number(order));
            }
            _ => {
                let message = self.expr_or(
                    construct,
                    clause!(construct, ClauseKind::Message(text) => *text),
                    "\"an `error` directive was reached\"",
                );
                let is_fatal = clause!(construct, ClauseKind::Severity(ErrorSeverity::Warning) => ()).is_none();
                self.call("report", &[&self.site(construct), &message, &u8::from(is_fatal)]);
            }
        }
        Ok(())
    }
}
