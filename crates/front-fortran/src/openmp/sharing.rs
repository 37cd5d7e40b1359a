//! The data-sharing clauses and rules (OpenMP 5.2, sections 5.1 to 5.5).

use ferry_abi::parallel::ReduceFlags;
use ferry_directive::{ClauseKind, DefaultKind, Leaf, ReductionModifier};

use super::statements::Watch;
use super::target::unlisted;
use super::transform::Loops;
use crate::Outcome;
use crate::lower::private::{Copy, Private, add_plain};
use crate::lower::reduction::{Reduced, Reduction};
use crate::rewriter::{Arg, Rewriter, emit};
use crate::symbols::{Access, Storage, Type, Variable, first_uses};
use crate::syntax::{Construct, clause};

/// What the iterations of a loop must know of the construct's private copies.
pub struct Copies {
    /// The logical that says whether this thread ran the last iteration.
    is_last: Option<String>,
    /// The position just past that iteration, if later ones may follow that do no work.
    end: Option<String>,
    /// The variable that holds the iteration's position, counted from 1, for `lastprivate(conditional:)`.
    position: Option<String>,
    pub scanned: Vec<Reduced>,
    /// Each `linear` variable's name, first value and step.
    linear: Vec<(String, String, String)>,
    /// Whether one is an array or a structure, which the lanes of a vector would share.
    pub has_memory: bool,
}

impl Rewriter<'_> {
    fn check_private(&self, construct: &Construct, kind: &ClauseKind, variable: &Variable) -> Outcome {
        let is_in_parts = [Leaf::Distribute, Leaf::Taskloop].iter().any(|&leaf| construct.directive.has(leaf));
        let fault = match kind {
            _ if self.declared.is_threadprivate(self.symbols, variable.id) => {
                "is threadprivate, so no clause can make it private"
            }
            ClauseKind::Linear { .. } if variable.rank > 0 || !matches!(variable.ty, Type::Integer(_)) => {
                "is not an integer scalar, so it cannot be linear"
            }
            ClauseKind::Lastprivate { conditional: true, .. } if !variable.is_scalar() => {
                "is not a scalar number or logical, so it cannot be conditionally lastprivate"
            }
            ClauseKind::Lastprivate { conditional: true, .. } if is_in_parts => {
                "cannot be conditionally lastprivate across teams or tasks"
            }
            _ => return Ok(()),
        };
        Err(construct.error(format!("`{}` {fault}", variable.name)))
    }

    /// The variables that the clauses and rules make private, other than by a reduction.
    pub(super) fn privates(&self, construct: &Construct) -> Outcome<Vec<Private>> {
        let mut privates: Vec<Private> = Vec::new();
        for kind in construct.directive.kinds() {
            let (first, last) = match kind {
                ClauseKind::Private(_) => (false, false),
                ClauseKind::Firstprivate(_) => (true, false),
                ClauseKind::Lastprivate { .. } => (false, true),
                ClauseKind::Linear { .. } => (true, true),
                _ => continue,
            };
            for path in self.listed(construct, |own| std::ptr::eq(own, kind))? {
                let variable = self.whole_variable(construct, &path)?;
                self.check_private(construct, kind, &variable)?;
                match privates.iter_mut().find(|known| known.variable.id == variable.id) {
                    Some(known) => (known.first, known.last) = (known.first || first, known.last || last),
                    None => privates.push(Private { variable, first, last }),
                }
            }
        }
        let has_team =
            [Leaf::Parallel, Leaf::Teams, Leaf::Task, Leaf::Taskloop].iter().any(|&leaf| construct.directive.has(leaf));
        let listed = self.listed(construct, |kind| kind.privatises() || matches!(kind, ClauseKind::Shared(_)))?;
        let is_free = |variable: &Variable| listed.iter().all(|path| path.root().id != variable.id);
        if construct.directive.has(Leaf::Simd) || construct.directive.has(Leaf::Loop) {
            for group in self.counted_loops(construct)? {
                let variable =
                    Some(self.loop_variable(group)?).filter(|it| is_free(it) && self.keeps_final_value(construct, it));
                privates.extend(variable.map(|it| Private { last: true, ..Private::plain(it) }));
            }
        }
        if has_team || construct.directive.association() == ferry_directive::Association::LoopNest {
            add_plain(&mut privates, self.counters_in(&construct.body).into_iter().filter(is_free));
        }
        let default = clause!(construct, ClauseKind::Default(default) => *default);
        let mut uses = self.uses(&construct.body);
        uses.retain(|found| !found.is_hidden && is_free(&found.variable));
        for found in first_uses(&uses) {
            let variable = &found.variable;
            let is_settled = privates.iter().any(|known| known.variable.id == variable.id)
                || variable.storage == Storage::AssumedSize
                || self.declared.is_threadprivate(self.symbols, variable.id)
                || ["Associated", "CrayPointee"].iter().any(|it| self.symbols.all[variable.id].has(it));
            match default.filter(|_| !is_settled) {
                Some(DefaultKind::None) if found.access != Access::Count => {
                    return Err(unlisted(construct, found, "default(none)", "`shared`, `private` or `firstprivate`"));
                }
                Some(DefaultKind::Private) => privates.push(Private::plain(variable.clone())),
                Some(DefaultKind::Firstprivate) => {
                    privates.push(Private { first: true, ..Private::plain(variable.clone()) })
                }
                _ => {}
            }
        }
        Ok(privates)
    }

    /// The items of the `reduction` clauses among `kinds`.
    pub fn reductions<'c>(
        &self,
        construct: &Construct,
        kinds: impl Iterator<Item = &'c ClauseKind>,
    ) -> Outcome<Vec<Reduction>> {
        let mut reductions = Vec::new();
        for kind in kinds {
            let (ClauseKind::Reduction(reduction)
            | ClauseKind::InReduction(reduction)
            | ClauseKind::TaskReduction(reduction)) = kind
            else {
                continue;
            };
            for item in &reduction.items {
                reductions.extend(
                    self.paths(construct, item)?.into_iter().map(|path| Reduction { op: reduction.op.clone(), path }),
                );
            }
        }
        Ok(reductions)
    }

    /// Writes `contents` with the construct's private copies; `flags` says who else combines its reductions.
    pub(super) fn with_private_data(
        &mut self,
        construct: &Construct,
        flags: ReduceFlags,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        self.with_copies(construct, None, flags, |w, _| contents(w))
    }

    /// The same for a construct that has iterations, each of which calls `start_iteration`.
    pub(super) fn with_copies(
        &mut self,
        construct: &Construct,
        loops: Option<&Loops>,
        flags: ReduceFlags,
        contents: impl FnOnce(&mut Self, &Copies) -> Outcome,
    ) -> Outcome {
        let directive = &construct.directive;
        let is_task = directive.has(Leaf::Task) || directive.has(Leaf::Taskloop);
        let own_kinds = directive.kinds().filter(|kind| is_task || matches!(kind, ClauseKind::Reduction(_)));
        let reductions = self.reductions(construct, own_kinds)?;
        let invites_tasks =
            clause!(construct, ClauseKind::Reduction(it) if it.modifier == ReductionModifier::Task => ()).is_some();
        // Threads that may be cancelled, or that tasks join, cannot take turns.
        let may_leave = self.openmp.exits.iter().any(|(leaf, name)| *leaf == Leaf::Parallel && name.is_some());
        let combiners = if invites_tasks || may_leave && !flags.is_empty() { ReduceFlags::NOWAIT } else { flags };
        let with_reductions = |w: &mut Self| {
            w.with_reductions(construct, &reductions, |w, reduced| {
                // Tasks that name one of these copies combine into its original instead.
                let aliased = reduced.iter().filter(|_| is_task || invites_tasks);
                aliased.clone().for_each(|it| {
                    w.call("task_reduction_alias", &[Arg::base(&it.copy.name), Arg::base(&it.original)])
                });
                w.with_variables(construct, loops, (reduced, flags), |w, copies| match invites_tasks {
                    true => w.in_taskgroup(|w| contents(w, copies)),
                    false => contents(w, copies),
                })?;
                aliased.for_each(|it| w.call("task_reduction_unalias", &[Arg::base(&it.copy.name)]));
                reduced.iter().filter(|_| !directive.scans()).try_for_each(|it| match combiners.is_empty() {
                    true => w.combine_alone(it),
                    false => w.combine(construct, it, combiners),
                })
            })
        };
        let is_team = flags.contains(ReduceFlags::THREADS);
        if is_team || directive.scans() {
            self.with_snapshots(construct, is_team, with_reductions)
        } else {
            with_reductions(self)
        }
    }

    /// Makes the copies that are not those of reductions.
    fn with_variables(
        &mut self,
        construct: &Construct,
        loops: Option<&Loops>,
        (reduced, flags): (&[Reduced], ReduceFlags),
        contents: impl FnOnce(&mut Self, &Copies) -> Outcome,
    ) -> Outcome {
        let (privates, mut linear) = (self.privates(construct)?, Vec::new());
        let counter = |variable: &Variable| loops?.counter_of(variable.id);
        for kind in construct.directive.kinds() {
            let &ClauseKind::Linear { step, .. } = kind else { continue };
            let paths = self.listed(construct, |own| std::ptr::eq(own, kind))?;
            for path in paths.iter().filter(|path| counter(path.root()).is_none()) {
                linear.push((path.code.clone(), self.integer("start", &path.code), self.value_or(construct, step, 1)));
            }
        }
        let conditional =
            self.listed(construct, |kind| matches!(kind, ClauseKind::Lastprivate { conditional: true, .. }))?;
        let is_shared_work = construct.directive.has(Leaf::For) || construct.directive.has(Leaf::Sections);
        self.with_privates(construct, &privates, |w, own| {
            let (conditional, last): (Vec<_>, Vec<_>) = (own.iter().filter(|copy| copy.last))
                .partition(|copy| conditional.iter().any(|path| path.root().id == copy.variable.id));
            let mut outliving = |ty, stem, value| {
                let name = w.define(ty, stem, value);
                w.call("mark_shared", &[Arg::reference(&name)]);
                name
            };
            let is_last = (!last.is_empty()).then(|| outliving("logical", "last", ".false."));
            let assigned: Vec<_> = conditional.iter().map(|_| outliving("integer(8)", "assigned", "0")).collect();
            let position = (!conditional.is_empty()).then(|| outliving("integer(8)", "position", "0"));
            if is_shared_work && privates.iter().any(|it| it.first && it.last) {
                // No thread may copy out before every thread has copied in.
                w.call("barrier", &[]);
            }
            let watch = |(copy, assigned): (&&Copy, &String)| {
                Some((copy.variable.id, Watch::Assignment(assigned.clone(), position.clone()?)))
            };
            let watches = conditional.iter().zip(&assigned).filter_map(watch).collect();
            let mut variables = own.iter().map(|copy| &copy.variable).chain(reduced.iter().map(|it| &it.copy));
            let has_memory = position.is_some() || variables.any(|variable| !variable.is_scalar());
            let scanned = if construct.directive.scans() { reduced.to_vec() } else { Vec::new() };
            let end = loops.and_then(|loops| loops.end.clone());
            let copies = Copies { is_last, end, position, scanned, linear, has_memory };
            w.with_allocations(construct, |w| w.watching(watches, |w| contents(w, &copies)))?;
            for copy in last {
                w.provided(copies.is_last.as_deref(), |w| match counter(&copy.variable) {
                    Some(counter) => emit!(w, "{} = {}", copy.original, counter.final_value()),
                    None => w.copy_out(copy),
                });
            }
            conditional
                .iter()
                .zip(&assigned)
                .for_each(|(copy, assigned)| w.keep_latest(construct, copy, assigned, flags));
            Ok(())
        })
    }

    /// Starts the iteration or section at `position`, of `total`.
    pub(super) fn start_iteration(&mut self, copies: &Copies, position: &str, total: &str) {
        match (&copies.is_last, &copies.end) {
            (Some(flag), Some(end)) => emit!(self, "if ({position} + 1 == {end}) {flag} = .true."),
            (Some(flag), None) => emit!(self, "{flag} = {position} + 1 == {total}"),
            (None, _) => {}
        }
        copies.position.iter().for_each(|current| emit!(self, "{current} = {position} + 1"));
        for (name, start, step) in &copies.linear {
            emit!(self, "{name} = {start} + {position} * {step}");
        }
    }
}
