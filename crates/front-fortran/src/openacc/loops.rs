//! Writes a loop as its plan says.
//!
//! ```text
//! loop gang vector reduction(+:s)   =>   parallel { private s; loop(TEAMS | THREADS) { … } combine s }
//! ```

use ferry_abi::parallel::{ParallelFlags, ReduceFlags};
use ferry_directive::meaning::{Folding, Free, LoopRequest, Promise};
use ferry_directive::{Leaf, Size};

use super::plan::Plan;
use crate::Outcome;
use crate::lower::nest::{Nest, Sharing};
use crate::lower::private::{Copy, add_plain};
use crate::lower::reduction::{Reduced, Reduction};
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::symbols::Variable;
use crate::syntax::Construct;
use crate::syntax::statement::counted;

impl Rewriter<'_> {
    /// Writes `contents` with `free` as the levels that its loops may take.
    pub(super) fn with_free(&mut self, free: Free, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let outer = self.openacc.free.replace(free);
        let outcome = contents(self);
        self.openacc.free = outer;
        outcome
    }

    /// A `loop` outside any compute region is in a routine, whose level says what is free.
    fn orphaned_loop(&mut self, construct: &Construct) -> Outcome {
        let routine = self.declared.routine_at(self.symbols, self.symbols.scope_of(self.anchor));
        let (level, own) = (routine.map(|it| self.routine_level(it)), LoopRequest::of(&self.acc_clauses(construct)));
        let free = Free::in_routine(level.as_ref(), &own).map_err(|message| construct.error(message))?;
        self.with_free(free, |w| w.acc_loop(construct))
    }

    pub(super) fn acc_loop(&mut self, construct: &Construct) -> Outcome {
        let Some(free) = self.openacc.free else {
            return self.for_device_types(construct, |w| w.orphaned_loop(construct));
        };
        let is_own = |variable: &Variable| match self.binding(variable.id) {
            Some(binding) => binding.is_private && free.kind != Leaf::AccKernels,
            None => self.symbols.is_automatic(variable.id),
        };
        let plan = self.plan(construct, free, &is_own)?;
        plan.remark(construct).into_iter().for_each(|remark| self.remark(|_| remark));
        let folding = |it: &Reduction| plan.levels.folding(free.is_whole, self.is_exclusive(it.path.root()));
        let staged: Vec<_> = plan.reductions.iter().filter(|it| folding(it).is_staged).cloned().collect();
        let foldings: Vec<_> = plan.reductions.iter().map(folding).collect();
        self.with_reductions(construct, &staged, |w, staged| {
            w.with_free(plan.inside(free), |w| match plan.levels.threads {
                true => w.fork(construct, ParallelFlags::OPTIONAL, &literal(0), |w| {
                    w.thread_share(construct, &plan, &foldings)
                }),
                false => w.thread_share(construct, &plan, &foldings),
            })?;
            staged.iter().try_for_each(|reduced| w.combine(construct, reduced, ReduceFlags::empty()))
        })
    }

    /// One thread's part: its private copies, its iterations, and its contribution to each reduction.
    fn thread_share(&mut self, construct: &Construct, plan: &Plan, foldings: &[Folding]) -> Outcome {
        let is_parallel = !plan.loops.is_empty();
        let needed = plan.reductions.iter().zip(foldings).filter(|(_, it)| is_parallel || it.others.is_some());
        let (reductions, others): (Vec<_>, Vec<_>) = needed.map(|(it, folding)| (it.clone(), folding.others)).unzip();
        let mut privates = plan.privates.clone();
        let own = construct.associated_loop().and_then(|group| self.variable(counted(&group.head.code)?.variable));
        add_plain(&mut privates, own.filter(|_| !is_parallel && !construct.text.is_empty()));
        let nest = is_parallel.then(|| self.nest(&plan.loops)).transpose()?;
        if plan.promise == Promise::Lanes && !plan.levels.threads {
            self.open_lanes(construct);
        }
        self.with_reductions(construct, &reductions, |w, reduced| {
            w.with_sections(construct, &plan.clauses, false, |w| {
                w.with_privates(construct, &privates, |w, copies| match &nest {
                    Some(nest) => w.shared_iterations(construct, plan, nest, copies),
                    None => w.body(construct),
                })
            })?;
            reduced.iter().zip(others).try_for_each(|(reduced, others)| w.close_reduction(construct, reduced, others))
        })
    }

    /// `copies` are those of the plan's private variables.
    fn shared_iterations(&mut self, construct: &Construct, plan: &Plan, nest: &Nest, copies: &[Copy]) -> Outcome {
        let asked = LoopRequest::of(&plan.clauses);
        let chunk = asked.chunk.and_then(Size::given).filter(|_| plan.levels.gangs);
        let flags = plan.levels.flags() | plan.promise.flags();
        let sharing = Sharing { team_chunk: self.integer_or(construct, chunk, 0), ..Sharing::new(flags) };
        plan.suspects.iter().for_each(|variable| self.mark_contended(variable));
        let was_last = copies.iter().any(|copy| copy.last).then(|| self.define("logical", "last", ".false."));
        was_last.iter().for_each(|flag| self.call("mark_shared", &[Arg::reference(flag)]));
        let scalars =
            copies.iter().zip(&plan.privates).filter(|(copy, it)| copy.variable.is_scalar() && !it.first && !it.last);
        let mut scalars: Vec<_> = scalars.map(|(copy, _)| copy.variable.clone()).collect();
        scalars.retain(|scalar| plan.suspects.iter().all(|suspect| suspect.id != scalar.id));
        let iteration = |w: &mut Self, is_last: String| {
            was_last.iter().for_each(|flag| emit!(w, "{flag} = {is_last}"));
            w.loop_body(nest)
        };
        if asked.tile.is_empty() {
            let is_last = |position: &str| format!("{position} + 1 == {}", nest.total());
            self.iterate(construct, nest, &sharing, &scalars, |w, position| iteration(w, is_last(position)))?;
        } else {
            self.iterate_tiles(construct, nest, &asked.tile, &sharing, &scalars, iteration)?;
        }
        for copy in copies.iter().filter(|copy| copy.last) {
            self.provided(was_last.as_deref(), |w| w.copy_out(copy));
        }
        Ok(())
    }

    /// Folds a copy into its original, along with any `others`.
    pub(super) fn close_reduction(
        &mut self,
        construct: &Construct,
        reduced: &Reduced,
        others: Option<ReduceFlags>,
    ) -> Outcome {
        match others {
            Some(others) => self.combine(construct, reduced, others),
            None => self.combine_alone(reduced),
        }
    }
}
