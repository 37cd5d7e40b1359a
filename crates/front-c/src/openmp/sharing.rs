//! The data-sharing clauses. A combined directive makes each copy once, at its innermost leaf: copies at the outer
//! levels could be told from that only by counting constructor calls.

use std::collections::{HashMap, HashSet};

use ferry_abi::parallel::ReduceFlags;
use ferry_diag::Diagnostic;
use ferry_directive::{ClauseKind, DefaultKind, Item, Leaf, LinearModifier, Reduction, ReductionModifier};

use super::clause;
use super::originals::Detour;
use crate::Outcome;
use crate::analysis::{Construct, Storage, Use, Var, Variable, VariableId};
use crate::clang::Shape;
use crate::lower::nest::Nest;
use crate::lower::private::Allocation;
use crate::lower::reduction::Reduced;
use crate::rewriter::{Binding, Rewriter, call, emit, first_uses};

/// What the clauses say of one variable.
pub(super) struct Privatised<'u> {
    pub variable: Var<'u>,
    pub first: bool,
    pub last: bool,
    conditional: bool,
    /// The step of `linear`.
    linear: Option<String>,
}

/// Where the copies come from and go to, when not from and to the variables as they are bound.
#[derive(Default)]
pub(super) struct Sources {
    /// Variables that a task has its copy of already.
    pub copied: HashSet<VariableId>,
    /// Lvalues to start from.
    pub snapshots: HashMap<VariableId, String>,
    /// Addresses to combine into, for each reduction item in turn.
    pub targets: Vec<String>,
}

/// The private copies of one construct.
#[derive(Default)]
pub(super) struct Copies<'u> {
    pub reductions: Vec<(ReductionModifier, Reduced<'u>)>,
    /// Each variable that is copied out after the last iteration, and its original.
    last: Vec<(Var<'u>, String)>,
    /// Each with its original, and the variable that holds 1 + the last iteration to assign it.
    conditional: Vec<(Var<'u>, String, String)>,
    /// Each with its first value and its step.
    linear: Vec<(Var<'u>, String, String)>,
    /// The variable that says whether this thread ran the last iteration.
    is_last: Option<String>,
    position: Option<String>,
    has_taskgroup: bool,
    /// For each of the `reductions` that tasks may join.
    detours: Vec<Detour<'u>>,
}

impl Copies<'_> {
    pub fn has_last_values(&self) -> bool {
        self.is_last.is_some()
    }
}

pub(super) fn reduction_items<'a>(
    construct: &Construct<'a>,
) -> impl Iterator<Item = (&'a Reduction, &'a Item)> + use<'a> {
    let reductions = construct.directive.kinds().filter_map(|kind| match kind {
        ClauseKind::Reduction(reduction) | ClauseKind::InReduction(reduction) => Some(reduction),
        _ => None,
    });
    reductions.flat_map(|reduction| reduction.items.iter().map(move |item| (reduction, item)))
}

impl<'u> Rewriter<'u> {
    /// The error for a variable that `clause` wants to be named.
    pub(super) fn unlisted(&self, construct: &Construct, found: &Use, clause: &str, choices: &str) -> Diagnostic {
        let name = &found.variable.name;
        Diagnostic::error(format!("`{name}` is in no clause, though the directive has `{clause}`"))
            .at(self.program.source.location(found.range.clone()))
            .note(self.program.name_location(construct), "the directive is here")
            .hint(format!("name it in a clause such as {choices}"))
    }

    /// The first use of each variable whose sharing no clause or fixed rule decides.
    pub(super) fn undecided(&self, construct: &Construct<'u>) -> Vec<&'u Use<'u>> {
        use ClauseKind::{Detach, Firstprivate, InReduction, Lastprivate, Linear, Private, Reduction, Shared};
        let listed = self.listed(construct, |kind| {
            matches!(
                kind,
                Shared(_)
                    | Private(_)
                    | Firstprivate(_)
                    | Lastprivate { .. }
                    | Linear { .. }
                    | Reduction(_)
                    | InReduction(_)
                    | Detach(_)
            )
        });
        let counters = self.program.loop_variables(construct);
        let is_undecided = |found: &&Use| {
            let variable = &found.variable;
            let is_member =
                matches!(variable.storage, Storage::Member | Storage::This) && self.binding(variable.id).is_none();
            let is_fixed =
                is_member || self.declared.is_threadprivate(variable) || counters.iter().any(|it| it.id == variable.id);
            !is_fixed && !listed.contains(&variable.id)
        };
        first_uses(&self.free_uses(construct)).into_iter().filter(is_undecided).collect()
    }

    /// The variables that the clauses, `default` among them, make private, other than by a reduction.
    pub(super) fn privatised(&self, construct: &Construct<'u>) -> Outcome<Vec<Privatised<'u>>> {
        let mut found: Vec<Privatised> = Vec::new();
        let new =
            |variable: Var<'u>, first| Privatised { variable, first, last: false, conditional: false, linear: None };
        for kind in construct.directive.kinds() {
            use ClauseKind::{Firstprivate, Lastprivate, Linear, Private};
            for item in kind
                .items()
                .iter()
                .filter(|_| matches!(kind, Private(_) | Firstprivate(_) | Lastprivate { .. } | Linear { .. }))
            {
                let variable = self.item_variable(construct, item)?;
                self.check_private(construct, kind, item.span, &variable)?;
                let index = found.iter().position(|it| it.variable.id == variable.id).unwrap_or(found.len());
                found.extend((index == found.len()).then(|| new(variable, false)));
                let entry = &mut found[index];
                match kind {
                    Firstprivate(_) => entry.first = true,
                    Lastprivate { conditional, .. } => (entry.last, entry.conditional) = (true, *conditional),
                    Linear { step, .. } => (entry.last, entry.linear) = (true, Some(self.expr_or(construct, *step, 1))),
                    _ => {}
                }
            }
        }
        let default = clause!(construct, ClauseKind::Default(kind) if *kind != DefaultKind::Shared => *kind);
        for undecided in default.map(|_| self.undecided(construct)).unwrap_or_default() {
            let variable = &undecided.variable;
            match default {
                _ if variable.is_constant(self.program.source) => {}
                Some(DefaultKind::None) => {
                    return Err(Box::new(self.unlisted(
                        construct,
                        undecided,
                        "default(none)",
                        "`shared` or `firstprivate`",
                    )));
                }
                _ => found.push(new(variable.clone(), default == Some(DefaultKind::Firstprivate) || variable.is_const)),
            }
        }
        Ok(found)
    }

    fn check_private(
        &self,
        construct: &Construct<'u>,
        kind: &ClauseKind,
        span: ferry_directive::Span,
        variable: &Variable,
    ) -> Outcome {
        let can_count = matches!(variable.shape, Shape::Integer | Shape::Pointer | Shape::Unknown);
        let fault = match kind {
            _ if self.declared.is_threadprivate(variable) => "is threadprivate, so no clause can make it private",
            _ if variable.shape == Shape::Array && variable.ty.is_incomplete_array() => {
                "is an array of unknown size, so it cannot be private"
            }
            ClauseKind::Firstprivate(_) => return Ok(()),
            _ if variable.is_const && variable.shape != Shape::Record => {
                "is const, so only `firstprivate` can make it private"
            }
            ClauseKind::Linear { modifier: Some(LinearModifier::Ref | LinearModifier::Uval), .. } => {
                "can be `ref` or `uval` only in `declare simd`"
            }
            ClauseKind::Linear { .. } if !can_count => "is not an integer or a pointer, so it cannot be linear",
            ClauseKind::Lastprivate { conditional: true, .. }
                if matches!(variable.shape, Shape::Array | Shape::Record) =>
            {
                "is not a scalar, so it cannot be conditionally lastprivate"
            }
            _ => return Ok(()),
        };
        Err(Box::new(self.program.error_at(construct, span, format!("`{}` {fault}", variable.name))))
    }

    /// What an `allocate` clause says of the variable.
    pub(super) fn allocation(&self, construct: &Construct<'u>, id: VariableId) -> Option<Allocation> {
        let names =
            |items: &[Item]| items.iter().any(|item| self.root_variable(construct, item).is_some_and(|it| it.id == id));
        let (allocator, align) = clause!(construct, ClauseKind::Allocate { allocator, align, items } if names(items) => (*allocator, *align))?;
        let (allocator, alignment) = (self.expr_or(construct, allocator, 0), self.expr_or(construct, align, 1));
        Some(Allocation { site: self.site(construct), allocator, alignment })
    }

    /// Writes `contents` with the directive's private copies, for a construct that has no iterations.
    pub(super) fn with_private_data(
        &mut self,
        construct: &Construct<'u>,
        flags: ReduceFlags,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let copies = self.open_copies(construct, &Sources::default())?;
        self.await_initialisers(construct, flags);
        self.block(contents)?;
        self.close_copies(construct, copies, None, flags)
    }

    pub(super) fn open_copies(&mut self, construct: &Construct<'u>, sources: &Sources) -> Outcome<Copies<'u>> {
        let mut copies = Copies::default();
        let privatised = self.privatised(construct)?;
        let mut targets = sources.targets.iter();
        let is_task = construct.directive.has(Leaf::Task) || construct.directive.has(Leaf::Taskloop);
        for kind in construct.directive.kinds() {
            let reduction = match kind {
                ClauseKind::Reduction(reduction) => reduction,
                ClauseKind::InReduction(reduction) if is_task => reduction,
                _ => continue,
            };
            let modifier = if is_task { ReductionModifier::Task } else { reduction.modifier };
            for item in &reduction.items {
                let allocation = self.root_variable(construct, item).and_then(|root| {
                    let groups = self.openmp.group_allocations.iter();
                    let group =
                        groups.filter(|_| matches!(kind, ClauseKind::InReduction(_))).rfind(|it| it.0 == root.id);
                    self.allocation(construct, root.id).or(group.map(|(_, allocation)| allocation.clone()))
                });
                let target = targets.next().map(String::as_str);
                let reduced = self.open_share(construct, (&reduction.op, item), target, allocation.as_ref())?;
                if modifier == ReductionModifier::Task {
                    copies.detours.push(self.open_detour(construct, &reduction.op, &reduced, is_task)?);
                }
                copies.reductions.push((modifier, reduced));
            }
        }
        if !is_task && copies.reductions.iter().any(|(modifier, _)| *modifier == ReductionModifier::Task) {
            // A task may make more tasks that name this thread's copy, so the copy must outlast them all.
            self.call("taskgroup_enter", &[]);
            copies.has_taskgroup = true;
        }
        let is_shared_work = construct.directive.has(Leaf::For) || construct.directive.has(Leaf::Sections);
        let reads_last = privatised.iter().any(|it| it.last && (it.first || it.linear.is_some()));
        for privatised in privatised.into_iter().filter(|it| !sources.copied.contains(&it.variable.id)) {
            self.open_copy(construct, privatised, sources, &mut copies);
        }
        self.open_counters(construct, &mut copies);
        if !copies.last.is_empty() {
            copies.is_last = Some(self.define("int", "last", 0));
        }
        if reads_last && is_shared_work {
            // No thread may copy out before every thread has copied in.
            self.barrier();
        }
        Ok(copies)
    }

    fn open_copy(
        &mut self,
        construct: &Construct<'u>,
        privatised: Privatised<'u>,
        sources: &Sources,
        copies: &mut Copies<'u>,
    ) {
        let Privatised { variable, first, last, conditional, linear } = privatised;
        let allocation = self.allocation(construct, variable.id);
        if !last {
            return match first {
                true => self.firstprivatise(&variable, allocation.as_ref()),
                false => self.privatise(&variable, None, allocation.as_ref()),
            };
        }
        let original = self.keep(&variable);
        let start = sources.snapshots.get(&variable.id).unwrap_or(&original);
        let is_counter = self.program.loop_variables(construct).iter().any(|counter| counter.id == variable.id);
        if let Some(step) = linear.filter(|_| !is_counter) {
            let start = self.define("__auto_type", "start", start);
            copies.linear.push((variable.clone(), start, step));
        }
        self.privatise(&variable, first.then_some(start), allocation.as_ref());
        if !conditional {
            return copies.last.push((variable, original));
        }
        let position = copies.position.get_or_insert_with(|| self.define("unsigned long", "position", 0)).clone();
        let (assigned, text) = (self.define("unsigned long", "assigned", 0), self.spell(&variable));
        let when_assigned = Some(format!("(*({assigned} = {position} + 1, &{text}))"));
        self.bind(&variable, Binding { text, is_private: true, when_assigned, in_decltype: None });
        copies.conditional.push((variable, original, assigned));
    }

    /// The loops' own variables are private; those of `simd` keep their last values as if linear.
    fn open_counters(&mut self, construct: &Construct<'u>, copies: &mut Copies<'u>) {
        let listed = self.listed(construct, |kind| {
            matches!(kind, ClauseKind::Private(_) | ClauseKind::Lastprivate { .. } | ClauseKind::Linear { .. })
        });
        let is_outer = |counter: &Var| !counter.is_declared_in(&construct.body) && !listed.contains(&counter.id);
        for counter in self.program.loop_variables(construct).into_iter().filter(is_outer) {
            if construct.directive.has(Leaf::Simd) {
                copies.last.push((counter.clone(), self.keep(&counter)));
            }
            self.privatise(&counter, None, None);
        }
    }

    /// Starts one iteration or section, given its place and whether it is the last.
    pub(super) fn start_iteration(&mut self, copies: &Copies<'u>, position: &str, is_last: &str) {
        if let Some(flag) = &copies.is_last {
            emit!(self, "{flag} |= {is_last};");
        }
        if let Some(current) = &copies.position {
            emit!(self, "{current} = {position};");
        }
        for (variable, start, step) in &copies.linear {
            emit!(self, "{} = {start} + (long){position} * {step};", self.spell(variable));
        }
    }

    /// Copies the last values out and combines the reductions; `flags` says who else does.
    pub(super) fn close_copies(
        &mut self,
        construct: &Construct<'u>,
        copies: Copies<'u>,
        nest: Option<&Nest<'u>>,
        flags: ReduceFlags,
    ) -> Outcome {
        let is_alone =
            flags.is_empty() && !construct.directive.has(Leaf::Task) && !construct.directive.has(Leaf::Taskloop);
        copies.has_taskgroup.then(|| self.call("taskgroup_exit", &[]));
        if copies.detours.iter().any(|detour| matches!(detour, Detour::Link(Some(_)))) {
            // Other threads' tasks may have yet to read the original.
            self.call("barrier", &[]);
        }
        if let Some(is_last) = &copies.is_last {
            self.under(format!("if ({is_last})"), |w| {
                for (variable, original) in &copies.last {
                    let mut counters = nest.into_iter().flat_map(|nest| &nest.counters);
                    match counters.find(|counter| counter.variable().is_some_and(|own| own.id == variable.id)) {
                        Some(counter) => emit!(w, "{original} = {};", counter.value_at(&counter.count)),
                        None => w.assign(variable, original, &w.spell(variable)),
                    }
                }
                Ok(())
            })?;
        }
        for (variable, original, assigned) in &copies.conditional {
            match flags.contains(ReduceFlags::THREADS) && !construct.directive.has(Leaf::Distribute) {
                true => self.keep_latest(construct, &self.spell(variable), original, assigned)?,
                false if is_alone => emit!(self, "if ({assigned}) {original} = {};", self.spell(variable)),
                false => {
                    return Err(Box::new(
                        self.program.error(construct, "`conditional` is not supported across teams or tasks"),
                    ));
                }
            }
        }
        // Threads that are cancelled, or tasks that join in, cannot take turns.
        let is_orderly = !self.openmp.exits.iter().any(|(leaf, label)| *leaf == Leaf::Parallel && label.is_some());
        let mut detours = copies.detours.iter();
        for (modifier, reduced) in &copies.reductions {
            match modifier {
                ReductionModifier::Inscan => {}
                ReductionModifier::Task => {
                    detours.next().map(|detour| self.close_detour(construct, reduced, detour)).transpose()?;
                    self.combine(construct, reduced, ReduceFlags::empty())?;
                }
                ReductionModifier::Default if is_alone => self.combine_alone(reduced)?,
                ReductionModifier::Default => {
                    self.combine(construct, reduced, if is_orderly { flags } else { ReduceFlags::empty() })?
                }
            }
        }
        Ok(())
    }

    /// Of the team's copies, the one assigned in the latest iteration goes to the original.
    fn keep_latest(&mut self, construct: &Construct<'u>, copy: &str, original: &str, assigned: &str) -> Outcome {
        let memory = call("private_alloc", &[&self.site(construct), &8, &8, &0]);
        let own = self.define("unsigned long *", "own", format!("__ferry_single() ? (unsigned long *){memory} : 0"));
        emit!(self, "if ({own}) *{own} = 0;");
        let latest = self.define("unsigned long *", "latest", format!("(unsigned long *)__ferry_broadcast({own})"));
        self.call("atomic_enter", &[]);
        emit!(self, "if ({assigned} > *{latest}) *{latest} = {assigned}, {original} = {copy};");
        self.call("atomic_exit", &[]);
        self.call("barrier", &[]);
        emit!(self, "if ({own}) __ferry_private_free({own});");
        Ok(())
    }
}
