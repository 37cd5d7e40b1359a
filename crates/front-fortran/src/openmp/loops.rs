//! `distribute`, `do`, `simd` and `loop`.

use ferry_abi::parallel::{LoopFlags, ParallelFlags, ReduceFlags, Schedule};
use ferry_directive::Leaf;
use ferry_directive::meaning::{IN_TURN, LoopClauses, critical_key};

use crate::Outcome;
use crate::lower::nest::Sharing;
use crate::rewriter::{Rewriter, literal};
use crate::syntax::{Construct, constructs_in};

impl Rewriter<'_> {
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
        let loops = self.loops(construct)?;
        let is_shared_scan = construct.directive.scans() && levels.contains(LoopFlags::THREADS);
        let phases = if is_shared_scan { self.separable_phases(construct, &loops)? } else { None };
        if is_shared_scan {
            // Failing that, one thread takes all.
            (sharing.schedule, sharing.chunk) = (Schedule::Static, format!("{} + 1", loops.nest.total()));
        }
        if self.request.check && !construct.is_concurrent {
            let inner = constructs_in(&construct.body).map(|inner| &inner.directive);
            sharing.flags |= construct.directive.lane_flags(levels, inner, |it| construct.code(it) == ".true.");
            sharing.flags.contains(LoopFlags::LANES).then(|| self.open_lanes(construct));
        }
        self.with_copies(construct, Some(&loops), flags, |w, copies| {
            if let Some(phases) = &phases {
                return w.scan_in_blocks(construct, (&loops, copies, phases));
            }
            if copies.has_memory {
                sharing.flags.remove(LoopFlags::INDEPENDENT);
            }
            let nest = &loops.nest;
            w.in_order(construct, |w| {
                w.iterate(construct, nest, &sharing, &[], |w, position| {
                    w.start_iteration(copies, position, &nest.total());
                    let iteration = |w: &mut Self| {
                        w.cancellable(construct, Leaf::For, |w| {
                            w.within_tiles(&loops, |w| w.scanning_body(construct, &loops, &copies.scanned))
                        })
                    };
                    // The race check cannot tell that one thread takes all of a scan.
                    match is_shared_scan && w.request.check {
                        true => w.exclusively(critical_key(IN_TURN), iteration),
                        false => w.iteration_in_order(construct, position, iteration),
                    }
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
