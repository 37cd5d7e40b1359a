//! Decides whether a loop is parallel, and at which levels (section 2.9).
//!
//! This finds what the loop's code allows; `meaning` hands out the levels.

use ferry_diag::Diagnostic;
use ferry_directive::meaning::{Contents, Free, Levels, LoopRequest, MAX_AUTOMATIC_DEPTH, Promise};
use ferry_directive::{Clause, ClauseKind, Directive, Leaf};

use super::scalars::Role;
use crate::Outcome;
use crate::lower::nest::regular_loops;
use crate::lower::private::{Private, add_plain};
use crate::lower::reduction::Reduction;
use crate::rewriter::Rewriter;
use crate::symbols::{Access, SymbolId, Variable, first_uses};
use crate::syntax::statement::counted;
use crate::syntax::{Construct, Group, Node, constructs_in};

/// Tells the variables of which each gang has its own.
pub type IsOwn<'a> = &'a dyn Fn(&Variable) -> bool;

#[derive(Default)]
pub struct Plan<'n> {
    pub clauses: Vec<Clause>,
    /// The loops that are shared out as one; none if it is sequential.
    pub loops: Vec<&'n Group>,
    /// How many loops its clauses name.
    pub named_depth: usize,
    pub levels: Levels,
    /// Whether analysis, and not the program, says that the loops are independent.
    is_proved: bool,
    pub privates: Vec<Private>,
    pub reductions: Vec<Reduction>,
    /// Why a loop that the program does not call independent is sequential.
    obstacle: Option<String>,
    /// For the race check, with the scalars whose copies stand in for a clause that is missing.
    pub promise: Promise,
    pub suspects: Vec<Variable>,
}

impl Plan<'_> {
    /// What is free inside the loop.
    pub fn inside(&self, free: Free) -> Free {
        free.inside(&LoopRequest::of(&self.clauses), self.levels)
    }

    fn copied(&self) -> Vec<SymbolId> {
        self.privates
            .iter()
            .map(|it| it.variable.id)
            .chain(self.reductions.iter().map(|it| it.path.root().id))
            .collect()
    }

    pub fn remark(&self, construct: &Construct) -> Option<Diagnostic> {
        let remark = match &self.obstacle {
            Some(reason) => Diagnostic::remark(format!("this loop is sequential, because {reason}"))
                .hint("if its iterations are independent, say so with `!$acc loop independent`"),
            None if self.levels.is_sequential() => return None,
            None => Diagnostic::remark(self.levels.describe(self.loops.len(), self.is_proved)),
        };
        Some(remark.at(construct.place.location()))
    }
}

impl Rewriter<'_> {
    /// The same as `plan`, for a loop inside the construct that is being written.
    pub(super) fn plan_inner<'n>(&mut self, construct: &'n Construct, free: Free, is_own: IsOwn) -> Outcome<Plan<'n>> {
        let outer = std::mem::replace(&mut self.anchor, construct.anchor);
        let plan = self.plan(construct, free, is_own);
        self.anchor = outer;
        plan
    }

    pub(super) fn plan<'n>(&self, construct: &'n Construct, free: Free, is_own: IsOwn) -> Outcome<Plan<'n>> {
        let clauses = self.acc_clauses_of(construct, Leaf::AccLoop);
        let asked = LoopRequest::of(&clauses);
        let reductions = self.reductions(construct, clauses.iter().map(|clause| &clause.kind))?;
        let mut plan =
            Plan { privates: self.acc_privates(construct, &clauses)?, clauses, reductions, ..Plan::default() };
        plan.privates.iter_mut().for_each(|it| it.first |= self.is_outer_counter(construct, &it.variable));
        let collapse = asked.collapse.map(|count| self.positive_constant(construct, count)).transpose()?;
        plan.named_depth = collapse.unwrap_or(1).max(asked.tile.len());
        let loops = self.collapsed(construct, plan.named_depth)?;
        if asked.seq || free.kind == Leaf::AccSerial {
            return Ok(plan);
        }
        let (is_promised, copied) = (asked.is_promised(free.kind), plan.copied());
        (plan.loops, plan.is_proved) = (loops, !is_promised);
        if !is_promised {
            let wanted = if plan.loops.len() > 1 {
                plan.loops.clone()
            } else {
                regular_loops(plan.loops[0], MAX_AUTOMATIC_DEPTH)
            };
            plan.obstacle = self.dependence(wanted[0], &copied);
            plan.loops = wanted.into_iter().take_while(|group| self.dependence(group, &copied).is_none()).collect();
        }
        let is_safe = !plan.loops.is_empty() && self.classify_scalars(&mut plan, is_promised, is_own);
        // Each gang, but not each iteration, has its own of such an array or structure.
        let changes_own_memory = self.uses(&construct.body).iter().any(|it| {
            !it.is_hidden
                && it.access != Access::Read
                && !it.variable.is_scalar()
                && is_own(&it.variable)
                && !copied.contains(&it.variable.id)
        });
        if plan.obstacle.is_none() {
            let is_safe = is_safe && !(changes_own_memory && free.gangs);
            plan.levels = self.choose_levels(construct, &plan, free, is_safe)?;
        }
        if self.request.check && is_promised && (plan.levels.gangs || !construct.is_concurrent) {
            plan.promise = plan.levels.promise(&asked);
            plan.suspects = self.suspects(construct, &plan, free, is_own);
            plan.suspects.retain(|it| !copied.contains(&it.id));
        }
        if plan.levels.is_sequential() && plan.promise == Promise::None {
            plan.loops.clear();
            plan.privates.retain(|it| copied.contains(&it.variable.id));
            plan.reductions.retain(|it| copied.contains(&it.path.root().id));
        }
        Ok(plan)
    }

    /// Programs write `private(j, k)` on the inner of two loops, and expect the copy of `k` to have its value.
    fn is_outer_counter(&self, construct: &Construct, variable: &Variable) -> bool {
        let loops = self.enclosing.iter().filter(|it| it.directive.has(Leaf::AccLoop) && it.place != construct.place);
        loops.filter_map(|outer| counted(&outer.body.first()?.head()?.code)).any(|it| it.variable == variable.name)
    }

    /// The items of the `private` clauses among `clauses`.
    pub(super) fn acc_privates(&self, construct: &Construct, clauses: &[Clause]) -> Outcome<Vec<Private>> {
        let mut privates = Vec::new();
        for item in clauses.iter().filter(|it| matches!(it.kind, ClauseKind::Private(_))).flat_map(|it| it.kind.items())
        {
            for path in self.paths(construct, item)? {
                add_plain(&mut privates, [self.sectioned_variable(construct, &path)?]);
            }
        }
        Ok(privates)
    }

    /// Gives private copies and reductions to the scalars that the loop assigns. False if one of a gang's own carries a
    /// value, so that only one thread of the gang may run the loop.
    fn classify_scalars(&self, plan: &mut Plan, is_promised: bool, is_own: IsOwn) -> bool {
        let (outermost, body, copied) = (plan.loops[0], &plan.loops[plan.loops.len() - 1].body, plan.copied());
        let is_this = |node: &Node| matches!(node, Node::Loop(it) if it.head.place == outermost.head.place && it.head.code == outermost.head.code);
        let is_counter =
            |name: &str| plan.loops.iter().any(|it| counted(&it.head.code).is_some_and(|it| it.variable == name));
        let mut uses = self.uses(body);
        uses.retain(|it| {
            !it.is_hidden
                && it.variable.is_scalar()
                && !copied.contains(&it.variable.id)
                && !is_counter(&it.variable.name)
        });
        let mut is_safe = true;
        for variable in first_uses(&uses).into_iter().map(|found| &found.variable) {
            let has = |access| uses.iter().any(|it| it.variable.id == variable.id && it.access == access);
            let is_live = || match self.enclosing.iter().rev().find(|it| it.directive.leaves[0].is_acc_compute()) {
                Some(region) if is_own(variable) => self.is_read_outside(&region.body, &is_this, variable),
                _ => self.is_live(&is_this, variable),
            };
            let private = |first, last| Private { variable: variable.clone(), first, last };
            if !has(Access::Write) && !has(Access::Count) {
                // A procedure may use it as a temporary.
                plan.privates.extend((has(Access::Pass) && is_own(variable)).then(|| private(true, false)));
                continue;
            }
            match self.role(body, variable) {
                Role::Temporary { always } if always || has(Access::Count) || !is_live() => {
                    plan.privates.push(private(false, always && is_live()))
                }
                Role::Reduction(op) => {
                    plan.reductions.extend(self.path(&variable.name).map(|path| Reduction { op, path }))
                }
                _ if !is_promised => {
                    plan.obstacle = Some(format!("`{}` carries a value out of an iteration", variable.name))
                }
                Role::Atomic => {}
                Role::Temporary { .. } => is_safe &= !(is_own(variable) && has(Access::Read)),
                Role::Carried => is_safe &= !is_own(variable),
            }
        }
        is_safe
    }

    /// Those of the plan's copies that the standard would leave shared, if no clause named them.
    fn suspects(&self, construct: &Construct, plan: &Plan, free: Free, is_own: IsOwn) -> Vec<Variable> {
        let reduces = |kind: &ClauseKind| matches!(kind, ClauseKind::Reduction(_));
        let is_reduced = self.enclosing.iter().any(|outer| outer.directive.kinds().any(reduces));
        let sums = plan.reductions.iter().map(|it| it.path.root());
        let sums = sums.filter(|it| plan.promise.needs_reduction(is_own(it), !free.is_whole || is_reduced));
        let uses = self.uses(&construct.body);
        let is_counter = |id| uses.iter().any(|it| it.variable.id == id && it.access == Access::Count);
        let temporaries = plan.privates.iter().map(|it| &it.variable).filter(|_| !construct.is_concurrent);
        let temporaries = temporaries
            .filter(|it| plan.promise.needs_private(is_own(it), it.is_scalar(), free.kind) && !is_counter(it.id));
        sums.chain(temporaries).cloned().collect()
    }

    fn choose_levels(&self, construct: &Construct, plan: &Plan, free: Free, is_safe: bool) -> Outcome<Levels> {
        let asked = LoopRequest::of(&plan.clauses);
        let inner =
            constructs_in(&construct.body).filter(|inner| inner.directive.has(Leaf::AccLoop) && !inner.text.is_empty());
        let contents = Contents {
            loops: inner.map(|inner| LoopRequest::of(&self.acc_clauses(inner))).collect(),
            routines: self.routines_called(&construct.body),
        };
        let gangs = free.gives_gangs(&asked, &contents).map_err(|message| construct.error(message))?;
        let is_scalar = plan.privates.iter().all(|it| it.variable.is_scalar())
            && plan.reductions.iter().all(|it| it.path.root().is_scalar());
        Ok(free.levels(&asked, &contents, gangs, is_safe, is_scalar))
    }

    /// The levels of each `routine` that `nodes` call.
    pub(super) fn routines_called(&self, nodes: &[Node]) -> Vec<LoopRequest> {
        let routines =
            self.symbols.procedures_called(nodes).into_iter().filter_map(|id| self.declared.routine(self.symbols, id));
        routines.map(|routine| self.routine_level(routine)).collect()
    }

    pub(super) fn routine_level(&self, routine: &Directive) -> LoopRequest {
        LoopRequest::of(&routine.for_device_type(self.openacc.device_names).clauses)
    }
}
