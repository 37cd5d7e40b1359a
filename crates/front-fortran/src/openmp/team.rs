//! The constructs that make threads, and those other than loops that share work among them.

use std::collections::HashSet;

use ferry_abi::parallel::{LoopFlags, ParallelFlags, ReduceFlags, Schedule, TeamsFlags};
use ferry_directive::{ClauseKind, Leaf};

use crate::Outcome;
use crate::lower::nest::Sharing;
use crate::rewriter::{Arg, Region, Rewriter, emit, literal};
use crate::syntax::{Construct, Node, clause, significant};

impl Rewriter<'_> {
    pub(super) fn teams(&mut self, construct: &Construct, index: usize) -> Outcome {
        let bounds = clause!(construct, ClauseKind::NumTeams { lower, upper } => (lower.unwrap_or(*upper), *upper));
        let limit = clause!(construct, ClauseKind::ThreadLimit(limit) => *limit);
        let sizes = [bounds.map(|it| it.0), bounds.map(|it| it.1), limit].map(|size| self.value_or(construct, size, 0));
        let is_last = index + 1 == construct.directive.leaves.len();
        let inner = if is_last { construct.only_child().map(|it| &**it) } else { Some(construct) };
        let is_flat = inner.is_some_and(|inner| inner.directive.fills_teams(|| self.spreads_over_threads(inner)));
        self.with_snapshots(construct, false, |w| {
            w.league(construct, is_flat, sizes, |w| match is_last {
                true => w.with_private_data(construct, ReduceFlags::TEAMS, |w| w.body(construct)),
                false => w.leaf(construct, index + 1),
            })
        })
    }

    /// Runs `contents` in each team. `sizes` are the fewest and most teams, and the limit on their threads.
    pub fn league(
        &mut self,
        construct: &Construct,
        is_flat: bool,
        sizes: [String; 3],
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let flags = if is_flat { TeamsFlags::ONLY_PARALLEL } else { TeamsFlags::empty() };
        self.mark_shared(construct, &HashSet::new());
        let arguments = [[self.site(construct), Arg::number(flags.bits())].as_slice(), &sizes.map(Arg::int)].concat();
        self.region("teams", &arguments, |w, _| w.framed(Region::Teams, contents))
    }

    /// Runs `contents` in each thread of a new team.
    pub fn fork(
        &mut self,
        construct: &Construct,
        flags: ParallelFlags,
        threads: &str,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        self.mark_shared(construct, &HashSet::new());
        let arguments = [self.site(construct), Arg::number(flags.bits()), Arg::int(threads)];
        self.region("parallel", &arguments, |w, _| w.framed(Region::Parallel, contents))
    }

    pub(super) fn parallel(&mut self, construct: &Construct, index: usize) -> Outcome {
        let mut threads = self.value_or(construct, clause!(construct, ClauseKind::NumThreads(count) => *count), 0);
        if let Some(condition) = construct.directive.condition(Leaf::Parallel) {
            threads = self.define("integer(8)", "threads", threads);
            emit!(self, "if ({} == 0) {threads} = 1", self.value_or(construct, Some(condition), 1));
        }
        let flags = construct.directive.parallel_flags();
        let holds_data =
            matches!(construct.directive.innermost(), Leaf::Parallel | Leaf::Masked | Leaf::Master | Leaf::Workshare);
        self.fork(construct, flags, &threads, |w| {
            w.copy_in(construct)?;
            let inside = |w: &mut Self| w.cancellable(construct, Leaf::Parallel, |w| w.leaf(construct, index + 1));
            if holds_data { w.with_private_data(construct, ReduceFlags::THREADS, inside) } else { inside(w) }
        })
    }

    /// The barrier that ends a worksharing construct, unless it has `nowait` or ends a parallel region too.
    pub(super) fn end_worksharing(&mut self, construct: &Construct) {
        if !construct.has(&ClauseKind::Nowait) && !construct.directive.has(Leaf::Parallel) {
            self.barrier();
        }
    }

    pub(super) fn masked(&mut self, construct: &Construct, index: usize) -> Outcome {
        let filter = self.value_or(construct, clause!(construct, ClauseKind::Filter(thread) => *thread), 0);
        let is_chosen = format!("{} == {filter}", self.ask("thread_num", &[]));
        self.under(is_chosen, |w| w.leaf(construct, index + 1))
    }

    pub(super) fn scope(&mut self, construct: &Construct) -> Outcome {
        self.with_private_data(construct, construct.directive.reducers(), |w| w.body(construct))?;
        self.end_worksharing(construct);
        Ok(())
    }

    pub(super) fn single(&mut self, construct: &Construct) -> Outcome {
        let is_chosen = self.get("single", &[]);
        self.under(format!("{is_chosen} /= 0"), |w| {
            w.with_private_data(construct, ReduceFlags::empty(), |w| w.body(construct))
        })?;
        self.copy_private(construct, &format!("{is_chosen} /= 0"))?;
        self.end_worksharing(construct);
        Ok(())
    }

    /// A loop with one iteration for each section.
    pub(super) fn sections(&mut self, construct: &Construct) -> Outcome {
        let divides = |node: &Node| node.construct().is_some_and(|inner| inner.directive.has(Leaf::Section));
        let sections: Vec<_> =
            construct.body.split(divides).filter(|section| !significant(section).is_empty()).collect();
        let sharing = Sharing { schedule: Schedule::Dynamic, ..Sharing::new(LoopFlags::THREADS) };
        let count = literal(sections.len() as i64);
        self.with_copies(construct, None, construct.directive.reducers(), |w, copies| {
            w.mark_shared(construct, &HashSet::new());
            w.loop_region(construct, &sharing, &[(&count, &literal(0), &literal(1), 64)], |w, id| {
                let number = w.get("mark_number", &[id.clone(), Arg::number(0)]);
                w.start_iteration(copies, &number, &count);
                w.cancellable(construct, Leaf::Sections, |w| {
                    for (index, section) in sections.iter().enumerate() {
                        w.provided(Some(&format!("{number} == {index}")), |w| w.nodes(section));
                    }
                    Ok(())
                })
            })
        })?;
        self.end_worksharing(construct);
        Ok(())
    }
}
