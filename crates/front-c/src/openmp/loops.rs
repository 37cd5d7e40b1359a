//! `distribute`, `for`, `simd` and `loop`, and the loop transformations.

use ferry_abi::parallel::{CancelKind, LoopFlags, ParallelFlags, ReduceFlags};
use ferry_directive::meaning::{LoopClauses, unroll_factor};
use ferry_directive::{Binding, ClauseKind, Leaf};

use super::sharing::{Copies, Sources};
use super::{clause, has};
use crate::Outcome;
use crate::analysis::Construct;
use crate::clang::Kind;
use crate::lower::nest::{Nest, Sharing, Wanted};
use crate::rewriter::{Region, Rewriter, emit};

impl<'u> Rewriter<'u> {
    /// Evaluates the bounds of the loops that `collapse` and `ordered` name.
    pub(super) fn associated_nest(&mut self, construct: &Construct<'u>) -> Outcome<Nest<'u>> {
        let constant = |span: Option<_>| span.and_then(|span| construct.constant(span)).map(|value| value as usize);
        let collapse = constant(clause!(construct, ClauseKind::Collapse { count, .. } => *count)).unwrap_or(1);
        let ordered = clause!(construct, ClauseKind::Ordered(depth) => constant(*depth));
        if ordered.flatten().is_some_and(|depth| depth < collapse) {
            return Err(Box::new(self.program.error(construct, "`ordered` cannot name fewer loops than `collapse`")));
        }
        let is_numbered = ordered.is_some()
            || clause!(construct, ClauseKind::Linear { .. } => ()).is_some()
            || construct.directive.scans();
        let exactly = ordered.flatten().unwrap_or(if is_numbered { collapse } else { 0 });
        self.nest(construct, &Wanted { collapse, exactly, tile: Vec::new() })
    }

    /// How `levels` share the loop, as the clauses have it.
    pub(super) fn sharing(&self, construct: &Construct<'u>, mut levels: LoopFlags) -> Outcome<Sharing> {
        let inner = self.program.constructs_in(&construct.body).iter().map(|inner| inner.directive);
        let always_holds = |condition| construct.constant(condition).is_some_and(|value| value != 0);
        levels.set(LoopFlags::INDEPENDENT, construct.directive.promises_independence(inner, always_holds));
        let LoopClauses { schedule, chunk, team_chunk, lanes, safe_lanes } = construct.directive.loop_clauses();
        let mut sharing = Sharing {
            schedule,
            chunk: chunk.map(|chunk| self.expr(construct, chunk)),
            team_chunk: team_chunk.map(|chunk| self.expr_or(construct, chunk, -1)),
            ..Sharing::new(levels)
        };
        let [wished, safe] = [lanes, safe_lanes].map(|length| length.and_then(|length| construct.constant(length)));
        if let (Some(length), Some(wished), Some(safe)) = (lanes, wished, safe)
            && wished > safe
        {
            return Err(Box::new(self.program.error_at(construct, length, "`simdlen` cannot be more than `safelen`")));
        }
        // As written, so that a template argument is still a constant.
        [sharing.lanes, sharing.safe_lanes] =
            [lanes, safe_lanes].map(|length| length.map(|length| format!("({})", self.clause_text(construct, length))));
        Ok(sharing)
    }

    pub(super) fn shared_loop(&mut self, construct: &Construct<'u>) -> Outcome {
        let around = self.program.ancestors(construct).map(|outer| outer.directive);
        let plan = construct.directive.loop_plan(around, || self.spreads_over_threads(construct));
        if plan.forks {
            self.on_spare_threads(construct, plan.levels, plan.reducers)?;
        } else if construct.directive.scans() && plan.is_worksharing() {
            match self.separable_phases(construct) {
                Some(phases) => self.scoped(construct, |w| w.parallel_scan(construct, &phases))?,
                None => self.under("if (__ferry_single())", |w| {
                    w.run_loop(construct, LoopFlags::empty(), ReduceFlags::empty())
                })?,
            }
        } else {
            self.run_loop(construct, plan.levels, plan.reducers)?;
        }
        if plan.is_worksharing() {
            self.end_worksharing(construct);
        }
        Ok(())
    }

    fn run_loop(&mut self, construct: &Construct<'u>, levels: LoopFlags, flags: ReduceFlags) -> Outcome {
        self.scoped(construct, |w| {
            let mut sharing = w.sharing(construct, levels)?;
            let mut nest = w.associated_nest(construct)?;
            if w.request.check {
                let inner = w.program.constructs_in(&construct.body).iter().map(|inner| inner.directive);
                let always_holds = |condition| construct.constant(condition).is_some_and(|value| value != 0);
                sharing.flags |= construct.directive.lane_flags(levels, inner, always_holds);
                sharing.flags.contains(LoopFlags::LANES).then(|| w.open_lanes(construct));
            }
            let copies = w.open_copies(construct, &Sources::default())?;
            w.await_initialisers(construct, flags);
            if copies.has_last_values() {
                w.find_last_iteration(construct, &mut nest)?;
            }
            let is_shared = levels.contains(LoopFlags::THREADS);
            w.in_order(construct, &nest, is_shared, |w, each| {
                w.iterate(construct, &nest, &sharing, |w| {
                    w.start_iteration(&copies, &nest.position(), &nest.is_last());
                    each(w, &mut |w| {
                        w.cancellable_iteration(construct, Leaf::For, CancelKind::Worksharing, |w| {
                            w.iteration(construct, &nest, &copies)
                        })
                    })
                })
            })?;
            w.close_copies(construct, copies, Some(&nest), flags)
        })
    }

    /// Whether a `loop` that binds to teams may use their threads too: nothing in it could want them for itself.
    pub(super) fn spreads_over_threads(&self, construct: &Construct<'u>) -> bool {
        let is_orphan =
            |it: &Construct| it.parent.is_none() && clause!(it, ClauseKind::Bind(Binding::Parallel) => ()).is_some();
        let has_orphans = self.program.constructs.iter().any(|it| it.directive.leaves == [Leaf::Loop] && is_orphan(it));
        let mut may_call_orphan = false;
        construct.statement.into_iter().for_each(|statement| {
            statement.visit(&mut |node| {
                let is_elsewhere = || {
                    node.referenced()
                        .is_some_and(|callee| callee.kind() == Kind::Function && callee.definition().is_none())
                };
                may_call_orphan |=
                    node.kind() == Kind::Call && !self.program.calls_system(node) && (has_orphans || is_elsewhere());
                !may_call_orphan
            });
        });
        !may_call_orphan && !self.program.constructs_in(&construct.body).iter().any(|it| it.directive.wants_threads())
    }

    fn on_spare_threads(&mut self, construct: &Construct<'u>, levels: LoopFlags, flags: ReduceFlags) -> Outcome {
        self.mark_shared(construct);
        self.region("parallel", &[&self.site(construct), &ParallelFlags::OPTIONAL.bits(), &0], |w, _| {
            w.framed(Region::Parallel, construct, |w| w.run_loop(construct, levels, flags))
        })
    }

    /// `tile` or `unroll` with no directive above it that takes the loops it makes.
    pub(super) fn transformed_loop(&mut self, construct: &Construct<'u>) -> Outcome {
        let is_unroll = construct.directive.has(Leaf::Unroll);
        if is_unroll && self.program.transformations(construct).0.is_empty() {
            self.block(|w| w.check_unrolled(construct))?;
            let partial = |it: &Construct| clause!(it, ClauseKind::Partial(Some(factor)) => *factor);
            let outer = self.program.ancestors(construct).filter_map(|it| Some(it.constant(partial(it)?)? as u64));
            let how = match partial(construct) {
                Some(factor) => {
                    let asked = self.positive_constant(construct, factor)? as u64;
                    format!("unroll_count({})", unroll_factor(asked, outer))
                }
                None => format!("unroll({})", if has(construct, &ClauseKind::Full) { "full" } else { "enable" }),
            };
            emit!(self, "\n#pragma clang loop {how}");
            self.bare_statement(construct);
            return Ok(());
        }
        let tile = if is_unroll { Vec::new() } else { self.tile_sizes(construct)? };
        let nest = self.nest(construct, &Wanted { collapse: 1, exactly: 0, tile })?;
        self.iterate(construct, &nest, &Sharing::new(LoopFlags::empty()), |w| {
            w.iteration(construct, &nest, &Copies::default())
        })?;
        // A variable that outlives its loop ends as it would have without the directive.
        let mut outer_ran = String::from("1");
        for counter in &nest.counters {
            if let Some(variable) = counter.variable().filter(|variable| !variable.is_declared_in(&construct.body)) {
                emit!(self, "if ({outer_ran}) {} = {};", self.spell(variable), counter.value_at(&counter.count));
            }
            outer_ran += &format!(" && {}", counter.count);
        }
        Ok(())
    }

    fn check_unrolled(&mut self, construct: &Construct<'u>) -> Outcome {
        match self.program.associated_loops(construct).first() {
            Some(&statement) => self.program.canonical_loop(statement).map(drop),
            None => Err(Box::new(self.program.error(construct, "`unroll` must be followed by a `for` loop"))),
        }
    }
}
