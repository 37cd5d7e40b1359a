//! OpenACC loops that a jump cuts short, or that hold kernels. The standard has none, but NVIDIA's compilers run them
//! in order.

use ferry_directive::{ClauseKind, Leaf};

use crate::Program;
use crate::facts::{ExprKind, Jump, RegionId, StmtKind};

impl Program<'_> {
    fn has_clause(&self, region: RegionId, test: impl Fn(&ClauseKind) -> bool) -> bool {
        self.directive(region).kinds().any(test)
    }

    fn says_seq(&self, region: RegionId) -> bool {
        self.has_clause(region, |kind| *kind == ClauseKind::Seq)
    }

    /// Whether a `break` or an `exit` ends the directive's loop.
    fn ends_early(&self, region: RegionId) -> bool {
        let Some(own) = self.body(region).map(|body| self.lone(body)) else { return false };
        self.descendants(own).any(|it| matches!(self.kind(it), StmtKind::Jump(Jump::Out(to)) if *to == own))
    }

    /// Whether the loop asks to be parallel, but ends early and so is sequential.
    pub(crate) fn falls_back_to_order(&self, region: RegionId) -> bool {
        self.directive(region).has(Leaf::AccLoop)
            && !self.says_seq(region)
            && self.ends_early(region)
            && self.needs_no_gangs(region)
    }

    /// Whether each iteration runs as often in a sequential loop. Gangs that would have shared it would each run it all.
    fn needs_no_gangs(&self, region: RegionId) -> bool {
        let outwards = || [region].into_iter().chain(self.regions_around(self[region].statement));
        let is_shared = |&it: &RegionId| self.directive(it).has(Leaf::AccLoop) && !self.says_seq(it);
        let names_gang = |it| self.has_clause(it, |kind| matches!(kind, ClauseKind::Gang { .. }));
        let names_threads = self.has_clause(region, |it| matches!(it, ClauseKind::Worker(_) | ClauseKind::Vector(_)));
        let has_gangs =
            |it| is_shared(&it) && !self.has_clause(it, |kind| *kind == ClauseKind::Auto) && !self.ends_early(it);
        let is_innermost = !self.regions_in(self[region].statement).any(|it| is_shared(&it));
        if !names_gang(region) && (names_threads && is_innermost || outwards().skip(1).any(has_gangs)) {
            return true;
        }
        let Some(compute) = outwards().find(|&it| self.directive(it).leaves[0].is_acc_compute()) else { return false };
        let mut loops = [compute].into_iter().chain(self.regions_in(self[compute].statement)).filter(is_shared);
        let calls_gang_routine = self.calls(self[compute].statement).into_iter().any(|call| {
            let ExprKind::Call(callee, _) = call.kind else { return false };
            self[callee]
                .routine
                .as_ref()
                .is_some_and(|it| it.kinds().any(|kind| matches!(kind, ClauseKind::Gang { .. })))
        });
        let has_one_gang = loops.all(|it| it == region)
            && !calls_gang_routine
            && !self.has_clause(compute, |kind| matches!(kind, ClauseKind::NumGangs(_)));
        has_one_gang || !self.directive(compute).has(Leaf::AccParallel)
    }

    pub(crate) fn is_in_order(&self, region: RegionId) -> bool {
        self.says_seq(region) || self.falls_back_to_order(region)
    }

    /// Whether the directive is `loop seq` around work that only the host starts.
    pub(crate) fn is_host_loop(&self, region: RegionId) -> bool {
        let is_hosts = |it| !matches!(self.directive(it).leaves[0], Leaf::AccLoop | Leaf::AccAtomic | Leaf::AccCache);
        self.directive(region).is_bare_seq() && self.regions_in(self[region].statement).any(is_hosts)
    }

    /// Whether the directive is a sequential `loop` that is the host's, or that a jump cuts short. That is then an
    /// ordinary loop, whose variable is not private.
    pub(crate) fn is_plain_loop(&self, region: RegionId) -> bool {
        let directive = self.directive(region);
        directive.leaves == [Leaf::AccLoop]
            && self.is_in_order(region)
            && directive.clauses.iter().all(|clause| clause.device_types.is_empty())
            && (self.is_jumped_out_of(self[region].statement) || self.ends_early(region) || self.is_host_loop(region))
    }
}
