//! The data-sharing clauses and rules (OpenMP 5.2, sections 5.1 to 5.5).

use ferry_abi::parallel::ReduceFlags;
use ferry_directive::{ClauseKind, DefaultKind, Leaf, ReductionModifier};

use super::target::unlisted;
use crate::Outcome;
use crate::lower::nest::Nest;
use crate::lower::private::{Private, add_plain};
use crate::lower::reduction::Reduction;
use crate::rewriter::{Arg, Rewriter, emit};
use crate::symbols::{Access, Storage, Variable, first_uses};
use crate::syntax::{Construct, clause};

/// What the iterations of a loop must know of the construct's private copies.
pub struct Copies {
    /// The logical that says whether this thread ran the last iteration.
    is_last: Option<String>,
    /// Each `linear` variable's name, first value and step.
    linear: Vec<(String, String, String)>,
    /// Whether one is an array or a structure, which the lanes of a vector would share.
    pub has_memory: bool,
}

impl Rewriter<'_> {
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
        if construct.directive.has(Leaf::Simd) {
            // A `simd` loop's variable keeps its last value, as if it were linear.
            for group in self.collapsed(construct, self.collapse_depth(construct)?)? {
                privates.extend(
                    Some(self.loop_variable(group)?)
                        .filter(is_free)
                        .map(|it| Private { last: true, ..Private::plain(it) }),
                );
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
                || self.symbols.all[variable.id].has("Associated");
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
            let (ClauseKind::Reduction(reduction) | ClauseKind::InReduction(reduction)) = kind else { continue };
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
        nest: Option<&Nest>,
        flags: ReduceFlags,
        contents: impl FnOnce(&mut Self, &Copies) -> Outcome,
    ) -> Outcome {
        let is_task = construct.directive.has(Leaf::Task) || construct.directive.has(Leaf::Taskloop);
        let own_kinds =
            construct.directive.kinds().filter(|kind| is_task || !matches!(kind, ClauseKind::InReduction(_)));
        let (privates, reductions) = (self.privates(construct)?, self.reductions(construct, own_kinds)?);
        let invites_tasks =
            clause!(construct, ClauseKind::Reduction(it) if it.modifier == ReductionModifier::Task => ()).is_some();
        let counter = |variable: &Variable| nest?.counters.iter().find(|counter| counter.variable.id == variable.id);
        let mut linear = Vec::new();
        for kind in construct.directive.kinds() {
            let &ClauseKind::Linear { step, .. } = kind else { continue };
            for path in self
                .listed(construct, |own| std::ptr::eq(own, kind))?
                .iter()
                .filter(|path| counter(path.root()).is_none())
            {
                linear.push((path.code.clone(), self.integer("start", &path.code), self.value_or(construct, step, 1)));
            }
        }
        let is_shared_work = construct.directive.has(Leaf::For) || construct.directive.has(Leaf::Sections);
        self.with_reductions(construct, &reductions, |w, reduced| {
            // Tasks that name one of these copies combine into its original instead.
            let aliased = reduced.iter().filter(|_| is_task || invites_tasks);
            aliased
                .clone()
                .for_each(|it| w.call("task_reduction_alias", &[Arg::base(&it.copy.name), Arg::base(&it.original)]));
            w.with_privates(construct, &privates, |w, own| {
                let is_last = own.iter().any(|copy| copy.last).then(|| w.define("logical", "last", ".false."));
                is_last.iter().for_each(|flag| w.call("mark_shared", &[Arg::reference(flag)]));
                if is_shared_work && privates.iter().any(|it| it.first && it.last) {
                    // No thread may copy out before every thread has copied in.
                    w.call("barrier", &[]);
                }
                let mut variables = own.iter().map(|copy| &copy.variable).chain(reduced.iter().map(|it| &it.copy));
                let has_memory = variables.any(|variable| !variable.is_scalar());
                let copies = Copies { is_last: is_last.clone(), linear, has_memory };
                let inside = |w: &mut Self| w.with_allocations(construct, |w| contents(w, &copies));
                if invites_tasks {
                    w.in_taskgroup(inside)?
                } else {
                    inside(w)?
                }
                for copy in own.iter().filter(|copy| copy.last) {
                    w.provided(is_last.as_deref(), |w| match counter(&copy.variable) {
                        Some(counter) => emit!(w, "{} = {}", copy.original, counter.final_value()),
                        None => w.copy_out(copy),
                    });
                }
                Ok(())
            })?;
            aliased.for_each(|it| w.call("task_reduction_unalias", &[Arg::base(&it.copy.name)]));
            let flags = if invites_tasks { ReduceFlags::NOWAIT } else { flags };
            reduced
                .iter()
                .try_for_each(|it| if flags.is_empty() { w.combine_alone(it) } else { w.combine(construct, it, flags) })
        })
    }

    /// Starts the iteration or section at `position`, of `total`.
    pub(super) fn start_iteration(&mut self, copies: &Copies, position: &str, total: &str) {
        if let Some(flag) = &copies.is_last {
            emit!(self, "{flag} = {position} + 1 == {total}");
        }
        for (name, start, step) in &copies.linear {
            emit!(self, "{name} = {start} + {position} * {step}");
        }
    }
}
