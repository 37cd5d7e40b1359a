//! `kernels` (section 2.5.3): a data region with one launch for each parallel loop nest, and one for each stretch of
//! code between them.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use ferry_abi::data::MapFlags;
use ferry_abi::parallel::TeamsFlags;
use ferry_directive::meaning::{Free, Sizes};
use ferry_directive::{ClauseKind, Leaf};

use super::plan::{Plans, Territory};
use crate::Outcome;
use crate::analysis::{Access, Construct, Storage, Use, Var};
use crate::clang::{Cursor, Kind, Shape};
use crate::dependence::any_node;
use crate::lower::kernel::{Capture, Passing};
use crate::rewriter::{Rewriter, first_uses};

/// How the region's statements are divided.
#[derive(Default)]
struct Division {
    /// Declarations that the host makes, so that several launches can share their variables.
    hoisted: Vec<Range<usize>>,
    launches: Vec<Range<usize>>,
}

impl<'u> Rewriter<'u> {
    pub(super) fn acc_kernels(&mut self, construct: &Construct<'u>) -> Outcome {
        let own = self.acc_clauses_of(construct, Leaf::AccKernels);
        let target = self.acc_target(construct, &own);
        let sizes = self.acc_sizes(construct, &own, Sizes::default())?;
        let op = self.acc_operation(construct, &target, &own)?;
        let attributes = self.acc_attributes(construct);
        let mut plans = Plans::new();
        let Division { hoisted, launches } = self.divide(construct, &mut plans)?;
        let plans = Rc::new(plans);

        hoisted.iter().for_each(|declaration| self.lines(declaration.clone()));
        self.move_to(construct.range().start);
        let parts: Vec<_> = launches.iter().map(|body| construct.narrowed(body.clone())).collect();
        let uses: Vec<_> = parts.iter().flat_map(|part| self.acc_uses(part)).collect();
        let is_hoisted = |variable: &Var| variable.is_declared_in(&construct.body);
        let (local, outer): (Vec<&Use>, Vec<_>) = uses.iter().partition(|found| is_hoisted(&found.variable));
        let is_copied = |variable: &Var<'u>| self.needs_storage(construct, &launches, variable);
        let mut captures = self.acc_captures(construct, &attributes, &outer, is_copied)?;
        for found in first_uses(&local) {
            let is_stored = !found.variable.shape.is_arithmetic() || is_copied(&found.variable);
            let passing = if is_stored { Passing::Mapped(MapFlags::empty()) } else { Passing::Value };

            captures.push(Capture::implicit(&found.variable, |_| passing));
        }
        self.map_implied(construct, &op, &attributes, &captures)?;
        self.attach_reached(construct, &op, &outer, &captures);
        self.explain(construct, &captures);
        if let [only] = &parts[..] {
            return self.launch_part(only, &op, &captures, &sizes, &plans);
        }

        captures.iter().try_for_each(|capture| self.hold(construct, &op, capture))?;
        self.acc_open(&op);
        parts.iter().try_for_each(|part| {
            let used = self.acc_uses(part);
            let is_used = |capture: &&Capture| {
                capture.variable.storage == Storage::This
                    || used.iter().any(|found| found.variable.id == capture.variable.id)
            };
            let captures: Vec<_> = captures.iter().filter(is_used).cloned().collect();
            self.block(|w| {
                let op = w.acc_next_operation(part, &target);
                w.launch_part(part, &op, &captures, &sizes, &plans)
            })
        })
    }

    fn launch_part(
        &mut self,
        part: &Construct<'u>,
        op: &str,
        captures: &[Capture<'u>],
        sizes: &Sizes,
        plans: &Rc<Plans<'u>>,
    ) -> Outcome {
        let is_combined = part.directive.has(Leaf::AccLoop);
        let start = if is_combined { part.range().start } else { part.body.start };
        let main = plans.range(start..part.body.end).map(|(_, plan)| plan).find(|plan| plan.levels.gangs);
        let sizes = match main {
            Some(plan) => self.acc_sizes(&plan.construct, &plan.clauses, sizes.clone())?,
            None => sizes.without_gangs(),
        };
        self.size_launch(op, &sizes, main, part)?;
        let league = main
            .map(|plan| (&sizes, if plan.levels.threads { TeamsFlags::ONLY_PARALLEL } else { TeamsFlags::empty() }));
        self.launch_after(part, op, 0, captures, |w, _| {
            w.in_gangs(part, league, |w| {
                w.with_plans(plans.clone(), |w| {
                    if is_combined { w.acc_loop(part) } else { w.acc_statements(part, part.body.clone()) }
                })
            })
        })
    }

    /// Splits the region, and plans its loops.
    fn divide(&mut self, construct: &Construct<'u>, plans: &mut Plans<'u>) -> Outcome<Division> {
        let Some(statement) = construct.statement else { return Ok(Division::default()) };
        let (kind, gang_private) = (Leaf::AccKernels, HashSet::new());
        let territory = Territory { construct, statement, kind, gang_private, private_memory: HashSet::new() };
        let block = statement.lone_statement();
        let is_combined = construct.directive.has(Leaf::AccLoop);
        if is_combined || block.kind() != Kind::Compound || self.program.has_label(block) {
            match is_combined {
                true => self.plan_directive(&territory, construct, Free::ALONE, plans)?,
                false => self.plan_code(&territory, statement, Free::ALONE, plans)?,
            }
            return Ok(Division { hoisted: Vec::new(), launches: vec![construct.body.clone()] });
        }

        let mut division = Division::default();
        // Up to where variables that a launch declares are used, and whether the last launch can take more code.
        let (mut bound_until, mut is_open) = (0, false);
        for statement in block.statements() {
            let range = self.program.source.statement_range(statement);
            if statement.kind() == Kind::Declaration
                && range.start >= bound_until
                && self.can_hoist(construct, &division, statement)
            {
                division.hoisted.push(range);
                is_open = false;
                continue;
            }
            let is_bound = range.start < bound_until;
            self.plan_code(
                &territory,
                statement,
                Free { gangs: !is_bound, is_whole: !is_bound, ..Free::ALONE },
                plans,
            )?;
            let has_gangs = plans.range(range.clone()).any(|(_, plan)| plan.levels.gangs);
            if statement.kind() == Kind::Declaration {
                bound_until = bound_until.max(self.last_mention(construct, statement));
            }
            match division.launches.last_mut() {
                Some(last) if is_open && !has_gangs => last.end = range.end,
                _ => division.launches.push(range),
            }
            is_open = !has_gangs;
        }
        Ok(division)
    }

    /// The end of the last word in the region that is spelled like something that `declaration` declares.
    fn last_mention(&self, construct: &Construct, declaration: Cursor<'u>) -> usize {
        let mut names = HashSet::new();
        declaration.visit(&mut |node| {
            names.extend((!node.is_expression()).then(|| node.name()));
            !node.is_expression()
        });
        let mentions = self.program.source.tokens(construct.body.clone()).filter(|token| names.contains(token.text));
        mentions.last().map_or(0, |token| token.end())
    }

    /// Whether the host may make a declaration of the region, before any launch.
    fn can_hoist(&self, construct: &Construct<'u>, division: &Division, declaration: Cursor<'u>) -> bool {
        let is_known = |found: &Use<'u>| {
            let variable = &found.variable;
            // What the host has declared for the region has the value that the region would give it.
            let is_hoisted = division.hoisted.iter().any(|range| variable.is_declared_in(range));
            if is_hoisted { self.is_steady(construct, variable) } else { self.is_on_host(construct, variable) }
        };
        let earlier = construct.range().start..declaration.range().start;
        declaration.children().into_iter().all(|variable| {
            let is_plain = variable.kind() == Kind::Variable
                && !variable.has_static_storage()
                && variable.ty().innermost().shape().is_arithmetic();
            let hides_nothing = || {
                self.program
                    .uses_in(&earlier)
                    .iter()
                    .all(|found| found.variable.name != variable.name() || found.variable.is_declared_in(&earlier))
            };
            let mut own =
                self.program.uses_in(&construct.body).iter().filter(|found| found.variable.id == variable.entity());
            let stays = variable.initializer().is_none()
                || variable.ty().shape().is_arithmetic() && own.all(|found| found.access == Access::Read);
            is_plain
                && stays
                && hides_nothing()
                && self.program.uses_in(&variable.range()).iter().all(is_known)
                && !any_node(variable, |node| node.kind() == Kind::Call && !self.program.is_pure_call(node))
        })
    }

    /// Whether a scalar's storage is needed on the device. Otherwise passing its value has the same effect as the
    /// `copy` that `kernels` implies, at less cost.
    fn needs_storage(&self, construct: &Construct<'u>, launches: &[Range<usize>], variable: &Var<'u>) -> bool {
        let (program, Some(function)) = (self.program, construct.function) else { return true };
        let is_assigned = |launch: &&Range<usize>| program.assigned_in(launch).iter().any(|it| it.id == variable.id);
        let leaves_value =
            launches.iter().filter(is_assigned).any(|launch| program.is_live_after(function, launch, variable));
        // Another file may have put what is not a local on the device, and changed it there.
        let is_exposed = !variable.is_const && (variable.storage != Storage::Automatic || variable.is_reference);
        leaves_value
            || (is_exposed && variable.shape != Shape::Pointer)
            || construct.statement.is_some_and(|statement| program.has_address_taken(statement, variable))
            || self.may_be_present(construct, variable)
    }

    /// Whether the variable is a number that the region only reads.
    fn is_steady(&self, construct: &Construct<'u>, variable: &Var<'u>) -> bool {
        variable.shape.is_arithmetic()
            && self.program.uses_of(&construct.body, variable).all(|found| found.access == Access::Read)
    }

    /// Whether the host may read a scalar in the region's stead. Another file could have put a global on the device and
    /// changed it there, but a bound or a constant factor is nearly always the host's.
    pub(super) fn is_on_host(&self, construct: &Construct<'u>, variable: &Var<'u>) -> bool {
        let may_differ = || self.is_in_image(variable) || self.may_be_present(construct, variable);
        !variable.is_declared_in(&construct.body)
            && self.is_steady(construct, variable)
            && (variable.is_const || !may_differ())
    }

    /// Whether a data clause of this file or a routine that is given its address may have put a scalar on the device.
    fn may_be_present(&self, construct: &Construct<'u>, variable: &Var<'u>) -> bool {
        let names = |other| self.listed(other, |kind| matches!(kind, ClauseKind::Data { .. } | ClauseKind::Map(_)));
        let named =
            self.openacc.in_data_clauses.get_or_init(|| self.program.constructs.iter().flat_map(names).collect());
        variable.shape != Shape::Pointer
            && (named.contains(&variable.id)
                || construct.function.is_some_and(|it| self.program.has_address_taken(it, variable)))
    }
}
