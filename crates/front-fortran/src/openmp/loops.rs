//! `distribute`, `do`, `simd` and `loop`.

use ferry_abi::parallel::{LoopFlags, ParallelFlags, ReduceFlags};
use ferry_directive::meaning::LoopClauses;
use ferry_directive::{ClauseKind, Leaf};

use crate::Outcome;
use crate::lower::nest::Sharing;
use crate::rewriter::{Rewriter, literal};
use crate::syntax::{Construct, clause, constructs_in};

impl Rewriter<'_> {
    pub(super) fn collapse_depth(&self, construct: &Construct) -> Outcome<usize> {
        clause!(construct, ClauseKind::Collapse { count, .. } => *count)
            .map_or(Ok(1), |it| self.positive_constant(construct, it))
    }

    /// How `levels` share the loop, as the clauses have it.
    fn sharing(&self, construct: &Construct, mut levels: LoopFlags) -> Outcome<Sharing> {
        let inner = constructs_in(&construct.body).map(|inner| &inner.directive);
        let always_holds = |condition| construct.code(condition) == ".true.";
        levels.set(LoopFlags::INDEPENDENT, construct.directive.promises_independence(inner, always_holds));
        let LoopClauses { schedule, chunk, team_chunk, lanes, safe_lanes } = construct.directive.loop_clauses();
        let constant = |length: Option<_>| length.map(|length| self.positive_constant(construct, length)).transpose();
        let lengths = [constant(lanes)?, constant(safe_lanes)?];
        if matches!(lengths, [Some(wished), Some(safe)] if wished > safe) {
            return Err(construct.error("`simdlen` cannot be more than `safelen`"));
        }
        let [lanes, safe_lanes] = lengths.map(|length| literal(length.unwrap_or(0) as i64));
        let team_chunk = team_chunk.map_or(literal(0), |chunk| self.value_or(construct, chunk, -1));
        Ok(Sharing {
            flags: levels,
            schedule,
            chunk: self.value_or(construct, chunk, 0),
            team_chunk,
            lanes,
            safe_lanes,
        })
    }

    pub(super) fn shared_loop(&mut self, construct: &Construct) -> Outcome {
        let around = self.ancestors().map(|outer| &outer.directive);
        let plan = construct.directive.loop_plan(around, || self.spreads_over_threads(construct));
        let run = |w: &mut Self| w.run_loop(construct, plan.levels, plan.reducers);
        if plan.forks {
            self.fork(construct, ParallelFlags::OPTIONAL, &literal(0), run)?
        } else {
            run(self)?
        }
        plan.is_worksharing().then(|| self.end_worksharing(construct));
        Ok(())
    }

    fn run_loop(&mut self, construct: &Construct, levels: LoopFlags, flags: ReduceFlags) -> Outcome {
        let mut sharing = self.sharing(construct, levels)?;
        let nest = self.nest(&self.collapsed(construct, self.collapse_depth(construct)?)?)?;
        self.with_copies(construct, Some(&nest), flags, |w, copies| {
            sharing
                .flags
                .set(LoopFlags::INDEPENDENT, sharing.flags.contains(LoopFlags::INDEPENDENT) && !copies.has_memory);
            w.in_order(construct, |w| {
                w.iterate(construct, &nest, &sharing, &[], |w, position| {
                    w.start_iteration(copies, position, &nest.total());
                    w.iteration_in_order(construct, &nest, position, |w| {
                        w.cancellable(construct, Leaf::For, |w| w.loop_body(&nest))
                    })
                })
            })
        })
    }

    /// Whether a `loop` that binds to teams may use their threads too: nothing in it could want them for itself.
    pub(super) fn spreads_over_threads(&self, construct: &Construct) -> bool {
        // A procedure may hold a `loop` that binds to the innermost parallel region.
        let is_harmless = |id: &usize| ["PURE", "ELEMENTAL", "BIND"].iter().any(|it| self.symbols.all[*id].has(it));
        self.symbols.procedures_called(&construct.body).iter().all(is_harmless)
            && !constructs_in(&construct.body).any(|inner| inner.directive.wants_threads())
    }
}
