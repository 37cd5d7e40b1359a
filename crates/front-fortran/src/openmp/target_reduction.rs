//! `in_reduction` on `target`. The host's share is a private copy, which the kernel sees as an ordinary variable.
//!
//! Under `nowait` the copy must outlast the directive. It moves into the storage of a second task, which follows the
//! target task and combines it. One with allocatable components cannot be moved as bytes, so its directive waits.

use ferry_abi::data::DependKind;
use ferry_directive::ClauseKind;

use super::handover::Handed;
use super::target::Deferral;
use super::task::AT_ANY_TIME;
use crate::Outcome;
use crate::lower::reduction::Reduced;
use crate::lower::shadow::Shadow;
use crate::rewriter::{Arg, Rewriter};
use crate::symbols::Variable;
use crate::syntax::Construct;

impl Rewriter<'_> {
    pub(super) fn reducing_target(&mut self, construct: &Construct) -> Outcome {
        let shares = construct.directive.kinds().filter(|kind| matches!(kind, ClauseKind::InReduction(_)));
        let reductions = self.reductions(construct, shares)?;
        if reductions.is_empty() {
            return self.target(construct, Deferral::Allowed);
        }
        let mut targets = Vec::new();
        for reduction in &reductions {
            targets.push(self.reduction_target(construct, reduction.path.root(), true)?.0);
        }
        self.shadowed(&targets, |w| {
            w.with_reductions(construct, &reductions, |w, reduced| {
                if construct.has(&ClauseKind::Nowait) && reduced.iter().all(|it| !w.owns_memory(&it.copy)) {
                    return w.combine_later(construct, reduced);
                }
                w.target(construct, Deferral::Forbidden)?;
                reduced.iter().try_for_each(|it| w.combine(construct, it, AT_ANY_TIME))
            })
        })
    }

    fn combine_later(&mut self, construct: &Construct, shares: &[Reduced]) -> Outcome {
        let arguments = [self.site(construct), Arg::number(0), Arg::number(0)];
        let task = Arg::int(self.get("task_new", &arguments));
        let (mut moved, mut handed, mut later) = (Vec::new(), Vec::new(), Vec::new());
        for share @ Reduced { copy, original, shape, .. } in shares {
            let bytes = Arg::int(self.bytes_of(copy));
            let storage = self.task_storage(&task, bytes.clone());
            self.call("copy", &[storage.clone(), Arg::base(&copy.name), bytes]);
            let kept = Variable { presence: None, ..copy.plain() };
            moved.push(Shadow { is_private: true, ..Shadow::placed(kept.clone(), shape.clone(), storage.clone()) });
            let kept = kept.renamed(&self.fresh("share"));
            handed.push(Handed::new(kept.renamed(original), shape.clone(), Arg::base(original), false));
            later.push(share.between(original, &kept));
            handed.push(Handed::new(kept, shape.clone(), storage, true));
        }
        let awaited = self.task_storage(&task, Arg::number(1));
        self.call("task_depend", &[task.clone(), Arg::number(DependKind::In as u32), awaited.clone()]);
        self.shadowed(&moved, |w| w.target(construct, Deferral::AwaitedAt(awaited)))?;
        self.submit(construct, &task, &handed, Vec::new(), |w| {
            later.iter().try_for_each(|share| w.combine(construct, share, AT_ANY_TIME))
        })
    }
}
