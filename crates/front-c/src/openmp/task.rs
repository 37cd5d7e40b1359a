//! Tasks. One may outlive the function that made it, so its copies live in its own storage, and it is handed the
//! address of everything else that it uses.

use ferry_abi::data::DependKind;
use ferry_abi::parallel::{CancelKind, LoopFlags, ReduceFlags, TaskFlags};
use ferry_directive::{Argument, ClauseKind, DefaultKind, Item, Leaf};

use super::sharing::{Sources, reduction_items};
use super::{clause, has};
use crate::Outcome;
use crate::analysis::{Construct, Storage, Var, Variable};
use crate::clang::Shape;
use crate::rewriter::{Region, Rewriter, call, emit, first_uses};

/// The tasks that a `taskloop` makes for each thread, if no clause says how many.
const TASKS_PER_THREAD: u32 = 8;

/// The variables by which a `taskloop` counts its tasks.
struct Series {
    count: String,
    /// The task's own, from 0.
    number: String,
    /// The runtime's.
    state: String,
    /// Whether another task is to be made.
    more: String,
}

/// Something that a task is handed the address of.
struct Handed<'u> {
    address: String,
    ty: String,
    role: Role<'u>,
}

enum Role<'u> {
    Shared(Var<'u>),
    /// The task's own copy, and whether it is only what a `lastprivate` copy starts from.
    Copy(Var<'u>, bool),
    /// A copy of the generated variable of this name.
    Temporary(String),
    /// What a reduction combines into.
    Target,
}

impl<'u> Rewriter<'u> {
    /// Calls the runtime's `function` with `owner` for each item of the `depend` clauses.
    pub(super) fn dependences(&mut self, construct: &Construct<'u>, function: &str, owner: &str) -> Outcome {
        for clause in &construct.directive.clauses {
            let ClauseKind::Depend { kind, all_memory, items } = &clause.kind else { continue };
            if *all_memory {
                self.call(function, &[&owner, &(DependKind::AllMemory as u32), &0]);
            }
            for item in items {
                self.for_iterators(construct, &clause.iterators, &mut |w| {
                    let address = w.first_address(construct, item)?;
                    w.call(function, &[&owner, &(kind.for_runtime() as u32), &address]);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn first_address(&mut self, construct: &Construct<'u>, item: &Item) -> Outcome<String> {
        let first =
            if item.has_section() { self.path(construct, item)?.first() } else { self.expr(construct, item.span) };
        Ok(self.void_address(&first))
    }

    /// Whether all the threads of the innermost team share the variable (OpenMP 5.2, section 5.1.2).
    fn is_shared_by_team(&self, construct: &Construct, variable: &Variable) -> bool {
        let is_automatic = variable.storage == Storage::Automatic;
        let is_combined = construct.directive.has(Leaf::Parallel);
        for frame in self.frames.iter().rev() {
            match frame.bindings.get(&variable.id) {
                Some(binding) if binding.is_private => return false,
                Some(_) if frame.region == Region::Kernel => return true,
                _ if is_automatic && variable.is_declared_in(&frame.body) => return false,
                _ if matches!(frame.region, Region::Parallel | Region::Teams) => return true,
                _ => {}
            }
        }
        is_combined || !is_automatic
    }

    fn new_task(&mut self, construct: &Construct<'u>) -> Outcome<String> {
        let defers = self.expr_or(
            construct,
            construct.directive.condition(
                construct.directive.leaves.iter().copied().find(|&leaf| leaf == Leaf::Taskloop).unwrap_or(Leaf::Task),
            ),
            1,
        );
        let is_final = self.expr_or(construct, clause!(construct, ClauseKind::Final(condition) => *condition), 0);
        let flags = format!(
            "({defers} ? 0 : {}) | ({is_final} ? {} : 0)",
            TaskFlags::UNDEFERRED.bits(),
            TaskFlags::FINAL.bits()
        );
        let priority = self.expr_or(construct, clause!(construct, ClauseKind::Priority(priority) => *priority), 0);
        let task = self.define("void *", "task", call("task_new", &[&self.site(construct), &flags, &priority]));
        self.dependences(construct, "task_depend", &task)?;
        if let Some(event) = clause!(construct, ClauseKind::Detach(event) => event) {
            let event = self.spell(&*self.item_variable(construct, event)?);
            emit!(self, "{event} = (__typeof__({event})){};", call("task_detach", &[&task]));
        }
        Ok(task)
    }

    fn task_storage(&mut self, task: &str, ty: &str) -> String {
        self.define(
            "void *",
            "storage",
            call("task_storage", &[&task, &format!("sizeof({ty})"), &format!("__alignof__({ty})")]),
        )
    }

    /// Makes the task's copies, and gathers the addresses that it needs.
    fn hand_over(&mut self, construct: &Construct<'u>, task: &str, temporaries: &[String]) -> Outcome<Vec<Handed<'u>>> {
        let privatised = self.privatised(construct)?;
        let events = self.listed(construct, |kind| matches!(kind, ClauseKind::Detach(_)));
        let all_shared = clause!(construct, ClauseKind::Default(DefaultKind::Shared) => ()).is_some();
        let undecided = self.undecided(construct);
        let mut handed = Vec::new();
        for found in first_uses(&self.region_uses(construct)) {
            let variable = &found.variable;
            if variable.is_pack {
                let error =
                    self.program.error(construct, format!("a task cannot use the parameter pack `{}`", variable.name));
                return Err(Box::new(error.hint("capture the pack in a lambda, and call that in the task")));
            }
            let clauses = privatised.iter().find(|it| it.variable.id == variable.id);
            let is_implicit = !all_shared && undecided.iter().any(|it| it.variable.id == variable.id);
            let is_copied = match clauses {
                Some(clauses) => clauses.first,
                None => events.contains(&variable.id) || (is_implicit && !self.is_shared_by_team(construct, variable)),
            };
            let is_last = clauses.is_some_and(|clauses| clauses.last);
            let is_shared = (!is_copied && clauses.is_none()) || is_last;
            let is_global = variable.storage != Storage::Automatic && self.binding(variable.id).is_none();
            if self.is_cxx()
                && variable.is_constant(self.program.source)
                && found.access != crate::analysis::Access::Escape
            {
                continue;
            }
            if is_copied {
                let ty = self.type_of(variable);
                let ty = self.aligned_like(variable, ty);
                let address = self.task_storage(task, &ty);
                self.construct_at(variable, &ty, &address, Some(&self.spell(variable)));
                handed.push(Handed { address, ty, role: Role::Copy(variable.clone(), is_last) });
            }
            if is_shared && !is_global {
                let (ty, address) = (self.type_of(variable), self.void_address(&self.spell(variable)));
                handed.push(Handed { address, ty, role: Role::Shared(variable.clone()) });
            }
        }
        let allocations = self.openmp.group_allocations.iter();
        let allocations = Vec::from_iter(allocations.flat_map(|(_, it)| [it.allocator.clone(), it.alignment.clone()]));
        for name in temporaries.iter().chain(&allocations) {
            let ty = self.alias(format!("__typeof_unqual__({name})"));
            let address = self.task_storage(task, &ty);
            emit!(self, "__builtin_memcpy({address}, (const void *)&{name}, sizeof({ty}));");
            handed.push(Handed { address, ty, role: Role::Temporary(name.clone()) });
        }
        for (reduction, item) in reduction_items(construct) {
            handed.push(Handed {
                address: self.reduction_target(construct, &reduction.op, item)?,
                ty: String::new(),
                role: Role::Target,
            });
        }
        Ok(handed)
    }

    /// Binds what the task was handed.
    fn take_over(&mut self, construct: &Construct<'u>, handed: &[Handed<'u>], id: u32) -> Outcome<Sources> {
        let mut sources = Sources::default();
        for (slot, Handed { ty, role, .. }) in handed.iter().enumerate() {
            let address = self.define("void *", "handed", call("mark_arg", &[&id, &slot]));
            match role {
                Role::Shared(variable) => self.bind_pointer(variable, ty, &address, false),
                Role::Copy(variable, is_snapshot) => {
                    self.own(variable, ty, &address);
                    if *is_snapshot
                        || self.allocation(construct, variable.id).is_some()
                            && self.is_firstprivate(construct, variable)
                    {
                        sources.snapshots.insert(variable.id, format!("(*({ty} *){address})"));
                    } else {
                        sources.copied.insert(variable.id);
                    }
                    if !is_snapshot {
                        self.bind_pointer(variable, ty, &address, true);
                    }
                }
                Role::Temporary(name) => emit!(self, "{ty} {name} = *({ty} *){address};"),
                Role::Target => sources.targets.push(address),
            }
        }
        // A firstprivate variable that the body never mentions was not handed over.
        let unused = self
            .privatised(construct)?
            .into_iter()
            .filter(|it| it.first && !sources.snapshots.contains_key(&it.variable.id));
        sources.copied.extend(unused.map(|it| it.variable.id).collect::<Vec<_>>());
        Ok(sources)
    }

    fn is_firstprivate(&self, construct: &Construct<'u>, variable: &Variable) -> bool {
        self.listed(construct, |kind| matches!(kind, ClauseKind::Firstprivate(_))).contains(&variable.id)
    }

    /// Moves on in a series. If the task's copies are cheap to make again, it can stand for many; they are then given.
    fn advance(&mut self, series: &Series, task: &str, handed: &[Handed<'u>]) -> Vec<Var<'u>> {
        let Series { count, number, state, more } = series;
        let copies = Vec::from_iter(handed.iter().filter_map(|it| match &it.role {
            Role::Copy(variable, _) => Some(variable.clone()),
            _ => None,
        }));
        let slot = handed.iter().find(|it| matches!(&it.role, Role::Temporary(name) if name == number));
        match slot.filter(|_| copies.iter().all(|it| it.shape.is_arithmetic() || it.shape == Shape::Pointer)) {
            Some(Handed { address, .. }) => {
                let slot = format!("(unsigned long *){address}");
                emit!(self, "{more} = {};", call("task_series", &[&task, state, count, &slot]));
                copies
            }
            None => {
                emit!(self, "{more} = ++{number} < {count};");
                Vec::new()
            }
        }
    }

    /// Creates one task. `body` gets the sources of its private copies.
    fn spawn(
        &mut self,
        construct: &Construct<'u>,
        temporaries: &[String],
        series: Option<&Series>,
        body: impl FnOnce(&mut Self, &Sources) -> Outcome,
    ) -> Outcome {
        let task = self.new_task(construct)?;
        let handed = self.hand_over(construct, &task, temporaries)?;
        let renewed = series.map(|series| self.advance(series, &task, &handed)).unwrap_or_default();
        let addresses: String = handed.iter().map(|it| format!(", (const void *){}", it.address)).collect();
        self.region("task", &[&self.site(construct), &format!("{task}{addresses}")], |w, id| {
            w.framed(Region::Task, construct, |w| {
                let sources = w.take_over(construct, &handed, id)?;
                let is_wanted = format!("if (!{})", call("cancelled", &[&(CancelKind::Taskgroup as u32)]));
                w.under(is_wanted, |w| {
                    w.scoped(construct, |w| {
                        renewed
                            .iter()
                            .filter(|it| sources.copied.contains(&it.id))
                            .for_each(|it| w.firstprivatise(it, None));
                        body(w, &sources)
                    })
                })
            })
        })
    }

    pub(super) fn task(&mut self, construct: &Construct<'u>) -> Outcome {
        self.spawn(construct, &[], None, |w, sources| {
            let copies = w.open_copies(construct, sources)?;
            w.cancellable(construct, Leaf::Task, |w| w.body(construct))?;
            w.close_copies(construct, copies, None, ReduceFlags::empty())
        })
    }

    pub(super) fn taskloop(&mut self, construct: &Construct<'u>) -> Outcome {
        let sharing = self.sharing(construct, LoopFlags::empty())?;
        let mut nest = self.associated_nest(construct)?;
        if self.privatised(construct)?.iter().any(|it| it.last) {
            self.find_last_iteration(construct, &mut nest)?;
        }
        let total = self.define("unsigned long", "total", nest.total());
        let grain = clause!(construct, ClauseKind::Grainsize { strict, size } => (*strict, *size))
            .map(|(strict, size)| (strict, self.define("unsigned long", "grain", self.expr(construct, size))));
        let wanted = match (&grain, clause!(construct, ClauseKind::NumTasks { count, .. } => *count)) {
            (Some((true, size)), _) => format!("({total} + {size} - 1) / {size}"),
            (Some((false, size)), _) => format!("{total} / {size}"),
            (None, count) => {
                self.expr_or(construct, count, format!("{TASKS_PER_THREAD} * __ferry_omp_get_num_threads()"))
            }
        };
        let wanted = self.define("unsigned long", "wanted", wanted);
        let tasks = self.define(
            "unsigned long",
            "tasks",
            format!("{total} < {wanted} || !{total} ? {total} : {wanted} + !{wanted}"),
        );
        // Each task has this many iterations, and the first few one more.
        let [each, extra] = match &grain {
            Some((true, size)) => [size.clone(), "0".into()],
            _ => ['/', '%'].map(|operator| format!("{tasks} ? {total} {operator} {tasks} : 0")),
        }
        .map(|value| self.define("unsigned long", "share", value));
        let mut spawn_all = |w: &mut Self| {
            let (state, k) = (w.fresh("series"), w.define("unsigned long", "number", 0));
            emit!(w, "unsigned long {state}[2] = {{0, 0}};");
            let more = w.define("int", "more", format!("{tasks} != 0"));
            let temporaries = [nest.temporaries(), [&k, &total, &each, &extra].map(String::clone).to_vec()].concat();
            let series = Series { count: tasks.clone(), number: k.clone(), state, more };
            w.under(format!("while ({})", series.more), |w| {
                w.spawn(construct, &temporaries, Some(&series), |w, sources| {
                    let start =
                        w.define("unsigned long", "start", format!("{k} * {each} + ({k} < {extra} ? {k} : {extra})"));
                    let length = w.define("unsigned long", "length", format!("{each} + ({k} < {extra})"));
                    let end = w.define(
                        "unsigned long",
                        "end",
                        format!("{length} < {total} - {start} ? {start} + {length} : {total}"),
                    );
                    let copies = w.open_copies(construct, sources)?;
                    w.iterate_range(construct, &nest, &sharing, &start..&end, |w| {
                        w.start_iteration(&copies, &nest.position(), &nest.is_last());
                        w.cancellable_iteration(construct, Leaf::Taskloop, CancelKind::Taskgroup, |w| {
                            w.iteration(construct, &nest, &copies)
                        })
                    })?;
                    w.close_copies(construct, copies, Some(&nest), ReduceFlags::empty())
                })
            })
        };
        if has(construct, &ClauseKind::Nogroup) {
            spawn_all(self)
        } else {
            self.in_taskgroup(construct, &mut spawn_all)
        }
    }

    pub(super) fn taskgroup(&mut self, construct: &Construct<'u>) -> Outcome {
        let known = self.openmp.group_allocations.len();
        for id in self.listed(construct, |kind| matches!(kind, ClauseKind::TaskReduction(_))) {
            let Some(mut allocation) = self.allocation(construct, id) else { continue };
            for value in [&mut allocation.allocator, &mut allocation.alignment] {
                *value = self.define("unsigned long", "allocation", &*value);
            }
            self.openmp.group_allocations.push((id, allocation));
        }
        let outcome = self.in_taskgroup(construct, &mut |w| w.body(construct));
        self.openmp.group_allocations.truncate(known);
        outcome
    }

    /// With `depend`, an empty task.
    pub(super) fn taskwait(&mut self, construct: &Construct<'u>) -> Outcome {
        if construct.directive.clauses.is_empty() {
            self.call("taskwait", &[]);
            return Ok(());
        }
        let flags = if has(construct, &ClauseKind::Nowait) { TaskFlags::empty() } else { TaskFlags::UNDEFERRED };
        let task = self.define("void *", "task", call("task_new", &[&self.site(construct), &flags.bits(), &0]));
        self.dependences(construct, "task_depend", &task)?;
        self.region("task", &[&self.site(construct), &task], |_, _| Ok(()))
    }

    pub(super) fn depobj(&mut self, construct: &Construct<'u>) -> Outcome {
        let Argument::Items(objects) = &construct.directive.argument else { return Ok(()) };
        for object in objects {
            let object = format!("(void *)&{}", self.expr(construct, object.span));
            self.dependences(construct, "depobj_set", &object)?;
            for kind in construct.directive.kinds() {
                match kind {
                    ClauseKind::DepobjUpdate(kind) => {
                        self.call("depobj_update", &[&object, &(kind.for_runtime() as u32)])
                    }
                    ClauseKind::Destroy(_) => self.call("depobj_destroy", &[&object]),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
