//! Makes it safe to give threads a loop that the program calls independent.
//!
//! The promise is about iterations that gangs run, each gang with its own copy of every private variable. Threads
//! share their gang's copy, so they need one each of whatever the loop uses as scratch space.

use ferry_directive::{ClauseKind, Leaf};

use super::plan::{Plan, Territory};
use super::private::Reduction;
use crate::analysis::loops::Loop;
use crate::analysis::{Access, Storage, Use, Var};
use crate::clang::Shape;
use crate::dependence::Role;
use crate::rewriter::{Rewriter, first_uses};

impl Territory<'_, '_> {
    fn declares(&self, variable: &Var) -> bool {
        match self.kind {
            Leaf::AccRoutine => variable.storage == Storage::Automatic,
            _ => variable.is_declared_in(&self.construct.body),
        }
    }
}

impl<'u> Rewriter<'u> {
    /// Whether a `loop` directive around the planned one makes `variable` private.
    fn is_private_around(&self, plan: &Plan<'u>, variable: &Var<'u>) -> bool {
        self.program.ancestors(&plan.construct).any(|outer| self.program.hides(outer, variable))
    }

    fn is_gang_private(&self, territory: &Territory<'_, 'u>, plan: &Plan<'u>, variable: &Var<'u>) -> bool {
        territory.declares(variable)
            || territory.gang_private.contains(&variable.id)
            || self.is_private_around(plan, variable)
    }

    /// Gives private copies and reductions to the scalars that a loop which is promised independent assigns.
    pub(super) fn classify_scalars(&self, territory: &Territory<'_, 'u>, plan: &mut Plan<'u>) {
        let (program, code, body) = (self.program, plan.construct.body.clone(), plan.nest[0].body);
        let listed =
            self.listed(&plan.construct, |kind| matches!(kind, ClauseKind::Private(_) | ClauseKind::Reduction(_)));
        let is_counter = |variable: &Var| plan.nest.iter().filter_map(Loop::variable).any(|it| it.id == variable.id);

        for variable in program.assigned_in(&code).into_iter().filter(|it| !listed.contains(&it.id) && !is_counter(it))
        {
            let is_own = self.is_gang_private(territory, plan, &variable);
            let function = territory.construct.function.unwrap_or(territory.statement);
            let is_live = match territory.kind {
                Leaf::AccParallel if is_own => {
                    program.has_address_taken(territory.statement, &variable)
                        || program.is_read_after(territory.statement, &code, &variable)
                }
                _ => program.is_live_after(function, &code, &variable),
            };
            let is_read = program.uses_of(&code, &variable).any(|found| found.access != Access::Write);
            match program.role(body, &variable) {
                Role::Temporary if !is_live => plan.temporaries.push(variable),
                // A flag that some iterations raise, or a result that only one of them finds.
                Role::Temporary if !is_read => {}
                Role::Temporary if !is_own && program.always_assigns(body, &variable) => {
                    plan.temporaries.push(variable)
                }
                Role::Reduction(op) => plan.reductions.push(Reduction { op, variable, item: None }),
                Role::Temporary | Role::Carried => {
                    plan.contended = plan.contended.take().or(is_own.then_some(variable))
                }
            }
        }
    }

    /// Those of them that the standard leaves shared.
    pub(super) fn suspects(&self, territory: &Territory<'_, 'u>, plan: &Plan<'u>) -> Vec<Var<'u>> {
        let is_own = |variable| self.is_gang_private(territory, plan, variable);
        let reduced = self.listed(territory.construct, |kind| matches!(kind, ClauseKind::Reduction(_)));
        let sums = plan.reductions.iter().filter(|it| it.item.is_none()).map(|it| &it.variable);
        let sums =
            sums.filter(|it| plan.promise.needs_reduction(is_own(it), !plan.is_whole || reduced.contains(&it.id)));
        let temporaries = plan
            .temporaries
            .iter()
            .filter(|it| plan.promise.needs_private(is_own(it), it.shape != Shape::Record, territory.kind));
        sums.chain(temporaries).cloned().collect()
    }

    /// Gives each thread of a gang loop its own copy of the gang's scalars whose address the loop takes, and finds
    /// any other memory that it may change of which each gang has its own.
    pub(super) fn classify_gang_memory(&self, territory: &Territory<'_, 'u>, plan: &mut Plan<'u>) {
        let (program, code) = (self.program, &plan.construct.body);
        let listed =
            self.listed(&plan.construct, |kind| matches!(kind, ClauseKind::Private(_) | ClauseKind::Reduction(_)));
        let may_change = |found: &&Use| found.access == Access::Escape || !found.whole && found.access != Access::Read;
        let uses: Vec<_> = self.free_uses(&plan.construct).into_iter().filter(may_change).collect();
        for variable in first_uses(&uses).into_iter().map(|found| &found.variable) {
            let is_settled = listed.contains(&variable.id) || plan.temporaries.iter().any(|it| it.id == variable.id);
            if is_settled || !self.is_gang_private(territory, plan, variable) {
                continue;
            }
            let is_local = territory.declares(variable) || self.is_private_around(plan, variable);
            let leads_to_memory = match variable.shape {
                Shape::Array | Shape::Record => !variable.is_const,
                Shape::Pointer | Shape::Unknown => is_local || territory.private_memory.contains(&variable.id),
                _ => false,
            };
            let is_exposed = program.has_address_taken(plan.nest[0].body, variable);
            if leads_to_memory || is_exposed && program.is_read_after(territory.statement, code, variable) {
                plan.contended.get_or_insert(variable.clone());
            } else if is_exposed {
                plan.copies.push(variable.clone());
            }
        }
    }
}
