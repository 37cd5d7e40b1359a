//! `parallel` and `serial` (section 2.5), and the launch that `kernels` shares with them.

use std::rc::Rc;

use ferry_abi::parallel::{ReduceFlags, TeamsFlags};
use ferry_directive::meaning::{Free, Sizes, check_sizes};
use ferry_directive::{Clause, ClauseKind, Leaf};

use super::capture::Named;
use super::plan::{Plan, Plans, Territory};
use crate::Outcome;
use crate::analysis::{Access, Construct, Use, Var};
use crate::clang::{Cursor, Kind, Shape};
use crate::dependence::{Role, any_node};
use crate::lower::kernel::Capture;
use crate::lower::nest::product;
use crate::rewriter::{Region, Rewriter, call, emit};

impl<'u> Rewriter<'u> {
    /// Evaluates the sizes that `clauses`, a compute construct's or a loop's, give; they replace those of `sizes`.
    pub(super) fn acc_sizes(&mut self, construct: &Construct<'u>, clauses: &[Clause], sizes: Sizes) -> Outcome<Sizes> {
        check_sizes(clauses, |count| construct.constant(count)).map_err(|problem| self.refusal(construct, problem))?;
        Ok(sizes.with(clauses, |counts| {
            let factors = product(counts.iter().map(|&count| format!("(long){}", self.expr(construct, count))));
            self.define("long", "size", factors)
        }))
    }

    /// Tells `op` how large its launch should be. `main` is the loop that the gangs share.
    pub(super) fn size_launch(
        &mut self,
        op: &str,
        sizes: &Sizes,
        main: Option<&Plan<'u>>,
        region: &Construct<'u>,
    ) -> Outcome {
        let threads = sizes.threads().unwrap_or("0".into());
        let iterations = self.define("unsigned long", "iterations", 0);
        if let Some(plan) = main.filter(|plan| self.host_can_count(plan, region)) {
            self.block(|w| {
                let total = w.planned_nest(plan)?.total();
                emit!(w, "{iterations} = {total};");
                Ok(())
            })?;
        }
        self.call("op_size", &[&op, &sizes.gangs.as_deref().unwrap_or("0"), &threads, &iterations]);
        Ok(())
    }

    /// Whether the host can evaluate the loop's bounds without harm. The count is only a hint, so it may be stale.
    fn host_can_count(&self, plan: &Plan<'u>, region: &Construct<'u>) -> bool {
        plan.nest.iter().all(|one| {
            let is_counter =
                |found: &Use| plan.nest.iter().any(|it| it.variable().is_some_and(|it| it.id == found.variable.id));
            let is_plain = |found: &Use| {
                let is_number = found.variable.shape.is_arithmetic() && !found.variable.is_declared_in(&region.body);
                found.whole && (is_counter(found) || is_number && found.access == Access::Read)
            };
            let mut header = one.statement.children();
            header.pop();
            let is_risky = |node: Cursor| {
                let divides = self
                    .program
                    .source
                    .binary(node)
                    .is_some_and(|it| matches!(it.op, "/" | "%" | "+=" | "-=") && !it.right.is_constant());
                node.kind() == Kind::Call || node.kind() == Kind::Binary && divides
            };
            let is_in_sight = |it: &Var| !it.is_declared_in(&region.body) || it.is_declared_in(&one.statement.range());
            one.variable().is_some_and(is_in_sight)
                && self.program.uses_in(&one.header_range).iter().all(is_plain)
                && !header.into_iter().any(|part| any_node(part, is_risky))
        })
    }

    /// Runs `contents` in each gang; there is one if `league` is `None`.
    pub(super) fn in_gangs(
        &mut self,
        construct: &Construct<'u>,
        league: Option<(&Sizes, TeamsFlags)>,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let Some((sizes, flags)) = league else { return self.scoped(construct, contents) };
        let gangs = sizes.gangs.as_deref().unwrap_or("0");
        self.region("teams", &[&self.site(construct), &flags.bits(), &gangs, &gangs, &0], |w, _| {
            w.framed(Region::Teams, construct, contents)
        })
    }

    /// Plans the loops of a `parallel` or `serial` region.
    fn plan_parallel(
        &mut self,
        construct: &Construct<'u>,
        captures: &[Capture<'u>],
        own: &[Clause],
    ) -> Outcome<Plans<'u>> {
        let mut plans = Plans::new();
        let Some(statement) = construct.statement else { return Ok(plans) };
        let listed = own.iter().filter(|clause| clause.kind.privatises()).flat_map(|clause| clause.kind.items());
        let listed: Vec<_> =
            listed.filter_map(|item| Some((self.root_variable(construct, item)?, item.has_section()))).collect();
        let copies = captures.iter().filter(|capture| capture.is_copy()).map(|capture| &capture.variable);
        let territory = Territory {
            construct,
            statement,
            kind: construct.directive.leaves[0],
            gang_private: copies
                .chain(listed.iter().map(|(variable, _)| variable))
                .map(|variable| variable.id)
                .collect(),
            private_memory: listed
                .iter()
                .filter(|(it, is_section)| {
                    *is_section || matches!(it.shape, Shape::Array | Shape::Record | Shape::Unknown)
                })
                .map(|(it, _)| it.id)
                .collect(),
        };
        let free = Free::in_region(territory.kind, own);
        match construct.directive.has(Leaf::AccLoop) {
            true => self.plan_directive(&territory, construct, free, &mut plans)?,
            false => self.plan_code(&territory, statement, free, &mut plans)?,
        }
        Ok(plans)
    }

    /// Whether a loop in the region reduces into a scalar that is meant to come back: the gangs combine it, or the
    /// region does nothing else with it.
    fn is_reduced_for_host(&self, construct: &Construct<'u>, variable: &Var<'u>) -> bool {
        let reduces = |inner: &&Construct<'u>| {
            self.listed(inner, |kind| matches!(kind, ClauseKind::Reduction(_))).contains(&variable.id)
        };
        self.program.constructs_in(&construct.body).iter().filter(reduces).any(|inner| {
            let is_loop = |outer: &Construct| outer.directive.has(Leaf::AccLoop);
            let is_only_folded = |statement| matches!(self.program.role(statement, variable), Role::Reduction(_));
            inner.directive.kinds().any(|kind| matches!(kind, ClauseKind::Gang { .. }))
                || !self.program.ancestors(inner).any(is_loop)
                || construct.statement.is_some_and(is_only_folded)
        })
    }

    pub(super) fn acc_parallel(&mut self, construct: &Construct<'u>) -> Outcome {
        let own = self.acc_clauses_of(construct, construct.directive.leaves[0]);
        let target = self.acc_target(construct, &own);
        let sizes = self.acc_sizes(construct, &self.acc_clauses(construct), Sizes::default())?;
        let op = self.acc_operation(construct, &target, &own)?;

        let firstprivate = own.iter().filter(|clause| matches!(clause.kind, ClauseKind::Firstprivate(_)));
        let mut sections = Vec::new();
        for item in firstprivate.flat_map(|clause| clause.kind.items()) {
            self.sectioned_variable(construct, item)?;
            if item.has_section() {
                let section = self.private_section(construct, item)?;
                self.call("op_arg_copy", &[&op, &self.void_address(&section.first), &section.bytes]);
                sections.push(section);
            }
        }
        let attributes = self.acc_attributes(construct);
        let mut uses = self.acc_uses(construct);
        uses.retain(|found| sections.iter().all(|section| section.variable.id != found.variable.id));
        let captures =
            self.acc_captures(construct, &attributes, &uses, |it| self.is_reduced_for_host(construct, it))?;
        self.map_implied(construct, &op, &attributes, &captures)?;
        self.attach_reached(construct, &op, &uses, &captures);
        self.warn_of_lost_scalars(construct, &uses, &captures);

        let plans = Rc::new(self.plan_parallel(construct, &captures, &own)?);
        let main = plans.values().find(|plan| plan.levels.gangs);
        self.size_launch(&op, &sizes, main, construct)?;
        let calls_gangs = construct.statement.is_some_and(|statement| self.gang_routine_call(statement).is_some());
        let has_league =
            construct.directive.has(Leaf::AccParallel) && (main.is_some() || sizes.gangs.is_some() || calls_gangs);
        let is_one_loop = main.is_some_and(|plan| plan.is_whole && plan.levels.threads);
        let league =
            has_league.then_some((&sizes, if is_one_loop { TeamsFlags::ONLY_PARALLEL } else { TeamsFlags::empty() }));
        let is_listed = |variable: &Var| attributes.named.get(&variable.id) == Some(&Named::Firstprivate);
        let may_change = |variable: &Var<'u>| {
            let mut own = uses.iter().filter(|found| found.variable.id == variable.id);
            match variable.shape {
                Shape::Array | Shape::Record | Shape::Unknown if is_listed(variable) => {
                    own.any(|it| it.access != Access::Read)
                }
                _ => {
                    own.any(|it| it.assigns())
                        || construct.statement.is_some_and(|it| self.program.has_address_taken(it, variable))
                }
            }
        };
        let copies = captures.iter().filter(|capture| capture.is_copy()).map(|capture| &capture.variable);
        let changed: Vec<_> = copies.filter(|variable| has_league && may_change(variable)).collect();

        self.explain(construct, &captures);
        self.launch_after(construct, &op, sections.len(), &captures, |w, kernel| {
            w.in_gangs(construct, league, |w| {
                for variable in changed {
                    if is_listed(variable) { w.firstprivatise(variable, None) } else { w.copy_scalar(variable) }
                }
                for (slot, section) in sections.iter().enumerate() {
                    w.privatise_section(construct, section, Some(&call("mark_arg", &[&kernel, &slot])));
                }
                w.scoped(construct, |w| w.with_plans(plans.clone(), |w| w.gang_share(construct, &own, has_league)))
            })
        })
    }

    /// What one gang does: its private copies, the region's code, and its contribution to each reduction.
    fn gang_share(&mut self, construct: &Construct<'u>, own: &[Clause], has_league: bool) -> Outcome {
        let mut opened = Vec::new();
        for (kind, item) in own.iter().flat_map(|clause| clause.kind.items().iter().map(|item| (&clause.kind, item))) {
            match kind {
                ClauseKind::Private(_) => self.privatise_item(construct, item)?,
                ClauseKind::Reduction(reduction) => {
                    opened.push(self.open_reduction(construct, &reduction.op, item, None, None)?)
                }
                _ => {}
            }
        }
        match construct.directive.has(Leaf::AccLoop) {
            true => self.acc_loop(construct)?,
            false => self.acc_statements(construct, construct.body.clone())?,
        }
        let others = has_league.then_some(ReduceFlags::TEAMS);
        opened.iter().try_for_each(|reduced| self.close_reduction(construct, reduced, others))
    }
}
