//! A directive's clauses, each in a typed field of the leaf that obeys it.
//!
//! No clause can be forgotten. One match takes every kind of clause, so a new kind does not compile until it has a
//! field. The planner destructures each leaf with no `..`, and a field that it does not read fails the build. A clause
//! that the parser allows on a leaf that has no field for it is an error for the user, and never passed over.

#![deny(dead_code)]

mod openacc;
mod openmp;

use ferry_abi::data::InteropFlags;
use ferry_directive::{Clause, ClauseKind, Directive, Leaf, Problem, ReductionModifier};
pub use openacc::*;
pub use openmp::*;

/// Each part is there if the directive has a leaf of that kind.
#[derive(Default)]
pub(crate) struct Leaves<'d> {
    /// The expressions that are evaluated once, before any of the directive's regions starts.
    pub evaluated: Vec<(ferry_directive::Expr, Evaluation)>,
    pub data: Option<Data<'d>>,
    /// The data-sharing clauses that only an outer leaf obeys.
    pub outer_data: Vec<(Leaf, Data<'d>)>,
    pub device: Option<Device<'d>>,
    pub target: Option<Target<'d>>,
    pub teams: Option<Teams>,
    pub parallel: Option<Parallel<'d>>,
    pub masked: Option<Masked>,
    pub work: Option<Work<'d>>,
    pub loops: Option<Loops>,
    pub task: Option<Task<'d>>,
    pub taskloop: Option<Taskloop>,
    pub taskgraph: Option<Taskgraph>,
    pub nogroup: Switch,
    pub transform: Option<Transform<'d>>,
    pub sync: Option<Synchronisation<'d>>,
    pub atomic: Option<crate::plan::Atomic>,
    pub error: Option<Report>,
    pub declared: Option<Declared<'d>>,
}

/// The part of `leaves` for a kind of leaf, made if `is_there`.
fn part<T: Default>(is_there: bool) -> Option<T> {
    is_there.then(T::default)
}

/// Whether the clause's condition decides how code is written.
fn needs_constant(kind: &ferry_directive::ClauseKind) -> bool {
    use ferry_directive::ClauseKind::*;
    matches!(kind, Atomic(_) | Capture | Compare | MemoryOrder(_) | Threads | Simd | InitComplete)
}

impl<'d> Leaves<'d> {
    /// `constant` gives the value of an expression, if that is known.
    pub fn of(
        directive: &'d Directive,
        constant: &dyn Fn(ferry_directive::Expr) -> Option<i64>,
    ) -> Result<Self, Problem> {
        use Leaf::*;
        let has = |leaves: &[Leaf]| leaves.iter().any(|&leaf| directive.has(leaf));
        let is_work = has(&[For, Sections, Single, Scope, Workshare]);
        let is_loop = has(&[Distribute, For, Simd, Loop, Taskloop]);
        let mut leaves = Self {
            evaluated: Vec::new(),
            data: part(is_work || is_loop || has(&[Target, TargetData, Teams, Parallel, Task, Taskgroup])),
            outer_data: Vec::new(),
            device: part(has(&[Target, TargetData, TargetEnterData, TargetExitData, TargetUpdate, Interop])),
            target: part(has(&[Target])),
            teams: part(has(&[Teams])),
            parallel: part(has(&[Parallel])),
            masked: part(has(&[Masked, Master])),
            work: part(is_work),
            loops: part(is_loop),
            task: part(has(&[Task, Taskloop, TargetData])),
            taskgraph: part(has(&[Taskgraph])),
            nogroup: None,
            taskloop: part(has(&[Taskloop])),
            transform: part(!directive.leaves[0].generated_loops().is_empty()),
            sync: part(has(&[Taskwait, Depobj, Ordered, Scan, Flush, Cancel, TaskIteration])),
            atomic: part(has(&[Atomic])),
            error: part(has(&[Error, Parallel])),
            declared: part(has(&[DeclareTarget, BeginDeclareTarget, Groupprivate, Requires, Allocate])),
        };
        for clause in &directive.clauses {
            match clause.condition.map(|condition| (condition, constant(condition))) {
                Some((_, Some(0))) => continue,
                Some((condition, None)) if needs_constant(&clause.kind) => {
                    return Err(Problem::new(
                        condition,
                        format!("the argument of `{}` must be a constant", clause.name),
                    ));
                }
                _ => {}
            }
            if leaves.take(directive, clause).is_none() {
                let message = format!("`{}` is not supported on `{}`", clause.name, directive.name());
                return Err(Problem::new(clause.span, message));
            }
        }
        Ok(leaves)
    }

    /// Notes that an expression is evaluated first, and returns it.
    fn first(&mut self, expr: ferry_directive::Expr, how: Evaluation) -> Option<ferry_directive::Expr> {
        self.evaluated.push((expr, how));
        Some(expr)
    }

    /// The same for the condition of a clause such as `nowait`.
    fn switch(&mut self, clause: &Clause) -> Switch {
        Some(clause.condition.and_then(|condition| self.first(condition, Evaluation::Condition)))
    }

    /// Where a data-sharing clause belongs. To the inner leaves, what an outer one has copied is shared.
    fn data(&mut self, directive: &Directive, clause: &'d Clause) -> Option<&mut Data<'d>> {
        let is_reduction = matches!(clause.kind, ferry_directive::ClauseKind::Reduction(_));
        let may_be_outer = !clause.leaves.is_empty() || is_reduction && directive.has(Leaf::Task);
        let leaf = directive.leaves.iter().copied().rfind(|&leaf| may_be_outer && directive.applies(clause, leaf));
        let has_region = |leaf: &Leaf| matches!(leaf, Leaf::Target | Leaf::Teams | Leaf::Parallel);
        let Some(leaf) = leaf.filter(has_region).filter(|&leaf| leaf != directive.innermost()) else {
            return self.data.as_mut();
        };
        self.data.as_mut()?.shared.extend(clause.kind.items());
        if self.outer_data.iter().all(|(own, _)| *own != leaf) {
            self.outer_data.push((leaf, Data::default()));
        }
        self.outer_data.iter_mut().find(|(own, _)| *own == leaf).map(|(_, data)| data)
    }

    /// Gives an `if` clause to a leaf.
    fn condition(&mut self, leaf: Leaf, condition: ferry_directive::Expr) -> Option<()> {
        let field = match leaf {
            Leaf::Teams => &mut self.teams.as_mut()?.condition,
            Leaf::Parallel => &mut self.parallel.as_mut()?.condition,
            Leaf::Simd => &mut self.loops.as_mut()?.simd_condition,
            Leaf::Task | Leaf::Taskloop => &mut self.task.as_mut()?.condition,
            Leaf::Taskgraph => &mut self.taskgraph.as_mut()?.condition,
            Leaf::Cancel | Leaf::TaskIteration => &mut self.sync.as_mut()?.condition,
            _ => &mut self.device.as_mut()?.condition,
        };
        *field = Some(condition);
        Some(())
    }

    /// `None` if no leaf has a field for the clause.
    fn take(&mut self, directive: &Directive, clause: &'d Clause) -> Option<()> {
        use ClauseKind::*;
        let size = Evaluation::Size(clause.name);
        match &clause.kind {
            &If(condition) => {
                // That of `task_iteration` is evaluated for each iteration, before there are tasks.
                if !directive.has(Leaf::TaskIteration) {
                    self.first(condition, Evaluation::Condition);
                }
                for &leaf in directive.leaves.iter().filter(|&&leaf| directive.applies(clause, leaf)) {
                    self.condition(leaf, condition)?;
                }
            }

            // It would have to be for an outer leaf's variables alone.
            Default(..)
                if !clause.leaves.is_empty()
                    && clause.leaves.last()
                        != directive.leaves.iter().rfind(|&&leaf| {
                            matches!(
                                leaf,
                                Leaf::Target
                                    | Leaf::TargetData
                                    | Leaf::Teams
                                    | Leaf::Parallel
                                    | Leaf::Task
                                    | Leaf::Taskloop
                            )
                        }) =>
            {
                return None;
            }
            &Default(kind, category) => self.data.as_mut()?.defaults.push((category, kind)),
            Shared(items) => self.data.as_mut()?.shared.extend(items),
            Private(items) => self.data(directive, clause)?.add(items, Privacy::Private),
            &Firstprivate { is_saved, ref items } => {
                self.data(directive, clause)?.add(items, Privacy::First { is_saved })
            }
            Induction(induction) => self.data.as_mut()?.add(&induction.items, Privacy::Induction(induction)),
            &Lastprivate { conditional, ref items } => self.data.as_mut()?.add(items, Privacy::Last { conditional }),
            // `declare simd` is a hint.
            Linear { .. } | Simdlen(_) if directive.has(Leaf::DeclareSimd) => {}
            &Linear { modifier, step, ref items } => {
                let step = step.and_then(|step| self.first(step, Evaluation::Integer));
                self.data.as_mut()?.add(items, Privacy::Linear { modifier, step });
            }
            Reduction(reduction) => {
                self.data(directive, clause)?.reductions.extend(Reduced::all(reduction, reduction.modifier))
            }
            InReduction(reduction) => {
                self.data.as_mut()?.joined.extend(Reduced::all(reduction, ReductionModifier::Task))
            }
            TaskReduction(reduction) => {
                self.data.as_mut()?.reductions.extend(Reduced::all(reduction, ReductionModifier::Task));
            }
            // The front end that has `allocators` writes it.
            Allocate { .. } if directive.has(Leaf::Allocators) => {}
            &Allocate { allocator, align, ref items } => {
                self.data(directive, clause)?.allocated.push(Allocated { allocator, align, items });
            }
            Copyin(items) => self.parallel.as_mut()?.copyin.extend(items),
            Copyprivate(items) => self.work.as_mut()?.copyprivate.extend(items),

            // A mapper's items are mapped where it is used.
            Map(_) if directive.has(Leaf::DeclareMapper) => {}
            Map(_) | To(_) | From(_) => self.device.as_mut()?.motions.push(Motion::of(clause)?),
            &Device { modifier, number } => {
                self.device.as_mut()?.number = Some((modifier, self.first(number, Evaluation::Integer)?));
            }
            UseDevicePtr(items) => self.device.as_mut()?.used.extend(items.iter().map(|item| (item, true))),
            UseDeviceAddr(items) => {
                self.device.as_mut()?.used.extend(items.iter().map(|it| (it, !it.steps.is_empty())))
            }
            Init { interop, variable } => self.device.as_mut()?.actions.push((variable, interop_flags(interop))),
            Use(item) => self.device.as_mut()?.actions.push((item, InteropFlags::USE)),
            Destroy(Some(item)) if directive.has(Leaf::Interop) => {
                self.device.as_mut()?.actions.push((item, InteropFlags::DESTROY));
            }
            &Defaultmap { behavior, category } => self.target.as_mut()?.defaults.push((category, behavior)),
            IsDevicePtr(items) => self.target.as_mut()?.device_pointers.extend(items),
            HasDeviceAddr(items) => self.target.as_mut()?.device_addresses.extend(items),
            &TeamMemory(bytes) => self.target.as_mut()?.team_memory = self.first(bytes, Evaluation::Integer),
            UsesAllocators(used) => self.target.as_mut()?.allocators.extend(used),

            &NumTeams { lower, upper } => {
                let lower = lower.map_or(Some(upper), |lower| self.first(lower, size))?;
                self.teams.as_mut()?.count = Some((lower, self.first(upper, size)?));
            }
            &ThreadLimit(limit) if self.teams.is_some() => self.teams.as_mut()?.thread_limit = self.first(limit, size),
            &ThreadLimit(limit) => self.target.as_mut()?.thread_limit = self.first(limit, size),
            &NumThreads { strict, ref counts } => {
                self.evaluated.extend(counts.iter().map(|&count| (count, size)));
                let parallel = self.parallel.as_mut()?;
                (parallel.num_threads, parallel.is_strict) = (counts, strict);
            }
            // On every device, each thread goes on whatever its neighbours wait for.
            &Safesync(width) => _ = width.map(|width| self.first(width, size)),
            &ProcBind(policy) => self.parallel.as_mut()?.proc_bind = Some(policy),
            // Each thread evaluates it for itself.
            &Filter(thread) => self.masked.as_mut()?.filter = Some(thread),
            Nowait if self.device.is_some() && directive.applies(clause, directive.leaves[0]) => {
                self.device.as_mut()?.nowait = self.switch(clause)
            }
            Nowait if self.sync.is_some() => self.sync.as_mut()?.nowait = self.switch(clause),
            Nowait => self.work.as_mut()?.nowait = self.switch(clause),
            &Collapse { count, .. } => self.loops.as_mut()?.collapse = Some(count),
            &Ordered(depth) => self.loops.as_mut()?.ordered = Some(depth),
            // Its modifiers ask for nothing that Ferry's schedules lack: all are monotonic.
            &Schedule(ferry_directive::Schedule { kind, chunk, monotonicity: _, simd: _ }) => {
                self.loops.as_mut()?.schedule = Some((kind, chunk.and_then(|chunk| self.first(chunk, size))));
            }
            &DistSchedule(chunk) => self.loops.as_mut()?.team_chunk = Some(chunk.and_then(|it| self.first(it, size))),
            Order(_) => self.loops.as_mut()?.is_concurrent = true,
            &Bind(binding) => self.loops.as_mut()?.binding = Some(binding),
            &Safelen(length) => self.loops.as_mut()?.safe_lanes = Some(length),
            &Simdlen(length) => self.loops.as_mut()?.lanes = Some(length),
            Sizes(sizes) => self.transform.as_mut()?.sizes = sizes,
            Full => self.transform.as_mut()?.is_full = true,
            &Partial(factor) => self.transform.as_mut()?.partial = Some(factor),
            Permutation(order) => self.transform.as_mut()?.permutation = order,
            Counts(counts) => self.transform.as_mut()?.counts = counts,
            &Looprange { first, count } => self.transform.as_mut()?.range = Some([first, count]),
            Apply(apply) => self.transform.as_mut()?.applied.push(apply),

            &Depend { kind, all_memory, ref items } => {
                let dependence = Dependence { kind, all_memory, items, iterators: &clause.iterators };
                match (&mut self.device, &mut self.task) {
                    (Some(device), _)
                        if !directive.has(Leaf::TargetData) && directive.applies(clause, directive.leaves[0]) =>
                    {
                        device.dependences.push(dependence)
                    }
                    (_, Some(task)) => task.dependences.push(dependence),
                    _ => self.sync.as_mut()?.dependences.push(dependence),
                }
            }
            Detach(event) => self.task.as_mut()?.event = Some(event),
            &Final(condition) => self.task.as_mut()?.is_final = self.first(condition, Evaluation::Condition),
            // For a target task it is only a hint, since each starts as soon as it can.
            &Priority(priority) if self.task.is_none() => _ = self.first(priority, Evaluation::Integer),
            &Transparent(kind) => {
                self.task.as_mut()?.transparent = Some(kind.and_then(|it| self.first(it, Evaluation::Integer)))
            }
            &Threadset(set) => self.task.as_mut()?.is_for_pool = set == ferry_directive::ThreadSet::Pool,
            // A graph with any other construct is not recorded.
            Replayable if self.task.is_none() => {}
            Replayable => self.task.as_mut()?.replayable = self.switch(clause),
            &GraphId(id) => self.taskgraph.as_mut()?.id = self.first(id, Evaluation::Integer),
            GraphReset => self.taskgraph.as_mut()?.reset = self.switch(clause),
            &Priority(priority) => self.task.as_mut()?.priority = self.first(priority, Evaluation::Integer),
            &Grainsize { strict, size: grain } => {
                self.taskloop.as_mut()?.grain = Some((strict, self.first(grain, size)?))
            }
            // Tasks always get equal shares, which is what `strict` asks.
            &NumTasks { strict: _, count } => self.taskloop.as_mut()?.count = self.first(count, size),
            Nogroup => self.nogroup = self.switch(clause),

            Doacross(dependence) => self.sync.as_mut()?.doacross.push(dependence),
            &DepobjInit(kind, ref items) => {
                self.sync.as_mut()?.changes.push((items.first(), Change::Init(kind, items.get(1))))
            }
            &DepobjUpdate(kind, ref object) => {
                self.sync.as_mut()?.changes.push((object.as_ref(), Change::Update(kind)))
            }
            Destroy(object) => self.sync.as_mut()?.changes.push((object.as_ref(), Change::Destroy)),
            Threads => self.sync.as_mut()?.threads = true,
            Simd => self.sync.as_mut()?.simd = true,
            Inclusive(_) | Exclusive(_) => self.sync.as_mut()?.is_exclusive = Some(matches!(clause.kind, Exclusive(_))),
            InitComplete => self.sync.as_mut()?.is_exclusive = None,
            // Atomic accesses reach the whole device. `required_by` sees to a wider scope.
            Memscope(_) => {}
            &MemoryOrder(order) if self.sync.is_some() => self.sync.as_mut()?.order = Some(order),
            &MemoryOrder(order) => self.atomic.as_mut()?.order = Some(order),
            &Atomic(kind) => self.atomic.as_mut()?.kind = Some(kind),
            Capture => self.atomic.as_mut()?.captures = true,
            Compare => self.atomic.as_mut()?.compares = true,
            &Fail(order) => self.atomic.as_mut()?.failure = Some(order),
            &Severity(severity) => {
                self.error.as_mut()?.is_warning = severity == ferry_directive::ErrorSeverity::Warning
            }
            &Message(text) => self.error.as_mut()?.message = Some(text),

            Enter { automap, items } => {
                let declared = self.declared.as_mut()?;
                declared.entered.extend(items);
                declared.automapped.extend(items.iter().filter(|_| *automap));
            }
            Local(items) => {
                let declared = self.declared.as_mut()?;
                declared.entered.extend(items);
                declared.local.extend(items);
            }
            &DeviceType(which) if self.target.is_some() => self.target.as_mut()?.device_type = Some(which),
            Link(items) => self.declared.as_mut()?.linked.extend(items),
            &DeviceType(which) => self.declared.as_mut()?.device_type = Some(which),
            &Indirect(condition) => self.declared.as_mut()?.indirect = Some(condition),
            &Requires(required) => self.declared.as_mut()?.require(required),
            &Allocator(allocator) => self.declared.as_mut()?.allocator = Some(allocator),
            &Align(alignment) => self.declared.as_mut()?.alignment = Some(alignment),
            // These say whether a directive is executable, and belong to a declared operation as a whole.
            At(_) | Initializer(_) | Combiner(_) | Inductor(_) | Collector(_) => {}

            // Hints.
            Aligned { .. }
            | Nontemporal(_)
            | Uniform(_)
            | Inbranch
            | Notinbranch
            | Affinity(_)
            | Untied
            | Mergeable => {}
            Hint(_) | Weak | Absent(_) | Contains(_) | Holds(_) | NoOpenmp | NoOpenmpRoutines | NoParallelism
            | NoOpenmpConstructs => {}

            // `variants` takes these, before there are facts.
            Match(_)
            | When { .. }
            | Otherwise(_)
            | AdjustArgs { .. }
            | AppendArgs(_)
            | Interops(_)
            | Novariants(_)
            | Nocontext(_) => {
                return None;
            }
            // OpenACC's leaves take these.
            Data { .. } | Async(_) | Wait(_) | OnSelf(_) | NumGangs(_) | NumWorkers(_) | VectorLength(_) => {
                return None;
            }
            Gang { .. } | Worker(_) | Vector(_) | Seq | Auto | Independent | Tile(_) | Finalize | IfPresent => {
                return None;
            }
            DeviceTypes(_) | DeviceNum(_) | DefaultAsync(_) | BindName { .. } | Nohost => return None,
        }
        Some(())
    }
}
