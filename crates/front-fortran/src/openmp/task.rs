//! Tasks, task loops, task groups and dependences.

use std::collections::HashSet;

use ferry_abi::data::DependKind;
use ferry_abi::parallel::{CancelKind, LoopFlags, ReduceFlags, TaskFlags};
use ferry_directive::{Argument, ClauseKind, Item, Leaf};

use super::transform::Loops;
use crate::Outcome;
use crate::lower::nest::Sharing;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::syntax::{Construct, clause};

/// The tasks that a `taskloop` makes for each thread, if no clause says how many.
const TASKS_PER_THREAD: u32 = 8;

/// Tasks combine their reductions whenever they end.
pub(super) const AT_ANY_TIME: ReduceFlags = ReduceFlags::NOWAIT;

impl Rewriter<'_> {
    /// Calls the runtime's `function` with `owner` for each item of the `depend` clauses.
    pub(super) fn dependences(&mut self, construct: &Construct, function: &str, owner: &Arg) -> Outcome {
        for clause in &construct.directive.clauses {
            let ClauseKind::Depend { kind, all_memory, items } = &clause.kind else { continue };
            if *all_memory {
                self.call(function, &[owner.clone(), Arg::number(DependKind::AllMemory as u32), Arg::number(0)]);
            }
            self.for_iterators(&clause.iterators, &|_, span| Ok(construct.code(span)), &mut |w| {
                for address in w.addresses(construct, items)? {
                    w.call(function, &[owner.clone(), Arg::number(kind.for_runtime() as u32), address]);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// An implicitly typed variable that only directives mention has no storage, so its name stands for its address.
    fn addresses(&mut self, construct: &Construct, items: &[Item]) -> Outcome<Vec<Arg>> {
        let mut addresses = Vec::new();
        for item in items {
            let paths = self.paths(construct, item)?;
            addresses.extend(paths.iter().map(|path| Arg::base(self.user_code(&path.code))));
            addresses.extend(paths.is_empty().then(|| self.text(construct.code(item.span))));
        }
        Ok(addresses)
    }

    fn new_task(&mut self, construct: &Construct, flags: &str) -> Outcome<Arg> {
        let priority = self.value_or(construct, clause!(construct, ClauseKind::Priority(priority) => *priority), 0);
        let arguments = [self.site(construct), Arg::int(flags), Arg::int(priority)];
        let task = Arg::int(self.get("task_new", &arguments));
        self.dependences(construct, "task_depend", &task)?;
        for event in self.listed(construct, |kind| matches!(kind, ClauseKind::Detach(_)))? {
            emit!(self, "{} = {}", event.code, self.ask("task_detach", std::slice::from_ref(&task)));
        }
        Ok(task)
    }

    /// Creates one task, which takes along the rewriter's own `integers`.
    fn spawn(
        &mut self,
        construct: &Construct,
        integers: Vec<String>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let leaf = if construct.directive.has(Leaf::Taskloop) { Leaf::Taskloop } else { Leaf::Task };
        // A copy that starts from the original must be made before the last task overwrites that.
        let is_in_order = self.privates(construct)?.iter().any(|it| it.first && it.last);
        let defers =
            if is_in_order { literal(0) } else { self.value_or(construct, construct.directive.condition(leaf), 1) };
        let is_final = self.value_or(construct, clause!(construct, ClauseKind::Final(condition) => *condition), 0);
        let flags =
            format!("(1 - {defers}) * {} + {is_final} * {}", TaskFlags::UNDEFERRED.bits(), TaskFlags::FINAL.bits());
        let task = self.new_task(construct, &flags)?;
        self.task_region(construct, &task, integers, |w| {
            let is_cancelled = w.get("cancelled", &[Arg::number(CancelKind::Taskgroup as u32)]);
            w.under(format!("{is_cancelled} == 0"), body)
        })
    }

    pub(super) fn task(&mut self, construct: &Construct) -> Outcome {
        self.spawn(construct, Vec::new(), |w| {
            w.with_private_data(construct, AT_ANY_TIME, |w| w.cancellable(construct, Leaf::Task, |w| w.body(construct)))
        })
    }

    pub(super) fn taskloop(&mut self, construct: &Construct) -> Outcome {
        let loops = self.loops(construct)?;
        let total = self.integer("total", loops.nest.total());
        let grain = clause!(construct, ClauseKind::Grainsize { strict, size } => (*strict, self.value_or(construct, Some(*size), 1)));
        let wanted = match (&grain, clause!(construct, ClauseKind::NumTasks { count, .. } => *count)) {
            (Some((true, size)), _) => format!("({total} + {size} - 1) / {size}"),
            (Some((false, size)), _) => format!("{total} / {size}"),
            (None, Some(count)) => self.value_or(construct, Some(count), 1),
            (None, None) => format!("{TASKS_PER_THREAD} * {}()", self.routine("omp_get_num_threads")),
        };
        let tasks = self.define("integer(8)", "tasks", wanted);
        emit!(self, "if ({tasks} < 1) {tasks} = 1");
        emit!(self, "if ({tasks} > {total}) {tasks} = {total}");
        let spawn_all = |w: &mut Self| {
            let [number, start, end] = ["task", "start", "end"].map(|stem| w.define("integer(8)", stem, 0));
            emit!(w, "do {number} = 1, {tasks}");
            emit!(w, "{start} = {end}");
            match &grain {
                Some((true, size)) => emit!(w, "{end} = {start} + {size}"),
                _ => emit!(w, "{end} = {start} + ({total} - {start} + {tasks} - {number}) / ({tasks} - {number} + 1)"),
            }
            emit!(w, "if ({end} > {total}) {end} = {total}");
            let integers = loops.integers().chain([&start, &end]).cloned().collect();
            let outcome = w.block(|w| w.spawn(construct, integers, |w| w.run_part(construct, &loops, [&start, &end])));
            emit!(w, "end do");
            outcome
        };
        match construct.has(&ClauseKind::Nogroup) {
            true => spawn_all(self),
            false => self.with_snapshots(construct, false, |w| w.in_taskgroup(spawn_all)),
        }
    }

    /// Runs the iterations whose places in the nest are from `start` up to `end`.
    fn run_part(&mut self, construct: &Construct, loops: &Loops, [start, end]: [&str; 2]) -> Outcome {
        self.with_copies(construct, Some(loops), AT_ANY_TIME, |w, copies| {
            w.mark_shared(construct, &HashSet::new());
            let part = (&*format!("{end} - {start}"), &*literal(0), &*literal(1), 64);
            w.loop_region(construct, &Sharing::new(LoopFlags::empty()), &[part], |w, id| {
                let number = w.ask("mark_number", &[id.clone(), Arg::number(0)]);
                let position = w.integer("position", format!("{start} + {number}"));
                w.set_loop_variables(&loops.nest, &position);
                w.start_iteration(copies, &position, &loops.nest.total());
                w.cancellable(construct, Leaf::Taskloop, |w| w.within_tiles(loops, |w| w.loop_body(&loops.nest)))
            })
        })
    }

    pub(super) fn in_taskgroup(&mut self, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.call("taskgroup_enter", &[]);
        contents(self)?;
        self.call("taskgroup_exit", &[]);
        Ok(())
    }

    /// The tasks in a `task_reduction` combine straight into the item, even if it is a copy in some outer one.
    pub(super) fn taskgroup(&mut self, construct: &Construct) -> Outcome {
        let mut hidden = Vec::new();
        for path in self.listed(construct, |kind| matches!(kind, ClauseKind::TaskReduction(_)))? {
            let own = self.get("address", &[Arg::base(&path.root().name)]);
            hidden.push((self.get("task_reduction_target", &[Arg::int(&own)]), own.clone()));
            self.call("task_reduction_unalias", &[Arg::int(own)]);
        }
        let (known, allocations) = (self.openmp.group_allocations.len(), self.allocations(construct)?);
        self.openmp.group_allocations.extend(allocations);
        let outcome = self.with_snapshots(construct, false, |w| w.in_taskgroup(|w| w.body(construct)));
        self.openmp.group_allocations.truncate(known);
        outcome?;
        for (outer, own) in hidden {
            let was_copy = format!("{outer} /= {own}");
            self.provided(Some(&was_copy), |w| w.call("task_reduction_alias", &[Arg::int(own), Arg::int(outer)]));
        }
        Ok(())
    }

    pub(super) fn taskwait(&mut self, construct: &Construct) -> Outcome {
        if construct.directive.clauses.is_empty() {
            self.call("taskwait", &[]);
            return Ok(());
        }
        self.await_dependences(construct, construct.has(&ClauseKind::Nowait))
    }

    /// An empty task with the directive's dependences.
    pub(super) fn await_dependences(&mut self, construct: &Construct, is_deferred: bool) -> Outcome {
        let flags = if is_deferred { TaskFlags::empty() } else { TaskFlags::UNDEFERRED };
        let arguments = [self.site(construct), self.new_task(construct, &literal(flags.bits().into()))?];
        self.region("task", &arguments, |_, _| Ok(()))
    }

    pub(super) fn depobj(&mut self, construct: &Construct) -> Outcome {
        let Argument::Items(objects) = &construct.directive.argument else { return Ok(()) };
        if construct.directive.clauses.iter().any(|clause| !clause.iterators.is_empty()) {
            return Err(construct.error("a depend object holds one dependence, so its clause cannot have an iterator"));
        }
        for object in self.addresses(construct, objects)? {
            self.dependences(construct, "depobj_set", &object)?;
            for kind in construct.directive.kinds() {
                match kind {
                    ClauseKind::DepobjUpdate(kind) => {
                        self.call("depobj_update", &[object.clone(), Arg::number(kind.for_runtime() as u32)])
                    }
                    ClauseKind::Destroy(_) => self.call("depobj_destroy", std::slice::from_ref(&object)),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A name for one of `omp_lib`'s routines in the innermost generated block.
    pub(super) fn routine(&mut self, name: &str) -> String {
        let alias = self.fresh("routine");
        self.import(format!("use omp_lib, only: {alias} => {name}"));
        alias
    }
}
