//! What OpenMP's directives ask of threads and devices: who shares a loop, who combines a reduction, and what moves.

use ferry_abi::data::{InteropFlags, MapFlags};
use ferry_abi::parallel::{LoopFlags, ParallelFlags, ReduceFlags, Schedule};

use crate::model::{
    Binding, ClauseKind, DefaultmapBehavior, Directive, Expr, Interop, Leaf, Name, ProcBind, ReductionModifier,
    ScheduleKind,
};

/// Who runs the loop of a `distribute`, `for`, `simd` or `loop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopPlan {
    /// Whether it starts the threads that its team leaves idle.
    pub forks: bool,
    pub levels: LoopFlags,
    pub reducers: ReduceFlags,
}

impl LoopPlan {
    /// Whether it shares the work among the threads of a team that was there before.
    pub fn is_worksharing(self) -> bool {
        !self.forks && self.levels.contains(LoopFlags::THREADS)
    }
}

/// What a loop's clauses say of the order and grouping of its iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopClauses {
    pub schedule: Schedule,
    pub chunk: Option<Expr>,
    /// The argument of `dist_schedule`, if the clause is there.
    pub team_chunk: Option<Option<Expr>>,
    pub lanes: Option<Expr>,
    pub safe_lanes: Option<Expr>,
}

impl Directive {
    /// The `if` clause that applies to `leaf`.
    pub fn condition(&self, leaf: Leaf) -> Option<Expr> {
        self.kinds().find_map(|kind| match *kind {
            ClauseKind::If { leaf: named, condition } if named.is_none_or(|named| named == leaf) => Some(condition),
            _ => None,
        })
    }

    /// Who combines a reduction that the leaves share.
    pub fn reducers(&self) -> ReduceFlags {
        let is_shared = [Leaf::Parallel, Leaf::For, Leaf::Sections, Leaf::Scope].iter().any(|&leaf| self.has(leaf));
        let has_nowait = self.kinds().any(|kind| *kind == ClauseKind::Nowait);
        let mut flags = ReduceFlags::empty();
        flags.set(ReduceFlags::TEAMS, self.has(Leaf::Teams));
        flags.set(ReduceFlags::THREADS, is_shared);
        flags.set(ReduceFlags::NOWAIT, has_nowait && !self.has(Leaf::Target));
        flags
    }

    pub fn parallel_flags(&self) -> ParallelFlags {
        let of_clause = |kind: &ClauseKind| match kind {
            ClauseKind::ProcBind(ProcBind::Primary) => ParallelFlags::BIND_PRIMARY,
            ClauseKind::ProcBind(ProcBind::Close) => ParallelFlags::BIND_CLOSE,
            ClauseKind::ProcBind(ProcBind::Spread) => ParallelFlags::BIND_SPREAD,
            _ => ParallelFlags::empty(),
        };
        self.kinds().map(of_clause).collect()
    }

    /// Whether it has an `inscan` reduction.
    pub fn scans(&self) -> bool {
        self.kinds().any(|kind| matches!(kind, ClauseKind::Reduction(it) if it.modifier == ReductionModifier::Inscan))
    }

    pub fn loop_clauses(&self) -> LoopClauses {
        let mut found =
            LoopClauses { schedule: Schedule::Default, chunk: None, team_chunk: None, lanes: None, safe_lanes: None };
        for kind in self.kinds() {
            match *kind {
                ClauseKind::Schedule(schedule) => {
                    found.chunk = schedule.chunk;
                    found.schedule = match schedule.kind {
                        ScheduleKind::Static => Schedule::Static,
                        ScheduleKind::Dynamic => Schedule::Dynamic,
                        ScheduleKind::Guided => Schedule::Guided,
                        ScheduleKind::Runtime => Schedule::Runtime,
                        ScheduleKind::Auto => Schedule::Default,
                    };
                }
                ClauseKind::DistSchedule(chunk) => found.team_chunk = Some(chunk),
                ClauseKind::Simdlen(length) => found.lanes = Some(length),
                ClauseKind::Safelen(length) => found.safe_lanes = Some(length),
                _ => {}
            }
        }
        found
    }

    /// Whether the loop's iterations may run side by side in one thread. `inner` are the directives in its body.
    /// A condition may be what makes that promise true, so it stands only if the condition `always_holds`.
    pub fn promises_independence<'d>(
        &self,
        mut inner: impl Iterator<Item = &'d Directive>,
        always_holds: impl FnOnce(Expr) -> bool,
    ) -> bool {
        let is_concurrent = self.has(Leaf::Loop) || self.kinds().any(|kind| matches!(kind, ClauseKind::Order(_)));
        let is_promised =
            if self.has(Leaf::Simd) { self.condition(Leaf::Simd).is_none_or(always_holds) } else { is_concurrent };
        is_promised && !inner.any(|it| matches!(it.innermost(), Leaf::Ordered | Leaf::Scan))
    }

    /// What the race check may hold the loop to, where `levels` share it. The arguments are as above.
    pub fn lane_flags<'d>(
        &self,
        levels: LoopFlags,
        mut inner: impl Iterator<Item = &'d Directive>,
        always_holds: impl FnOnce(Expr) -> bool,
    ) -> LoopFlags {
        let is_simd = self.has(Leaf::Simd) && self.condition(Leaf::Simd).is_none_or(always_holds);
        match self.has(Leaf::Loop) || self.kinds().any(|kind| matches!(kind, ClauseKind::Order(_))) {
            _ if inner.any(|it| it.innermost() == Leaf::Scan) => LoopFlags::empty(),
            true if is_simd || self.has(Leaf::Loop) && levels.is_empty() => LoopFlags::LANES,
            false if is_simd => LoopFlags::LANES | LoopFlags::FORWARD,
            _ => LoopFlags::empty(),
        }
    }

    /// Whether it would use the threads of a team that an enclosing `loop` left idle.
    pub fn wants_threads(&self) -> bool {
        self.has(Leaf::Parallel) || self.has(Leaf::Loop) && self.stated_binding() != Some(Binding::Thread)
    }

    /// Whether teams that hold only this construct do nothing outside a parallel region. `may_spread` is as for
    /// [`Self::loop_plan`].
    pub fn fills_teams(&self, may_spread: impl FnOnce() -> bool) -> bool {
        match self.innermost() {
            Leaf::Loop if !self.has(Leaf::Parallel) => may_spread(),
            _ => self.has(Leaf::Distribute) && self.has(Leaf::Parallel),
        }
    }

    fn stated_binding(&self) -> Option<Binding> {
        self.kinds().find_map(|kind| if let ClauseKind::Bind(binding) = kind { Some(*binding) } else { None })
    }

    /// What a `loop` binds to (OpenMP 5.2, section 11.7.1).
    fn binding(&self, outer: Option<&Directive>) -> Binding {
        let around = self.leaves.iter().rev().nth(1).copied().or(outer.map(Directive::innermost));
        self.stated_binding().unwrap_or(match around {
            Some(Leaf::Teams) => Binding::Teams,
            Some(Leaf::Parallel) => Binding::Parallel,
            _ => Binding::Thread,
        })
    }

    /// `around` are the enclosing directives, from the innermost. `may_spread` says whether a `loop` that binds to
    /// teams may use their threads too, because nothing in it could want them for itself.
    pub fn loop_plan<'d>(
        &self,
        mut around: impl Iterator<Item = &'d Directive>,
        may_spread: impl FnOnce() -> bool,
    ) -> LoopPlan {
        let plan = |forks, levels, reducers| LoopPlan { forks, levels, reducers };
        // The teams' copies of a reduction below `teams` may share one original.
        let across = |flags: ReduceFlags| if flags.is_empty() { ReduceFlags::NOWAIT } else { flags };
        if !self.has(Leaf::Loop) {
            let mut levels = LoopFlags::empty();
            levels.set(LoopFlags::TEAMS, self.has(Leaf::Distribute));
            levels.set(LoopFlags::THREADS, self.has(Leaf::For));
            return plan(false, levels, if levels.is_empty() { self.reducers() } else { across(self.reducers()) });
        }
        let (league, outer) = (self.reducers() & ReduceFlags::TEAMS, around.next());
        let has_idle_threads = outer.filter(|_| self.leaves.len() == 1).is_some_and(|outer| match outer.innermost() {
            Leaf::Loop => outer.binding(around.next()) == Binding::Teams,
            leaf => leaf == Leaf::Distribute,
        });
        match self.binding(outer) {
            Binding::Teams if may_spread() => {
                plan(true, LoopFlags::TEAMS | LoopFlags::THREADS, league | ReduceFlags::THREADS)
            }
            Binding::Teams => plan(false, LoopFlags::TEAMS, across(league)),
            _ if has_idle_threads && self.wants_threads() => plan(true, LoopFlags::THREADS, ReduceFlags::THREADS),
            Binding::Parallel => plan(false, LoopFlags::THREADS, ReduceFlags::THREADS),
            Binding::Thread => plan(false, LoopFlags::empty(), self.reducers()),
        }
    }
}

impl ClauseKind {
    /// What a `map`, `to` or `from` clause does to its items, and the mapper that it names.
    pub fn motion(&self) -> Option<(MapFlags, Option<&Name>)> {
        let (direction, motion) = match self {
            Self::Map(map) => return Some((map.flags(), map.mapper.as_ref())),
            Self::To(motion) => (MapFlags::TO, motion),
            Self::From(motion) => (MapFlags::FROM, motion),
            _ => return None,
        };
        Some((if motion.present { direction | MapFlags::PRESENT } else { direction }, motion.mapper.as_ref()))
    }

    /// What an action clause of `interop` does to its object.
    pub fn interop_action(&self) -> Option<InteropFlags> {
        match self {
            Self::Init { interop, .. } => Some(interop.flags()),
            Self::Use(_) => Some(InteropFlags::USE),
            Self::Destroy(_) => Some(InteropFlags::DESTROY),
            _ => None,
        }
    }
}

impl Interop {
    pub fn flags(&self) -> InteropFlags {
        let mut flags = InteropFlags::empty();
        flags.set(InteropFlags::INIT_TARGET, self.target);
        flags.set(InteropFlags::INIT_TARGETSYNC, self.targetsync);
        flags
    }
}

impl DefaultmapBehavior {
    /// How a variable is mapped under this behaviour, if it is mapped at all.
    pub fn map_flags(self) -> MapFlags {
        MapFlags::IMPLICIT
            | match self {
                Self::Default | Self::ToFrom => MapFlags::TO | MapFlags::FROM,
                Self::To => MapFlags::TO,
                Self::From => MapFlags::FROM,
                Self::Present => MapFlags::PRESENT,
                Self::Alloc | Self::Firstprivate | Self::None => MapFlags::empty(),
            }
    }
}

/// The flags of a mapper's item, given its own and those of the construct's. Data moves only in the directions that both
/// allow (OpenMP 5.2, table 5.3).
pub fn through_mapper(own: MapFlags, outer: MapFlags) -> MapFlags {
    let motion = MapFlags::TO | MapFlags::FROM;
    ((own | outer) - motion) | (own & outer & motion)
}

/// The factor that the optimiser gets for an `unroll` whose loop no other directive takes, within those that have the
/// `outer` factors. The program cannot tell, and nested factors multiply the code and the time to compile it.
pub fn unroll_factor(asked: u64, outer: impl Iterator<Item = u64>) -> u64 {
    const MOST_COPIES: u64 = 64;
    asked.min(outer.fold(MOST_COPIES, |room, factor| room / factor.max(1))).max(1)
}
