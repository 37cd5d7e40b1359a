//! `in_reduction` on `target`. The host's share is a private copy, which the kernel sees as an ordinary variable.
//!
//! Under `nowait` the copy must outlast the directive. It moves into the storage of a second task, which follows the
//! target task and combines it. An object that cannot be moved as bytes stays, and that task is then undeferred.

use ferry_abi::data::DependKind;
use ferry_abi::parallel::{ReduceFlags, TaskFlags};
use ferry_directive::{ClauseKind, Item};

use super::has;
use crate::Outcome;
use crate::analysis::Construct;
use crate::lower::reduction::Reduced;
use crate::rewriter::{Region, Rewriter, call, emit};

impl<'u> Rewriter<'u> {
    /// `launch` writes the target task, and gets any address that it must have an `out` dependence on.
    pub(super) fn with_task_reductions(
        &mut self,
        construct: &Construct<'u>,
        launch: impl FnOnce(&mut Self, Option<&str>) -> Outcome,
    ) -> Outcome {
        self.scoped(construct, |w| {
            let mut shares = Vec::new();
            for kind in construct.directive.kinds() {
                let ClauseKind::InReduction(reduction) = kind else { continue };
                for item in &reduction.items {
                    let target = w.reduction_target(construct, &reduction.op, item)?;
                    shares.push((item, w.open_share(construct, (&reduction.op, item), Some(&target), None)?));
                }
            }
            if !shares.is_empty() && has(construct, &ClauseKind::Nowait) {
                return w.scoped(construct, |w| w.combine_later(construct, &shares, launch));
            }
            launch(w, None)?;
            shares.iter().try_for_each(|(_, share)| w.combine(construct, share, ReduceFlags::empty()))
        })
    }

    fn combine_later(
        &mut self,
        construct: &Construct<'u>,
        shares: &[(&Item, Reduced<'u>)],
        launch: impl FnOnce(&mut Self, Option<&str>) -> Outcome,
    ) -> Outcome {
        let moves = Vec::from_iter(shares.iter().map(|(_, share)| self.is_trivial(share))).join(" && ");
        let flags = format!("{moves} ? 0 : {}", TaskFlags::UNDEFERRED.bits());
        let task = self.define("void *", "task", call("task_new", &[&self.site(construct), &flags, &0]));
        // For each share: its original, its copy and its count.
        let mut handed = Vec::new();
        for (item, share) in shares {
            let (bytes, alignment) = (share.bytes(), format!("__alignof__({})", share.element));
            let storage = call("task_storage", &[&task, &bytes, &alignment]);
            let copy = format!("(void *){}", share.copy);
            let copy = self.define(
                "void *",
                "kept",
                format!("{moves} ? __builtin_memcpy({storage}, {copy}, {bytes}) : {copy}"),
            );
            let count = self.define("long *", "count", format!("(long *){}", call("task_storage", &[&task, &8, &8])));
            emit!(self, "*{count} = {};", share.count.as_deref().unwrap_or("1"));
            self.rebind(construct, item, share, &copy);
            handed.extend([share.original.clone(), copy, count]);
        }
        let awaited = &handed[2];
        self.call("task_depend", &[&task, &(DependKind::In as u32), awaited]);
        self.scoped(construct, |w| launch(w, Some(awaited)))?;

        let addresses: String = handed.iter().map(|it| format!(", (const void *){it}")).collect();
        self.region("task", &[&self.site(construct), &format!("{task}{addresses}")], |w, id| {
            w.framed(Region::Task, construct, |w| {
                shares.iter().zip((0..).step_by(3)).try_for_each(|((_, share), first)| {
                    let slot =
                        |ty: &str, offset: u32| format!("(({ty} *){})", call("mark_arg", &[&id, &(first + offset)]));
                    let mut moved = share.clone();
                    (moved.original, moved.copy) = (slot(&share.element, 0), slot(&share.element, 1));
                    moved.count = moved.count.map(|_| format!("(*{})", slot("long", 2)));
                    w.combine(construct, &moved, ReduceFlags::empty())
                })
            })
        })
    }

    /// Binds the item's variable to `moved`, which holds the bytes of its copy.
    fn rebind(&mut self, construct: &Construct<'u>, item: &Item, share: &Reduced<'u>, moved: &str) {
        let Some(variable) = self.root_variable(construct, item) else { return };
        if self.item_variable(construct, item).is_ok() {
            let ty = self.type_of(&variable);
            return self.bind_pointer(&variable, &ty, moved, true);
        }
        let offset = format!("((unsigned long){} - (unsigned long)&{}[0])", share.copy, self.spell(&variable));
        self.rebase(&variable, moved, Some(&offset));
    }
}
