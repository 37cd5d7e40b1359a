//! Where reductions combine, and what their initialisers see as `omp_orig`.
//!
//! `initializer(omp_priv = omp_orig)` must see the original as it was, though others may have finished by then. Threads
//! wait for each other. Teams and tasks cannot, so each gets a stand-in: teams start from a copy that nobody changes,
//! and tasks combine into one that is added to the original at the end of their taskgroup, or under
//! `reduction(task, …)` once the whole team's tasks are complete.

use ferry_abi::parallel::ReduceFlags;
use ferry_directive::{Argument, ClauseKind, Item, Leaf, Reduction, ReductionOp};

use super::clause;
use super::sharing::reduction_items;
use crate::Outcome;
use crate::analysis::Construct;
use crate::lower::private::Allocation;
use crate::lower::reduction::Reduced;
use crate::rewriter::{Rewriter, call, emit};
use crate::source::free_words;

/// A private copy that tasks may name, and how they are led away from it.
pub(super) enum Detour<'u> {
    /// To the original.
    Alias,
    /// The same where initialisers read the original. A thread's tasks then combine into a stand-in.
    Link(Option<Reduced<'u>>),
}

fn combine_into(reduced: &mut Reduced, address: &str) {
    reduced.original = format!("((__typeof__({})){address})", reduced.original);
}

impl<'u> Rewriter<'u> {
    /// Whether any `declare reduction` of that name reads `omp_orig`.
    fn reads_original(&self, op: &ReductionOp) -> bool {
        let name = |op: &ReductionOp| op.spelling().rsplit("::").next().map(str::to_owned);
        self.declared.reductions.iter().any(|declaration| {
            let initialiser = clause!(declaration, ClauseKind::Initializer(span) => span.start..span.end);
            matches!(&declaration.directive.argument, Argument::Reduction { op: own, .. } if name(own) == name(op))
                && initialiser
                    .is_some_and(|span| free_words(&declaration.written.text, span).any(|it| it.text == "omp_orig"))
        })
    }

    /// Keeps the threads that `flags` names from combining until all have their copies.
    pub(super) fn await_initialisers(&mut self, construct: &Construct<'u>, flags: ReduceFlags) {
        if flags.contains(ReduceFlags::THREADS) && reduction_items(construct).any(|(it, _)| self.reads_original(&it.op))
        {
            self.call("barrier", &[]);
        }
    }

    /// Writes a league, with stand-ins for the originals that its initialisers read.
    pub(super) fn with_prototypes(
        &mut self,
        construct: &Construct<'u>,
        league: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        self.scoped(construct, |w| {
            let outer = w.openmp.prototypes.len();
            for (reduction, item) in reduction_items(construct) {
                if w.reads_original(&reduction.op) {
                    let prototype = w.open_reduction(construct, &reduction.op, item, None, None)?;
                    w.openmp.prototypes.push(((construct.index, item.span), prototype.original));
                }
            }
            let outcome = league(w);
            w.openmp.prototypes.truncate(outer);
            outcome
        })
    }

    /// Opens a reduction's copy. A task gives the `target` that [`Self::reduction_target`] found for it.
    pub(super) fn open_share(
        &mut self,
        construct: &Construct<'u>,
        (op, item): (&ReductionOp, &Item),
        target: Option<&str>,
        allocation: Option<&Allocation>,
    ) -> Outcome<Reduced<'u>> {
        let prototype = self.openmp.prototypes.iter().find(|(key, _)| *key == (construct.index, item.span));
        let (origin, target) = match (target, prototype) {
            (Some(target), _) if self.reads_original(op) => (
                Some(self.define("void *", "origin", call("task_reduction_linked", &[&target]))),
                Some(target.to_owned()),
            ),
            (None, Some((_, original))) => (None, Some(original.clone())),
            (target, _) => (target.map(str::to_owned), None),
        };
        let mut reduced = self.open_reduction(construct, op, item, origin.as_deref(), allocation)?;
        target.inspect(|target| combine_into(&mut reduced, target));
        Ok(reduced)
    }

    /// What a task that reduces `item` combines into.
    pub(super) fn reduction_target(
        &mut self,
        construct: &Construct<'u>,
        op: &ReductionOp,
        item: &Item,
    ) -> Outcome<String> {
        let address = format!("(void *){}", self.first_address(construct, item)?);
        let lookup = if self.reads_original(op) { "task_reduction_linked" } else { "task_reduction_target" };
        Ok(self.define("void *", "target", call(lookup, &[&address])))
    }

    /// Lets tasks name the copy of a task, or else of a thread.
    pub(super) fn open_detour(
        &mut self,
        construct: &Construct<'u>,
        op: &ReductionOp,
        reduced: &Reduced<'u>,
        is_task: bool,
    ) -> Outcome<Detour<'u>> {
        if !self.reads_original(op) {
            self.call("task_reduction_alias", &[&reduced.copy, &reduced.original]);
            return Ok(Detour::Alias);
        }
        let stand_in = (!is_task).then(|| self.second_copy(construct, reduced)).transpose()?;
        let target = stand_in.as_ref().map_or(&reduced.original, |stand_in| &stand_in.copy);
        self.call("task_reduction_link", &[&reduced.copy, target]);
        stand_in.iter().for_each(|stand_in| self.call("task_reduction_link", &[&stand_in.copy, &reduced.origin]));
        Ok(Detour::Link(stand_in))
    }

    /// For when the tasks are complete: the whole team's, if there is a stand-in.
    pub(super) fn close_detour(
        &mut self,
        construct: &Construct<'u>,
        reduced: &Reduced<'u>,
        detour: &Detour<'u>,
    ) -> Outcome {
        let Detour::Link(stand_in) = detour else {
            self.call("task_reduction_unalias", &[&reduced.copy]);
            return Ok(());
        };
        stand_in.iter().chain([reduced]).for_each(|it| self.call("task_reduction_unlink", &[&it.copy]));
        stand_in.iter().try_for_each(|stand_in| self.combine(construct, stand_in, ReduceFlags::empty()))
    }

    /// Writes a taskgroup that is the scope of the directive's `task_reduction` clauses, or a `taskloop`'s `reduction`.
    pub(super) fn in_taskgroup(
        &mut self,
        construct: &Construct<'u>,
        contents: &mut dyn FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let reductions = construct.directive.kinds().filter_map(|kind| match kind {
            ClauseKind::TaskReduction(reduction) => Some(reduction),
            ClauseKind::Reduction(reduction) if construct.directive.has(Leaf::Taskloop) => Some(reduction),
            _ => None,
        });
        let items: Vec<_> = reductions.flat_map(|it| it.items.iter().map(move |item| (it, item))).collect();
        self.reduction_scopes(construct, &items, contents)
    }

    /// The tasks in the scope combine straight into the item, even if it is a copy in some outer task reduction.
    fn reduction_scopes(
        &mut self,
        construct: &Construct<'u>,
        items: &[(&Reduction, &Item)],
        contents: &mut dyn FnMut(&mut Self) -> Outcome,
    ) -> Outcome {
        let Some((&(reduction, item), rest)) = items.split_first() else {
            self.call("taskgroup_enter", &[]);
            contents(self)?;
            self.call("taskgroup_exit", &[]);
            return Ok(());
        };
        let own = format!("(void *){}", self.first_address(construct, item)?);
        let own = self.define("void *", "item", own);
        let outer = self.define("void *", "outer", call("task_reduction_target", &[&own]));
        self.call("task_reduction_unalias", &[&own]);
        match self.root_variable(construct, item).filter(|_| self.reads_original(&reduction.op)) {
            None => self.reduction_scopes(construct, rest, contents)?,
            Some(variable) => {
                let (ty, kept) = (self.type_of(&variable), self.keep(&variable));
                self.block(|w| {
                    let sum = w.framed(crate::rewriter::Region::Inline, construct, |w| {
                        w.open_reduction(construct, &reduction.op, item, None, None)
                    })?;
                    w.call("task_reduction_link", &[&own, &sum.copy]);
                    w.call("task_reduction_link", &[&sum.copy, &own]);
                    w.scoped(construct, |w| {
                        w.bind_pointer(&variable, &ty, &w.address(&kept), false);
                        w.reduction_scopes(construct, rest, contents)
                    })?;
                    w.call("task_reduction_unlink", &[&own]);
                    w.call("task_reduction_unlink", &[&sum.copy]);
                    w.combine_alone(&sum)
                })?;
            }
        }
        emit!(self, "if ({outer} != {own}) {};", call("task_reduction_alias", &[&own, &outer]));
        Ok(())
    }
}
