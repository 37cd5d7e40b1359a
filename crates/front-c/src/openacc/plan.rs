//! Decides, for each loop of a compute region or routine, whether it is parallel and at which levels (section 2.9).
//!
//! This finds what the loop's code allows; `meaning` hands out the levels.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use ferry_directive::meaning::{Contents, Free, Levels, LoopRequest, MAX_AUTOMATIC_DEPTH, Promise};
use ferry_directive::{Clause, ClauseKind, Leaf};

use super::private::Reduction;
use crate::Outcome;
use crate::analysis::loops::Loop;
use crate::analysis::{Construct, Var, VariableId};
use crate::clang::{Cursor, Kind, Shape};
use crate::dependence::{Independence, Obstacle};
use crate::rewriter::Rewriter;

/// By the offset of the loop's directive, or of the loop itself if it has none.
pub type Plans<'u> = BTreeMap<usize, Plan<'u>>;

pub struct Plan<'u> {
    /// The loop's directive; if it has none, that of `kernels`, narrowed to the loop.
    pub construct: Construct<'u>,
    pub has_directive: bool,
    pub clauses: Vec<Clause>,
    /// The loops that are shared out as one; none if it is sequential.
    pub nest: Vec<Loop<'u>>,
    pub levels: Levels,
    /// Whether it is all of its kernel.
    pub is_whole: bool,
    /// Scalars that get a private copy though no clause says so.
    pub temporaries: Vec<Var<'u>>,
    /// Scalars of which each thread gets a copy, with the gang's value.
    pub copies: Vec<Var<'u>>,
    /// A variable of the gang that threads would race on.
    pub contended: Option<Var<'u>>,
    pub reductions: Vec<Reduction<'u>>,
    /// What analysis found, for a loop that the program does not call independent.
    pub proof: Option<Independence<'u>>,
    /// For the race check, with the scalars whose copies stand in for a clause that is missing.
    pub promise: Promise,
    pub suspects: Vec<Var<'u>>,
}

/// The code whose loops are planned.
pub struct Territory<'a, 'u> {
    pub construct: &'a Construct<'u>,
    /// The region's statement, or the routine.
    pub statement: Cursor<'u>,
    /// A compute construct, or `AccRoutine` for a loop outside any.
    pub kind: Leaf,
    /// The variables of which each gang has its own, besides those declared inside.
    pub gang_private: HashSet<VariableId>,
    /// Those of them that a clause names, other than plain scalars and pointers.
    pub private_memory: HashSet<VariableId>,
}

impl Plan<'_> {
    /// The text that the loop's code replaces.
    pub fn range(&self) -> Range<usize> {
        if self.has_directive { self.construct.range() } else { self.construct.body.clone() }
    }
}

impl<'u> Rewriter<'u> {
    /// Plans every loop in `node`.
    pub(super) fn plan_code(
        &mut self,
        territory: &Territory<'_, 'u>,
        node: Cursor<'u>,
        free: Free,
        plans: &mut Plans<'u>,
    ) -> Outcome {
        let directive = self.program.governing(node).filter(|construct| construct.directive.has(Leaf::AccLoop));
        match (directive, node.kind()) {
            (Some(construct), _) => self.plan_directive(territory, construct, free, plans),
            (_, Kind::Lambda | Kind::Record) => Ok(()),
            (_, Kind::For) if territory.kind == Leaf::AccKernels && free.threads => {
                let mut construct = territory.construct.narrowed(self.program.source.statement_range(node));
                construct.statement = Some(node);
                self.plan_loop(territory, Plan::sequential(construct, false, Vec::new()), free, plans)
            }
            _ => {
                let is_wrapper = node.lone_statement().range() != node.range();
                let is_whole = free.is_whole && is_wrapper;
                let free =
                    Free { is_whole, gangs: free.gangs && (is_whole || territory.kind != Leaf::AccKernels), ..free };
                node.children().into_iter().try_for_each(|child| self.plan_code(territory, child, free, plans))
            }
        }
    }

    pub(super) fn plan_directive(
        &mut self,
        territory: &Territory<'_, 'u>,
        construct: &Construct<'u>,
        free: Free,
        plans: &mut Plans<'u>,
    ) -> Outcome {
        let mut plan = Plan::sequential(construct.clone(), true, self.acc_clauses_of(construct, Leaf::AccLoop));
        for clause in &plan.clauses {
            let ClauseKind::Reduction(reduction) = &clause.kind else { continue };
            for item in &reduction.items {
                let variable =
                    self.root_variable(construct, item).map_or_else(|| self.item_variable(construct, item), Ok)?;
                plan.reductions.push(Reduction { op: reduction.op.clone(), variable, item: Some(item.clone()) });
            }
        }
        self.plan_loop(territory, plan, free, plans)
    }

    fn plan_loop(
        &mut self,
        territory: &Territory<'_, 'u>,
        mut plan: Plan<'u>,
        free: Free,
        plans: &mut Plans<'u>,
    ) -> Outcome {
        let asked = LoopRequest::of(&plan.clauses);
        let collapse = asked.collapse.map(|count| self.positive_constant(&plan.construct, count)).transpose()?;
        let depth = collapse.map_or(1, |count| count as usize).max(asked.tile.len());
        let Some(statement) = plan.construct.statement.map(Cursor::lone_statement) else { return Ok(()) };
        let is_loop = matches!(statement.kind(), Kind::For | Kind::RangeFor);
        if !is_loop || asked.is_promised(territory.kind) && territory.kind != Leaf::AccSerial {
            plan.nest = self.read_loops(&plan.construct, depth)?;
            plan.nest.truncate(depth);
        } else if !asked.seq && territory.kind != Leaf::AccSerial {
            let wanted = if collapse.is_some() || depth > 1 { depth } else { MAX_AUTOMATIC_DEPTH };
            if let Err(obstacle) = self.prove(territory, &mut plan, statement, wanted) {
                self.remark(|w| w.sequential_remark(statement, &obstacle));
            }
        }
        plan.is_whole = free.is_whole;
        if !plan.nest.is_empty() {
            self.choose_levels(territory, &mut plan, &asked, free)?;
            self.remark(|w| w.parallel_remark(&plan, statement));
        }
        if plan.levels.is_sequential() && plan.promise == Promise::None {
            plan.reductions.retain(|reduction| reduction.item.is_some());
            (plan.nest, plan.temporaries, plan.proof) = Default::default();
        }
        let inside = free.inside(&asked, plan.levels);
        let body = plan.nest.last().map(|innermost| innermost.body).or(statement.children().pop());
        plans.insert(plan.range().start, plan);
        body.map_or(Ok(()), |body| self.plan_code(territory, body, inside, plans))
    }

    /// Gives `plan` the loops, up to `wanted` of them, that analysis shows to be independent.
    fn prove(
        &self,
        territory: &Territory<'_, 'u>,
        plan: &mut Plan<'u>,
        statement: Cursor<'u>,
        wanted: usize,
    ) -> Result<(), Obstacle<'u>> {
        let is_counted = |found: &Loop| found.variable().is_some();
        let read = |statement: Cursor<'u>| {
            let is_for = statement.kind() == Kind::For;
            is_for.then(|| self.program.canonical_loop(statement).ok().filter(is_counted)).flatten()
        };
        let mut nest: Vec<_> =
            std::iter::successors(read(statement), |outer| read(outer.body.lone_statement())).take(wanted).collect();
        let Some(function) = territory.construct.function.filter(|_| !nest.is_empty()) else {
            return Err(Obstacle {
                at: statement,
                reason: "it does not count from a start to a bound in fixed steps".into(),
            });
        };
        nest.truncate(self.regular_depth(&nest));
        let private =
            plan.clauses.iter().filter(|clause| clause.kind.privatises()).flat_map(|clause| clause.kind.items());
        let private = private.filter_map(|item| self.root_variable(&plan.construct, item));
        let counters = if plan.has_directive { self.program.loop_variables(&plan.construct) } else { Vec::new() };
        let own: Vec<_> = private.chain(counters).map(|variable| variable.id).collect();
        let proof = self.program.independence(function, &nest, &own)?;
        nest.truncate(proof.depth);
        plan.nest = nest;
        plan.temporaries = proof.temporaries.clone();
        let found = proof.reductions.iter().cloned().map(|(variable, op)| Reduction { op, variable, item: None });
        plan.reductions.extend(found);
        plan.proof = Some(proof);
        Ok(())
    }

    fn choose_levels(
        &mut self,
        territory: &Territory<'_, 'u>,
        plan: &mut Plan<'u>,
        asked: &LoopRequest,
        free: Free,
    ) -> Outcome {
        let body = &plan.construct.body;
        let inner = self.program.constructs_in(body).iter().filter(|inner| inner.directive.has(Leaf::AccLoop));
        let gang_call = plan.construct.statement.and_then(|statement| self.gang_routine_call(statement));
        let contents = Contents {
            loops: inner.map(|inner| LoopRequest::of(&self.acc_clauses(inner))).collect(),
            routines: gang_call.iter().filter_map(|&call| self.routine_level(call)).collect(),
        };
        let gangs = free.gives_gangs(asked, &contents).map_err(|message| {
            let error = self.program.error_in_code(gang_call.unwrap_or(territory.statement), message);
            Box::new(error.note(self.program.name_location(&plan.construct), "this loop has the gangs"))
        })?;
        if plan.proof.is_none() {
            self.classify_scalars(territory, plan);
            if gangs {
                self.classify_gang_memory(territory, plan);
            }
        }
        let mut copied =
            plan.clauses.iter().filter(|clause| clause.kind.privatises()).flat_map(|clause| clause.kind.items());
        let is_scalar = |item| {
            self.item_variable(&plan.construct, item).is_ok_and(|it| !matches!(it.shape, Shape::Array | Shape::Record))
        };
        let copies_scalars = plan.copies.is_empty() && copied.all(is_scalar);
        plan.levels = free.levels(asked, &contents, gangs, plan.contended.is_none(), copies_scalars);
        if self.request.check && plan.proof.is_none() {
            plan.promise = plan.levels.promise(asked);
            plan.suspects = self.suspects(territory, plan);
        }
        Ok(())
    }

    /// The level of the routine that `node` calls, if it is such a call.
    fn routine_level(&self, node: Cursor) -> Option<LoopRequest> {
        let callee = node.referenced().filter(|_| node.kind() == Kind::Call)?;
        Some(LoopRequest::of(&self.acc_clauses(self.openacc.routines.get(&callee.entity())?)))
    }

    pub(super) fn gang_routine_call(&self, code: Cursor<'u>) -> Option<Cursor<'u>> {
        let calls_one = |node: Cursor| self.routine_level(node).is_some_and(|level| level.gang);
        let mut found = None;
        code.visit(&mut |node| {
            found = found.or(calls_one(node).then_some(node));
            found.is_none() && !self.openacc.routines.is_empty()
        });
        found
    }
}

impl<'u> Plan<'u> {
    fn sequential(construct: Construct<'u>, has_directive: bool, clauses: Vec<Clause>) -> Self {
        let (nest, temporaries, copies, contended, reductions) = Default::default();
        let (levels, is_whole) = Default::default();
        Self {
            construct,
            has_directive,
            clauses,
            nest,
            levels,
            is_whole,
            temporaries,
            copies,
            contended,
            reductions,
            proof: None,
            promise: Promise::None,
            suspects: Vec::new(),
        }
    }
}
