//! Writes a loop as its plan says.
//!
//! ```c
//! loop gang vector reduction(+:s)   =>   parallel { private s; loop(TEAMS | THREADS) { … } combine s; }
//! ```

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use ferry_abi::parallel::{LoopFlags, ParallelFlags, ReduceFlags};
use ferry_directive::meaning::{DEFAULT_TILE, Folding, Free, LoopRequest, Promise};
use ferry_directive::{ClauseKind, Leaf, Size};

use super::plan::{Plan, Plans, Territory};
use crate::Outcome;
use crate::analysis::Construct;
use crate::analysis::loops::Loop;
use crate::lower::nest::{Nest, Sharing, Wanted, numbered_loop};
use crate::rewriter::{Region, Rewriter};

impl<'u> Rewriter<'u> {
    /// Runs `contents` with `plans` as those of the region being written.
    pub(super) fn with_plans(&mut self, plans: Rc<Plans<'u>>, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let outer = std::mem::replace(&mut self.openacc.plans, plans);
        let outcome = contents(self);
        self.openacc.plans = outer;
        outcome
    }

    /// A `loop` directive. One that no compute region has planned is in a routine, whose level says what is free.
    pub(super) fn acc_loop(&mut self, construct: &Construct<'u>) -> Outcome {
        let plans = self.openacc.plans.clone();
        if let Some(plan) = plans.get(&construct.range().start) {
            return self.planned_loop(plan);
        }
        let Some(statement) = construct.function else { return Ok(()) };
        self.for_device_types(construct, |w| {
            let routine = construct.function.and_then(|function| w.openacc.routines.get(&function.entity()));
            let level = routine.map(|routine| LoopRequest::of(&w.acc_clauses(routine)));
            let own = LoopRequest::of(&w.acc_clauses(construct));
            let free = Free::in_routine(level.as_ref(), &own)
                .map_err(|message| Box::new(w.program.error(construct, message)))?;
            let (kind, gang_private) = (Leaf::AccRoutine, HashSet::new());
            let territory = Territory { construct, statement, kind, gang_private, private_memory: HashSet::new() };
            let mut plans = Plans::new();
            w.plan_directive(&territory, construct, free, &mut plans)?;
            w.with_plans(Rc::new(plans), |w| w.acc_loop(construct))
        })
    }

    /// Writes statements of a region, with the code for each planned loop that has no directive in its place.
    pub(super) fn acc_statements(&mut self, construct: &Construct<'u>, range: Range<usize>) -> Outcome {
        self.acc_statements_from(construct, range.start, range)
    }

    /// The same, where no plan before `first` counts.
    fn acc_statements_from(&mut self, construct: &Construct<'u>, first: usize, range: Range<usize>) -> Outcome {
        let plans = self.openacc.plans.clone();
        let (mut copied, mut searched) = (range.start, first);
        self.push("{");
        for (&start, plan) in plans.range(first..range.end.max(first)) {
            if start >= searched && !plan.has_directive && !plan.nest.is_empty() {
                self.lines(copied..start);
                self.planned_loop(plan)?;
                copied = plan.range().end;
            }
            if plan.has_directive || !plan.nest.is_empty() {
                searched = searched.max(plan.range().end);
            }
        }
        self.lines(copied..range.end);
        self.move_to(construct.range().start);
        self.push("}");
        Ok(())
    }

    /// Writes the loop as the program has it.
    fn unchanged_loop(&mut self, plan: &Plan<'u>) -> Outcome {
        let body = plan.construct.body.clone();
        self.acc_statements_from(&plan.construct, body.start + usize::from(!plan.has_directive), body)
    }

    pub(super) fn planned_loop(&mut self, plan: &Plan<'u>) -> Outcome {
        let construct = &plan.construct;
        self.scoped(construct, |w| {
            let (mut foldings, mut staged) = (Vec::new(), Vec::new());
            for reduction in &plan.reductions {
                let folding = plan.levels.folding(plan.is_whole, w.is_exclusive(&reduction.variable));
                if folding.is_staged {
                    staged.push(w.open_acc_reduction(construct, reduction)?);
                }
                foldings.push(folding);
            }
            if plan.levels.threads {
                w.region("parallel", &[&w.site(construct), &ParallelFlags::OPTIONAL.bits(), &0], |w, _| {
                    w.framed(Region::Parallel, construct, |w| w.guarded_share(plan, &foldings))
                })?;
            } else {
                w.scoped(construct, |w| w.guarded_share(plan, &foldings))?;
            }
            staged.iter().try_for_each(|reduced| w.combine(construct, reduced, ReduceFlags::empty()))
        })
    }

    /// One thread's part. If the loop's independence rests on conditions and they fail, one thread runs all of it.
    fn guarded_share(&mut self, plan: &Plan<'u>, foldings: &[Folding]) -> Outcome {
        let construct = &plan.construct;
        let Some(proof) = plan.proof.as_ref().filter(|proof| !proof.conditions.is_empty()) else {
            return self.thread_share(plan, foldings);
        };
        let holds = self.guard(proof);
        self.under(format!("if ({holds})"), |w| w.scoped(construct, |w| w.thread_share(plan, foldings)))?;
        self.push("else");
        self.scoped(construct, |w| {
            w.privatise_for_loop(plan)?;
            let once = Sharing::new(plan.levels.flags() - LoopFlags::INDEPENDENT);
            w.loop_region(construct, &once, &[numbered_loop("1")], |w, _| w.unchanged_loop(plan))
        })
    }

    /// A thread's private copies, its iterations, and its contribution to each reduction.
    fn thread_share(&mut self, plan: &Plan<'u>, foldings: &[Folding]) -> Outcome {
        let construct = &plan.construct;
        let is_parallel = !plan.nest.is_empty();
        if plan.promise == Promise::Lanes && !plan.levels.threads {
            self.open_lanes(construct);
        }
        let mut opened = Vec::new();
        for (reduction, folding) in plan.reductions.iter().zip(foldings) {
            if is_parallel || folding.others.is_some() {
                opened.push((self.open_acc_reduction(construct, reduction)?, folding.others));
            }
        }
        self.privatise_for_loop(plan)?;
        plan.suspects.iter().for_each(|variable| self.mark_contended(variable));
        self.block(|w| if is_parallel { w.shared_iterations(plan) } else { w.unchanged_loop(plan) })?;
        opened.iter().try_for_each(|(reduced, others)| self.close_reduction(construct, reduced, *others))
    }

    fn privatise_for_loop(&mut self, plan: &Plan<'u>) -> Outcome {
        let construct = &plan.construct;
        let private = plan.clauses.iter().filter(|clause| matches!(clause.kind, ClauseKind::Private(_)));
        // Programs write `private(j, k)` on the inner of two loops, and expect the copy of `k` to have its value.
        let loops = self.program.ancestors(construct).filter(|outer| outer.directive.has(Leaf::AccLoop));
        let outer: Vec<_> = loops.flat_map(|outer| self.program.loop_variables(outer)).map(|it| it.id).collect();
        for item in private.flat_map(|clause| clause.kind.items()) {
            match self.root_variable(construct, item).filter(|it| item.steps.is_empty() && outer.contains(&it.id)) {
                Some(counter) => self.copy_scalar(&counter),
                None => self.privatise_item(construct, item)?,
            }
        }
        plan.copies.iter().for_each(|variable| self.copy_scalar(variable));
        let counters = if plan.has_directive { self.program.loop_variables(construct) } else { Vec::new() };
        for variable in counters.iter().chain(&plan.temporaries).filter(|it| !it.is_declared_in(&construct.body)) {
            if self.frames.last().is_none_or(|frame| !frame.bindings.contains_key(&variable.id)) {
                self.privatise(variable, None, None);
            }
        }
        Ok(())
    }

    /// Evaluates the bounds of the plan's loops.
    pub(super) fn planned_nest(&mut self, plan: &Plan<'u>) -> Outcome<Nest<'u>> {
        let construct = &plan.construct;
        let size = |size: &Size| match size.given() {
            Some(size) => self.positive_constant(construct, size),
            None => Ok(DEFAULT_TILE),
        };
        let sizes = LoopRequest::of(&plan.clauses).tile.iter().rev().map(size).collect::<Outcome<Vec<_>>>()?;
        let sizes = sizes.iter().filter(|_| sizes.len() <= plan.nest.len()).map(|size| format!("{size}UL"));
        let wanted = Wanted { collapse: plan.nest.len(), ..Wanted::default() };
        let loops = plan.nest.iter().map(|found: &Loop| self.program.canonical_loop(found.statement));
        self.nest_of(construct, loops.collect::<Outcome<_>>()?, vec![sizes.collect()], &wanted)
    }

    fn shared_iterations(&mut self, plan: &Plan<'u>) -> Outcome {
        let construct = &plan.construct;
        let nest = self.planned_nest(plan)?;
        let chunk = LoopRequest::of(&plan.clauses).chunk.and_then(Size::given).filter(|_| plan.levels.gangs);
        let flags = plan.levels.flags() | plan.promise.flags();
        let sharing = Sharing { team_chunk: chunk.map(|chunk| self.expr(construct, chunk)), ..Sharing::new(flags) };
        self.iterate(construct, &nest, &sharing, |w| {
            w.run_body(construct, &nest, |w| w.acc_statements(construct, nest.body.clone()))
        })
    }
}
