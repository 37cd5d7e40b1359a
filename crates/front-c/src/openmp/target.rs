//! `target`: decides how each variable that the region uses reaches the device (OpenMP 5.2, section 5.8.1).

use std::collections::HashSet;

use ferry_abi::data::{DependKind, MapFlags};
use ferry_diag::Diagnostic;
use ferry_directive::{Association, ClauseKind, DefaultmapBehavior, Item, Leaf, VariableCategory};

use super::clause;
use super::members::members_of;
use super::sharing::Sources;
use crate::Outcome;
use crate::analysis::{Construct, Storage, Use, Var, Variable, VariableId};
use crate::clang::Kind;
use crate::lower::kernel::{Capture, Category, Passing};
use crate::lower::map::Mapping;
use crate::lower::nest::Wanted;
use crate::rewriter::{Rewriter, emit, first_uses};

const BOTH_WAYS: MapFlags = MapFlags::TO.union(MapFlags::FROM);

/// The items whose results a combined `target` must bring back.
fn results(kind: &ClauseKind) -> &[Item] {
    use ClauseKind::{InReduction, Lastprivate, Linear, Reduction};
    if matches!(kind, Reduction(_) | InReduction(_) | Lastprivate { .. } | Linear { .. }) { kind.items() } else { &[] }
}

impl<'u> Rewriter<'u> {
    pub(super) fn target(&mut self, construct: &Construct<'u>) -> Outcome {
        self.with_task_reductions(construct, |w, awaited| w.offload(construct, awaited))
    }

    /// A later task has an `in` dependence on the address `awaited`.
    fn offload(&mut self, construct: &Construct<'u>, awaited: Option<&str>) -> Outcome {
        let teams = self.only_teams(construct)?;
        let op = self.device_operation(construct, true)?;
        awaited.inspect(|address| self.call("op_depend", &[&op, &(DependKind::Out as u32), address]));
        self.map_clauses(construct, &op, Some(MapFlags::TO | MapFlags::IMPLICIT))?;
        let mapped = self.listed(construct, |kind| matches!(kind, ClauseKind::Map(_)));
        for item in construct.directive.kinds().flat_map(results) {
            if !self.root_variable(construct, item).is_some_and(|variable| mapped.contains(&variable.id)) {
                let mapping = Mapping::new(&op, construct, construct.text(item.span), BOTH_WAYS);
                self.block(|w| w.map_item(construct, item, &mapping))?;
            }
        }
        let uses = self.region_uses(construct);
        let captures = self.captures(construct, &uses)?;
        self.warn_of_lost_scalars(construct, &uses, &captures);
        self.warn_of_garbage_copies(construct);
        self.attach_unlisted_members(construct, &op, &uses, &captures);
        self.announce_size(construct, teams, &op, &captures)?;
        self.launch(construct, &op, &captures, |w| {
            let allocators = w.create_allocators(construct)?;
            if construct.directive.leaves.len() == 1 {
                w.scoped(construct, |w| w.sequential_kernel(construct))?;
            } else {
                w.leaf(construct, 1)?;
            }
            allocators.iter().for_each(|allocator| emit!(w, "omp_destroy_allocator({allocator});"));
            Ok(())
        })
    }

    /// The region of a `target` that is combined with nothing, whose `firstprivate` copies are its arguments.
    fn sequential_kernel(&mut self, construct: &Construct<'u>) -> Outcome {
        let mut copied = self.listed(construct, |kind| matches!(kind, ClauseKind::Firstprivate(_)));
        copied.retain(|&id| self.allocation(construct, id).is_none());
        self.open_copies(construct, &Sources { copied, ..Sources::default() })?;
        self.body(construct)
    }

    /// The `teams` directive that is all of the region, if it is not combined with it.
    fn only_teams(&self, construct: &Construct<'u>) -> Outcome<Option<&'u Construct<'u>>> {
        let whole = construct.statement.and_then(|statement| self.program.construct_at(statement));
        let is_teams =
            |inner: &&Construct| inner.parent == Some(construct.index) && inner.directive.leaves[0] == Leaf::Teams;
        match self.program.constructs_in(&construct.body).iter().find(is_teams) {
            Some(_) if construct.statement.is_some_and(|it| crate::variants::is_choice(self.program.source, it)) => {
                Ok(None)
            }
            Some(teams) if whole.is_none_or(|whole| whole.index != teams.index) => {
                let error = self.program.error(teams, "a `target` region that holds `teams` can hold nothing else");
                Err(Box::new(error.note(self.program.name_location(construct), "the region starts here")))
            }
            teams => Ok(teams),
        }
    }

    fn captures(&mut self, construct: &Construct<'u>, uses: &[&Use<'u>]) -> Outcome<Vec<Capture<'u>>> {
        use ClauseKind::{Firstprivate, HasDeviceAddr, IsDevicePtr, Map};
        let by_value = self.listed(construct, |kind| matches!(kind, Firstprivate(_) | IsDevicePtr(_)));
        let on_device = self.listed(construct, |kind| matches!(kind, HasDeviceAddr(_)));
        let own: HashSet<_> = by_value.union(&on_device).copied().collect();
        let returned = self.listed(construct, |kind| !results(kind).is_empty());
        let mapped =
            construct.directive.kinds().flat_map(|kind| if let Map(map) = kind { &map.items } else { results(kind) });
        let items: Vec<_> = mapped.filter_map(|item| Some((self.root_variable(construct, item)?, item))).collect();
        let mut captures = Vec::new();
        for found in first_uses(uses) {
            let variable = &found.variable;
            let items: Vec<_> = items.iter().filter(|(root, _)| root.id == variable.id).cloned().collect();
            if self.declared.is_threadprivate(variable) && self.binding(variable.id).is_none() {
                let message = format!("`{}` is threadprivate, so a `target` region cannot use it", variable.name);
                return Err(Box::new(Diagnostic::error(message).at(self.program.source.location(found.range.clone()))));
            }
            captures.push(if by_value.contains(&variable.id) && !returned.contains(&variable.id) {
                Capture::explicit(variable, |_| Passing::Value)
            } else if on_device.contains(&variable.id) {
                let is_section = self.names_section(construct, variable);
                let follows = |category| is_section && category == Category::Pointer;
                Capture::explicit(
                    variable,
                    |category| if follows(category) { Passing::Value } else { Passing::DeviceAddress },
                )
            } else if self.is_through_this(variable, &own) || self.is_allocator(construct, variable) {
                continue;
            } else if self.is_in_image(variable) {
                if items.is_empty() && self.declared.linked_variables.contains(&variable.id) {
                    captures.push(Capture::implicit(variable, |_| Passing::Mapped(BOTH_WAYS | MapFlags::IMPLICIT)));
                }
                continue;
            } else if items.is_empty() {
                self.default_capture(construct, found)?
            } else {
                self.mapped_capture(construct, &items, uses)
            });
        }
        captures.extend(self.this_capture(construct, uses, &items, &own));
        Ok(captures)
    }

    fn names_section(&self, construct: &Construct<'u>, variable: &Variable) -> bool {
        let mut items = construct.directive.kinds().flat_map(ClauseKind::items);
        items.any(|item| {
            item.has_section() && self.root_variable(construct, item).is_some_and(|root| root.id == variable.id)
        })
    }

    /// `*this` is mapped like a structure: whole, unless clauses name every member that the region uses.
    fn this_capture(
        &self,
        construct: &Construct<'u>,
        uses: &[&Use<'u>],
        items: &[(Var<'u>, &Item)],
        own: &HashSet<VariableId>,
    ) -> Option<Capture<'u>> {
        let uses: Vec<_> = uses.iter().copied().filter(|found| self.is_through_this(&found.variable, own)).collect();
        let this = uses.first().map(|found| found.variable.as_this())?;
        if items.iter().any(|(root, _)| root.storage == Storage::This) {
            return Some(Capture::explicit(&this, |_| Passing::Address));
        }
        let members: Vec<_> = items.iter().filter(|(root, _)| self.is_through_this(root, own)).cloned().collect();
        Some(self.structure_capture(construct, &this, &members, &uses))
    }

    /// How a variable is passed when `items` of the clauses start with it.
    fn mapped_capture(&self, construct: &Construct<'u>, items: &[(Var<'u>, &Item)], uses: &[&Use<'u>]) -> Capture<'u> {
        let variable = &items[0].0;
        if items.iter().all(|(_, item)| !members_of(item).is_empty()) {
            let uses: Vec<_> = uses.iter().copied().filter(|found| found.variable.id == variable.id).collect();
            return self.structure_capture(construct, variable, items, &uses);
        }
        let is_whole = items.iter().any(|(_, item)| item.variable().is_some());
        Capture::explicit(variable, |category| match category {
            Category::Pointer if !is_whole => Passing::Translated,
            _ => Passing::Address,
        })
    }

    fn structure_capture(
        &self,
        construct: &Construct<'u>,
        structure: &Var<'u>,
        items: &[(Var<'u>, &Item)],
        uses: &[&Use<'u>],
    ) -> Capture<'u> {
        let flags = match self.default_passing(construct, Category::Aggregate) {
            Some(Passing::Mapped(flags)) => flags,
            _ => BOTH_WAYS | MapFlags::IMPLICIT,
        };
        match self.structure_passing(construct, items, uses, flags) {
            Passing::Address => Capture::explicit(structure, |_| Passing::Address),
            passing => Capture::implicit(structure, |_| passing),
        }
    }

    /// `None` under `defaultmap(none)`.
    fn default_passing(&self, construct: &Construct, category: Category) -> Option<Passing> {
        let named = match category {
            Category::Scalar => VariableCategory::Scalar,
            Category::Pointer => VariableCategory::Pointer,
            Category::Aggregate => VariableCategory::Aggregate,
        };
        let applies = |category: &VariableCategory| [named, VariableCategory::All].contains(category);
        let behavior =
            clause!(construct, ClauseKind::Defaultmap { behavior, category } if applies(category) => *behavior);
        match (behavior.unwrap_or(DefaultmapBehavior::Default), category) {
            (DefaultmapBehavior::None, _) => None,
            (DefaultmapBehavior::Firstprivate, _) | (DefaultmapBehavior::Default, Category::Scalar) => {
                Some(Passing::Value)
            }
            (DefaultmapBehavior::Default, Category::Pointer) => Some(Passing::Translated),
            (behavior, _) => Some(Passing::Mapped(behavior.map_flags())),
        }
    }

    fn default_capture(&self, construct: &Construct<'u>, found: &Use<'u>) -> Outcome<Capture<'u>> {
        let variable = &found.variable;
        let passing = |category| self.default_passing(construct, category);
        let categories = Category::of(variable).map_or(Category::ALL.to_vec(), |category| vec![category]);
        let is_exempt = self.is_cxx() && variable.is_constant(self.program.source);
        if categories.into_iter().all(|category| passing(category).is_none()) && !is_exempt {
            return Err(Box::new(self.unlisted(construct, found, "defaultmap(none)", "`map` or `firstprivate`")));
        }
        let is_counter = self.program.loop_variables(construct).iter().any(|counter| counter.id == variable.id);
        let usual = |category| match category {
            Category::Scalar => Passing::Value,
            Category::Pointer => Passing::Translated,
            Category::Aggregate => Passing::Mapped(BOTH_WAYS | MapFlags::IMPLICIT),
        };
        Ok(Capture::implicit(variable, |category| match passing(category) {
            Some(passing) if !is_exempt && !is_counter => passing,
            _ => usual(category),
        }))
    }

    fn attach_unlisted_members(
        &mut self,
        construct: &Construct<'u>,
        op: &str,
        uses: &[&Use<'u>],
        captures: &[Capture<'u>],
    ) {
        let listed = self.listed(construct, |kind| !kind.items().is_empty());
        let is_mapped = |found: &&Use| match captures.iter().find(|capture| capture.variable.id == found.variable.id) {
            Some(capture) => matches!(capture.known_passing(), Some(Passing::Mapped(_) | Passing::Address)),
            None => found.variable.storage == Storage::Member && !listed.contains(&found.variable.id),
        };
        self.attach_members(construct, op, &uses.iter().copied().filter(is_mapped).collect::<Vec<_>>());
    }

    /// Tells the runtime what the directives say of the launch's size.
    fn announce_size(
        &mut self,
        construct: &Construct<'u>,
        teams: Option<&Construct<'u>>,
        op: &str,
        captures: &[Capture],
    ) -> Outcome {
        let league = teams.unwrap_or(construct);
        let mut size = |owner: &Construct<'u>, span: Option<_>| span.map(|span| self.evaluate(owner, span, "long"));
        let count = size(league, clause!(league, ClauseKind::NumTeams { upper, .. } => *upper));
        let limits =
            [league, construct].map(|owner| size(owner, clause!(owner, ClauseKind::ThreadLimit(limit) => *limit)));
        let threads = limits.into_iter().flatten().reduce(|a, b| format!("({a} < {b} ? {a} : {b})"));
        self.block(|w| {
            let iterations = w.host_iterations(league, captures)?;
            if count.is_some() || threads.is_some() || iterations.is_some() {
                let [count, threads, iterations] = [count, threads, iterations].map(|size| size.unwrap_or("0".into()));
                w.call("op_size", &[&op, &count, &threads, &iterations]);
            }
            Ok(())
        })
    }

    /// The length of the loop nest that is all of the region, if the host can work it out as the kernel will.
    fn host_iterations(&mut self, league: &Construct<'u>, captures: &[Capture]) -> Outcome<Option<String>> {
        let inner = league.statement.and_then(|statement| self.program.construct_at(statement));
        let is_loop = |it: &&Construct| it.directive.association() == Association::LoopNest;
        let Some(owner) = [Some(league), inner].into_iter().flatten().find(is_loop) else { return Ok(None) };
        let collapse = self.program.loop_depth(owner);
        let is_known = |found: &Use| {
            let is_copied = |capture: &Capture| {
                capture.variable.id == found.variable.id && capture.known_passing() == Some(Passing::Value)
            };
            let is_counter = self.program.loop_variables(owner).iter().any(|counter| counter.id == found.variable.id);
            let is_number = found.whole && found.variable.shape.is_arithmetic();
            is_number
                && (is_counter || captures.iter().any(is_copied) || found.variable.is_constant(self.program.source))
        };
        for statement in self.program.associated_loops(owner) {
            let header = self.program.canonical_loop(statement)?.header_range;
            let mut calls = false;
            statement.visit(&mut |node| {
                calls |= node.kind() == Kind::Call && header.contains(&node.range().start);
                node.range().start < header.end
            });
            if calls || statement.kind() != Kind::For || !self.program.uses_in(&header).iter().all(is_known) {
                return Ok(None);
            }
        }
        Ok(Some(self.nest(owner, &Wanted { collapse, ..Wanted::default() })?.total()))
    }

    fn is_allocator(&self, construct: &Construct<'u>, variable: &Variable) -> bool {
        let used = construct
            .directive
            .kinds()
            .flat_map(|kind| if let ClauseKind::UsesAllocators(used) = kind { &used[..] } else { &[] });
        used.filter_map(|used| self.root_variable(construct, &used.allocator))
            .any(|allocator| allocator.id == variable.id)
    }

    /// Makes the allocators of `uses_allocators` that are not predefined; returns their variables.
    fn create_allocators(&mut self, construct: &Construct<'u>) -> Outcome<Vec<String>> {
        let mut created = Vec::new();
        for kind in construct.directive.kinds() {
            let ClauseKind::UsesAllocators(used) = kind else { continue };
            for used in used {
                let Some(variable) = self.root_variable(construct, &used.allocator) else { continue };
                let space = self.expr_or(construct, used.memspace, "omp_default_mem_space");
                let traits = used.traits.map(|traits| self.expr(construct, traits));
                let traits =
                    traits.map_or("0, 0".into(), |traits| format!("sizeof {traits} / sizeof {traits}[0], {traits}"));
                self.privatise(&variable, None, None);
                let name = self.spell(&variable);
                emit!(self, "{name} = omp_init_allocator({space}, {traits});");
                created.push(name);
            }
        }
        Ok(created)
    }
}
