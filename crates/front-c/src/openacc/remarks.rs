//! What `-Rpass=offload` says about each loop.

use ferry_diag::Diagnostic;

use super::plan::Plan;
use super::private::Reduction;
use crate::clang::Cursor;
use crate::dependence::Obstacle;
use crate::rewriter::Rewriter;

impl<'u> Rewriter<'u> {
    pub(super) fn sequential_remark(&self, statement: Cursor<'u>, obstacle: &Obstacle<'u>) -> Diagnostic {
        let source = self.program.source;
        let remark = Diagnostic::remark(format!("this loop is sequential, because {}", obstacle.reason));
        let remark = remark.at(source.line(statement.range().start));
        let hint = "if its iterations are independent, say so with `#pragma acc loop independent`";
        match obstacle.at.range() == statement.range() {
            true => remark.hint(hint),
            false => remark.note(source.location(obstacle.at.range()), "here").hint(hint),
        }
    }

    pub(super) fn parallel_remark(&self, plan: &Plan<'u>, statement: Cursor<'u>) -> Diagnostic {
        let title = plan.levels.describe(plan.nest.len(), plan.proof.is_some());
        let mut remark = Diagnostic::remark(title).at(self.program.source.line(statement.range().start));
        if let Some(variable) = plan.contended.as_ref().filter(|_| !plan.levels.threads) {
            let note = format!("one thread of each gang runs it, because it may change the gang's `{}`", variable.name);
            remark =
                remark.note(None, note).hint("if each iteration can have its own, add a `private` clause to the loop");
        }
        for variable in &plan.temporaries {
            remark =
                remark.note(None, format!("`{}` is private: each iteration sets it before using it", variable.name));
        }
        for Reduction { op, variable, .. } in plan.reductions.iter().filter(|reduction| reduction.item.is_none()) {
            remark = remark.note(None, format!("`{}` is recognised as a `{}` reduction", variable.name, op.spelling()));
        }
        match plan.proof.as_ref().is_some_and(|proof| !proof.conditions.is_empty()) {
            true => remark.note(None, "it first tests that its accesses do not overlap, and runs in order if they may"),
            false => remark,
        }
    }
}
