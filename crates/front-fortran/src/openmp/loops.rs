//! `distribute`, `do`, `simd` and `loop`.

use ferry_abi::parallel::{LoopFlags, ParallelFlags, ReduceFlags, Schedule};
use ferry_directive::{Binding, ClauseKind, Leaf, ScheduleKind};

use super::condition;
use super::team::reducers;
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
        let directive = &construct.directive;
        let is_promised = directive.has(Leaf::Simd)
            || directive.has(Leaf::Loop)
            || clause!(construct, ClauseKind::Order(_) => ()).is_some();
        let is_sequenced =
            constructs_in(&construct.body).any(|it| matches!(it.directive.innermost(), Leaf::Ordered | Leaf::Scan));
        // A condition may be what makes the promise true.
        let is_withdrawn = directive.has(Leaf::Simd) && condition(directive, Leaf::Simd).is_some();
        levels.set(LoopFlags::INDEPENDENT, is_promised && !is_withdrawn && !is_sequenced);
        let mut sharing = Sharing::new(levels);
        let mut lengths = [None; 2];
        for kind in directive.kinds() {
            match *kind {
                ClauseKind::Schedule(schedule) => {
                    sharing.chunk = self.value_or(construct, schedule.chunk, 0);
                    sharing.schedule = match schedule.kind {
                        ScheduleKind::Static => Schedule::Static,
                        ScheduleKind::Dynamic => Schedule::Dynamic,
                        ScheduleKind::Guided => Schedule::Guided,
                        ScheduleKind::Runtime => Schedule::Runtime,
                        ScheduleKind::Auto => Schedule::Default,
                    };
                }
                ClauseKind::DistSchedule(chunk) => sharing.team_chunk = self.value_or(construct, chunk, -1),
                ClauseKind::Simdlen(length) => lengths[0] = Some(self.positive_constant(construct, length)?),
                ClauseKind::Safelen(length) => lengths[1] = Some(self.positive_constant(construct, length)?),
                _ => {}
            }
        }
        if matches!(lengths, [Some(wished), Some(safe)] if wished > safe) {
            return Err(construct.error("`simdlen` cannot be more than `safelen`"));
        }
        [sharing.lanes, sharing.safe_lanes] = lengths.map(|length| literal(length.unwrap_or(0) as i64));
        Ok(sharing)
    }

    pub(super) fn shared_loop(&mut self, construct: &Construct) -> Outcome {
        let mut levels = LoopFlags::empty();
        levels.set(LoopFlags::TEAMS, construct.directive.has(Leaf::Distribute));
        levels.set(LoopFlags::THREADS, construct.directive.has(Leaf::For));
        let mut flags = reducers(construct);
        // The teams' copies of a `distribute simd` reduction may share one original.
        flags.set(ReduceFlags::NOWAIT, flags.contains(ReduceFlags::NOWAIT) || flags.is_empty() && !levels.is_empty());
        self.run_loop(construct, levels, flags)?;
        levels.contains(LoopFlags::THREADS).then(|| self.end_worksharing(construct));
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
        let wants_threads = |inner: &Construct| {
            inner.directive.has(Leaf::Parallel)
                || inner.directive.has(Leaf::Loop) && !inner.has(&ClauseKind::Bind(Binding::Thread))
        };
        // A procedure may hold a `loop` that binds to the innermost parallel region.
        let is_harmless = |id: &usize| ["PURE", "ELEMENTAL", "BIND"].iter().any(|it| self.symbols.all[*id].has(it));
        self.symbols.procedures_called(&construct.body).iter().all(is_harmless)
            && !constructs_in(&construct.body).any(|inner| wants_threads(inner))
    }

    /// What a `loop` inside `outer` binds to (OpenMP 5.2, section 11.7.1).
    fn binding_of(construct: &Construct, outer: Option<&Construct>) -> Binding {
        let around =
            construct.directive.leaves.iter().rev().nth(1).copied().or(outer.map(|it| it.directive.innermost()));
        clause!(construct, ClauseKind::Bind(binding) => *binding).unwrap_or(match around {
            Some(Leaf::Teams) => Binding::Teams,
            Some(Leaf::Parallel) => Binding::Parallel,
            _ => Binding::Thread,
        })
    }

    pub(super) fn generic_loop(&mut self, construct: &Construct) -> Outcome {
        let league = reducers(construct) & ReduceFlags::TEAMS;
        let [outer, further] = [0, 1].map(|depth| self.ancestors().nth(depth).cloned());
        let has_idle_threads = outer.as_ref().filter(|_| construct.directive.leaves.len() == 1).is_some_and(|outer| {
            match outer.directive.innermost() {
                Leaf::Loop => Self::binding_of(outer, further.as_deref()) == Binding::Teams,
                leaf => leaf == Leaf::Distribute,
            }
        });
        match Self::binding_of(construct, outer.as_deref()) {
            Binding::Teams if self.spreads_over_threads(construct) => {
                self.on_spare_threads(construct, LoopFlags::TEAMS | LoopFlags::THREADS, league | ReduceFlags::THREADS)
            }
            Binding::Teams => {
                self.run_loop(construct, LoopFlags::TEAMS, if league.is_empty() { ReduceFlags::NOWAIT } else { league })
            }
            _ if has_idle_threads && !construct.has(&ClauseKind::Bind(Binding::Thread)) => {
                self.on_spare_threads(construct, LoopFlags::THREADS, ReduceFlags::THREADS)
            }
            Binding::Parallel => {
                self.run_loop(construct, LoopFlags::THREADS, ReduceFlags::THREADS)?;
                self.end_worksharing(construct);
                Ok(())
            }
            Binding::Thread => self.run_loop(construct, LoopFlags::empty(), reducers(construct)),
        }
    }

    fn on_spare_threads(&mut self, construct: &Construct, levels: LoopFlags, flags: ReduceFlags) -> Outcome {
        self.fork(construct, ParallelFlags::OPTIONAL, &literal(0), |w| w.run_loop(construct, levels, flags))
    }
}
