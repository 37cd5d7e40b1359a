//! The facts, with the questions about their structure that every decision asks.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use ferry_diag::{Diagnostic, Location};
use ferry_directive::{Association, ClauseKind, Directive, Item, Leaf, Problem, Span};

use crate::facts::{Class, Counted, Expr, ExprKind, Facts, Jump, RegionId, Source, StmtId, StmtKind, Storage, VarId};
use crate::uses::{self, Access, Use};

pub struct Program<'f> {
    facts: &'f Facts,
    pub source: &'f dyn Source,
    uses: Vec<Use<'f>>,
    /// The same, for each variable.
    by_variable: Vec<Vec<Use<'f>>>,
    declarations: HashMap<VarId, StmtId>,
    looked_at: Vec<OnceCell<bool>>,
    /// The values that expressions are taken to have, in a plan for one of a template's instantiations.
    pub(crate) assumed: RefCell<HashMap<(RegionId, Span), i64>>,
    pub(crate) flow: OnceCell<crate::flow::Graph>,
}

impl std::ops::Deref for Program<'_> {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        self.facts
    }
}

impl<'f> Program<'f> {
    pub fn new(facts: &'f Facts, source: &'f dyn Source) -> Self {
        let uses = uses::find(facts);
        let mut by_variable = vec![Vec::new(); facts.variables.len()];
        for found in &uses {
            by_variable[found.variable.0].push(*found);
        }
        let mut declarations = HashMap::new();
        for (index, statement) in facts.statements.iter().enumerate() {
            if let StmtKind::Declare(variable) | StmtKind::Counted(Counted { variable, is_declared: true, .. }) =
                statement.kind
            {
                declarations.insert(variable, StmtId(index));
            }
        }
        let looked_at = vec![OnceCell::new(); facts.variables.len()];
        Self {
            facts,
            source,
            uses,
            by_variable,
            declarations,
            looked_at,
            assumed: RefCell::default(),
            flow: OnceCell::new(),
        }
    }

    /// The facts, for as long as they last.
    pub fn facts(&self) -> &'f Facts {
        self.facts
    }

    pub fn kind(&self, statement: StmtId) -> &'f StmtKind {
        &self.facts[statement].kind
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub fn contains(&self, outer: StmtId, inner: StmtId) -> bool {
        outer <= inner && inner < self[outer].end
    }

    pub fn children(&self, parent: StmtId) -> impl Iterator<Item = StmtId> + use<'f> {
        let facts = self.facts;
        let inside = move |id: StmtId| Some(id).filter(|&id| id < facts[parent].end);
        std::iter::successors(inside(StmtId(parent.0 + 1)), move |&child| inside(facts[child].end))
    }

    /// The statement and all those inside it.
    pub fn descendants(&self, statement: StmtId) -> impl Iterator<Item = StmtId> + use<> {
        (statement.0..self[statement].end.0).map(StmtId)
    }

    /// The statements around this one, from the innermost up to its procedure.
    pub fn around(&self, statement: StmtId) -> impl Iterator<Item = StmtId> + use<'f> {
        let facts = self.facts;
        let parent =
            move |&id: &StmtId| facts[id].parent.filter(|_| !matches!(facts[id].kind, StmtKind::Procedure { .. }));
        std::iter::successors(parent(&statement), parent)
    }

    /// The innermost procedure that holds the statement.
    pub fn procedure(&self, statement: StmtId) -> StmtId {
        self.around(statement).last().unwrap_or(statement)
    }

    /// Whether the statement does nothing.
    pub fn is_empty(&self, statement: StmtId) -> bool {
        let is_hint = |it| self.region_at(it).is_some_and(|region| self.directive(region).has(Leaf::AccCache));
        self.descendants(statement).all(|it| matches!(self.kind(it), StmtKind::Block) || is_hint(it))
    }

    /// The statement without the blocks around it that hold nothing else.
    pub fn lone(&self, statement: StmtId) -> StmtId {
        // In C, what does nothing may declare a type.
        let may_declare = |child: StmtId| !self.is_fortran() && self.region_at(child).is_none();
        let mut children = self.children(statement).filter(|&child| !self.is_empty(child) || may_declare(child));
        match (self.kind(statement), children.next(), children.next()) {
            (StmtKind::Block, Some(only), None) => self.lone(only),
            _ => statement,
        }
    }

    /// The expressions that a statement itself evaluates, other than in clauses.
    pub fn expressions(&self, statement: StmtId) -> Vec<&'f Expr> {
        match self.kind(statement) {
            StmtKind::Eval(expr) | StmtKind::If(expr) => vec![expr],
            StmtKind::Counted(counted) => vec![&counted.first, &counted.bound, &counted.step],
            _ => Vec::new(),
        }
    }

    /// The calls in and below a statement, and the expressions that may hide any.
    pub fn calls(&self, statement: StmtId) -> Vec<&'f Expr> {
        let all = self.descendants(statement).flat_map(|it| self.expressions(it)).flat_map(Expr::descendants);
        all.filter(|expr| matches!(expr.kind, ExprKind::Call(..) | ExprKind::Opaque(_))).collect()
    }

    /// The directive that the statement is.
    pub fn region_at(&self, statement: StmtId) -> Option<RegionId> {
        if let StmtKind::Construct(region) = self.kind(statement) { Some(*region) } else { None }
    }

    pub fn directive(&self, region: RegionId) -> &'f Directive {
        &self.facts[region].directive
    }

    /// The code that a directive governs.
    pub fn body(&self, region: RegionId) -> Option<StmtId> {
        self.children(self[region].statement).next()
    }

    /// The directive that is all of that code.
    pub fn only_child(&self, region: RegionId) -> Option<RegionId> {
        self.region_at(self.lone(self.body(region)?))
    }

    /// The directives around a statement in its own procedure, from the innermost.
    pub fn regions_around(&self, statement: StmtId) -> impl Iterator<Item = RegionId> + use<'_, 'f> {
        self.around(statement).filter_map(|outer| self.region_at(outer))
    }

    /// The directives strictly inside a statement, at any depth.
    pub fn regions_in(&self, statement: StmtId) -> impl Iterator<Item = RegionId> + use<'_, 'f> {
        self.descendants(statement).skip(1).filter_map(|inner| self.region_at(inner))
    }

    /// The value of a directive's expression, if that is known.
    pub fn constant(&self, region: RegionId, span: Span) -> Option<i64> {
        let assumed = self.assumed.borrow().get(&(region, span)).copied();
        assumed.or_else(|| self[region].expressions.get(&span)?.integer())
    }

    /// Whether a directive's expression is a constant that only an instantiation of a template can evaluate.
    pub fn is_dependent(&self, region: RegionId, span: Span) -> bool {
        let parts = self[region].expressions.get(&span).map_or(Vec::new(), Expr::descendants);
        parts.iter().any(|part| matches!(part.kind, ExprKind::Constant))
            && parts.iter().filter_map(|part| part.variable()).all(|it| self[it].is_const)
    }

    /// The places that a list item stands for.
    pub fn places(&self, region: RegionId, item: &Item) -> &'f [Expr] {
        self.facts[region].items.get(&item.span).map_or(&[], Vec::as_slice)
    }

    /// The variables that list items start with.
    pub fn roots<'i>(&self, region: RegionId, items: impl IntoIterator<Item = &'i Item>) -> Vec<VarId> {
        items.into_iter().flat_map(|item| self.places(region, item)).filter_map(Expr::root).collect()
    }

    /// The same, for the clauses that `wanted` accepts.
    pub fn listed(&self, region: RegionId, wanted: impl Fn(&ClauseKind) -> bool) -> Vec<VarId> {
        self.roots(region, self.directive(region).kinds().filter(|kind| wanted(kind)).flat_map(ClauseKind::items))
    }

    /// The uses in and below a statement, those in clauses too.
    pub fn uses_in(&self, statement: StmtId) -> &[Use<'f>] {
        self.within(&self.uses, statement)
    }

    /// Those that the statement itself makes.
    pub fn uses_at(&self, statement: StmtId) -> &[Use<'f>] {
        let all = self.uses_in(statement);
        &all[..all.partition_point(|found| found.statement == statement)]
    }

    /// The uses of one variable in and below a statement.
    pub fn uses_of(&self, variable: VarId, statement: StmtId) -> &[Use<'f>] {
        self.within(&self.by_variable[variable.0], statement)
    }

    /// The uses of one variable in the whole file.
    pub fn all_uses_of(&self, variable: VarId) -> &[Use<'f>] {
        &self.by_variable[variable.0]
    }

    fn within<'u>(&self, uses: &'u [Use<'f>], statement: StmtId) -> &'u [Use<'f>] {
        let before = |id| uses.partition_point(|found| found.statement < id);
        &uses[before(statement)..before(self[statement].end)]
    }

    pub fn is_declared_in(&self, variable: VarId, statement: StmtId) -> bool {
        self.declarations.get(&variable).is_some_and(|&declaration| self.contains(statement, declaration))
    }

    /// How many loops the directive's clauses speak of.
    pub fn loop_depth(&self, region: RegionId) -> usize {
        let depth = |kind: &ClauseKind| match kind {
            ClauseKind::Collapse { count, .. } | ClauseKind::Ordered(Some(count)) => self.constant(region, *count),
            ClauseKind::Sizes(sizes) | ClauseKind::Permutation(sizes) => Some(sizes.len() as i64),
            ClauseKind::Tile(sizes) => Some(sizes.len() as i64),
            _ => None,
        };
        let least = if self.directive(region).has(Leaf::Interchange) { 2 } else { 1 };
        self.directive(region).kinds().filter_map(depth).max().unwrap_or(1).max(least) as usize
    }

    /// Whether a jump in the statement goes elsewhere than to its end.
    pub(crate) fn is_jumped_out_of(&self, statement: StmtId) -> bool {
        let leaves = |it| matches!(self.kind(it), StmtKind::Jump(Jump::To(to) | Jump::Out(to)) if !self.contains(statement, *to));
        self.descendants(statement).any(leaves)
    }

    /// The counted loops that a directive applies to, from the outermost; fewer than it needs if there are none.
    pub fn associated_loops(&self, region: RegionId) -> Vec<StmtId> {
        if self.directive(region).association() != Association::LoopNest || self.is_plain_loop(region) {
            return Vec::new();
        }
        let (mut innermost, mut depth) = (region, self.loop_depth(region));
        while let Some(inner) = self.body(innermost).and_then(|body| self.transformation(body)) {
            (innermost, depth) = (inner, depth.max(self.loop_depth(inner)));
        }
        let outermost = self.body(innermost).and_then(|body| self.only_loop(body));
        std::iter::successors(outermost, |&outer| self.only_loop(self.children(outer).next()?)).take(depth).collect()
    }

    /// The loop transformation that is all of a statement.
    pub fn transformation(&self, statement: StmtId) -> Option<RegionId> {
        self.region_at(self.lone(statement)).filter(|&region| self.directive(region).transforms_loops())
    }

    /// The outermost loops that a `fuse` at the start of the directive's code is given.
    fn fused_loops(&self, region: RegionId) -> Vec<StmtId> {
        let mut chain = std::iter::successors(Some(region), |&outer| self.transformation(self.body(outer)?));
        let Some(fuse) = chain.find(|&it| self.directive(it).has(Leaf::Fuse)) else { return Vec::new() };
        let whole = self[fuse].statement;
        let is_outermost =
            |it| self.around(it).take_while(|&outer| outer != whole).all(|outer| self.counted(outer).is_none());
        self.descendants(whole).filter(|&it| self.counted(it).is_some() && is_outermost(it)).collect()
    }

    /// The counted loop that a statement is, or the only one that stands directly in it.
    pub fn only_loop(&self, statement: StmtId) -> Option<StmtId> {
        let statement = self.lone(statement);
        if !matches!(self.kind(statement), StmtKind::Block) {
            return self.counted(statement).map(|_| statement);
        }
        let mut loops = self.children(statement).map(|it| self.lone(it)).filter(|&it| self.counted(it).is_some());
        loops.next().filter(|_| loops.next().is_none())
    }

    pub fn counted(&self, statement: StmtId) -> Option<&'f Counted> {
        if let StmtKind::Counted(counted) = self.kind(statement) { Some(counted) } else { None }
    }

    /// The variables that the directive's loops count with.
    pub fn loop_variables(&self, region: RegionId) -> Vec<VarId> {
        let mut loops = self.associated_loops(region);
        if self.directive(region).association() == Association::LoopNest {
            loops.extend(self.fused_loops(region));
        }
        let mut variables = Vec::new();
        for variable in loops.into_iter().filter_map(|it| Some(self.counted(it)?.variable)) {
            if !variables.contains(&variable) {
                variables.push(variable);
            }
        }
        variables
    }

    /// How many of `loops` are perfectly nested, with bounds that do not depend on each other.
    pub fn regular_depth(&self, loops: &[StmtId]) -> usize {
        // An inner loop may have a directive of its own.
        let governed = |it| self.region_at(it).and_then(|region| self.body(region)).map_or(it, |body| self.lone(body));
        let is_perfect =
            |pair: &&[StmtId]| self.children(pair[0]).next().map(|it| governed(self.lone(it))) == Some(pair[1]);
        self.rectangular_depth(&loops[..loops.len().min(1) + loops.windows(2).take_while(is_perfect).count()])
    }

    /// How many of `loops` run in full, with bounds that depend neither on each other nor on the code between them.
    pub fn rectangular_depth(&self, loops: &[StmtId]) -> usize {
        let is_rectangular = |&depth: &usize| {
            let (outermost, inner) = (loops[0], loops[depth]);
            let changes = |it: &Use| it.may_write() && (it.statement < inner || it.statement >= self[inner].end);
            let varies = |found: &Use| {
                found.access != Access::Count
                    && (self.is_declared_in(found.variable, outermost) && !self.is_declared_in(found.variable, inner)
                        || self.uses_of(found.variable, outermost).iter().any(changes))
            };
            let cuts_short = |it| matches!(self.kind(it), StmtKind::Jump(Jump::Out(to) | Jump::To(to)) if *to <= inner);
            !self.uses_at(inner).iter().any(varies) && !self.descendants(inner).any(cuts_short)
        };
        loops.len().min(1) + (1..loops.len()).take_while(is_rectangular).count()
    }

    /// Whether the variable of one of the directive's loops gets its final value without being in a clause.
    pub fn keeps_final_value(&self, region: RegionId, counter: VarId) -> bool {
        let is_kernel = |region| self.directive(region).has(Leaf::Target);
        let is_local = self[counter].storage == Storage::Automatic && !self[counter].is_exposed;
        let outlives = || !is_local && !self.regions_around(self[region].statement).any(is_kernel);
        match self.directive(region).innermost() {
            _ if self.directive(region).transforms_loops() => true,
            // A combined `target` makes it private.
            Leaf::Simd | Leaf::Loop => !is_kernel(region) && (self.is_looked_at(counter) || outlives()),
            _ => false,
        }
    }

    /// Whether anything may read a variable outside the loops that it counts.
    pub fn is_looked_at(&self, variable: VarId) -> bool {
        let looks = |found: &Use| {
            let counts = |it: StmtId| self.counted(it).is_some_and(|it| it.variable == variable);
            match found.access {
                _ if matches!(found.clause, Some(ClauseKind::Private(_))) && found.is_item => false,
                Access::Count | Access::Write => false,
                Access::Escape => true,
                _ => !self.around(found.statement).any(counts),
            }
        };
        *self.looked_at[variable.0].get_or_init(|| self.all_uses_of(variable).iter().any(looks))
    }

    pub(crate) fn firstprivate(&self, region: RegionId) -> Vec<VarId> {
        self.listed(region, |kind| matches!(kind, ClauseKind::Firstprivate { .. }))
    }

    /// The variables whose copies a directive's clauses assign to their originals at its end.
    pub(crate) fn returned_by(&self, region: RegionId) -> Vec<VarId> {
        self.listed(region, |kind| {
            matches!(kind, ClauseKind::Lastprivate { .. } | ClauseKind::Linear { .. } | ClauseKind::Induction(_))
        })
    }

    /// Whether a use is the counting of a Fortran `do`, whose variable both standards make private.
    pub(crate) fn counts_do_loop(&self, found: &Use) -> bool {
        self.is_fortran() && found.access == Access::Count
    }

    /// The variables whose originals a directive's code leaves alone: its `private` ones and its loops' own.
    pub fn hidden_by(&self, region: RegionId) -> Vec<VarId> {
        let mut hidden = self.listed(region, |kind| matches!(kind, ClauseKind::Private(_)));
        if !hidden.is_empty() {
            // Another leaf may have use for the original.
            let others =
                self.listed(region, |kind| !matches!(kind, ClauseKind::Private(_) | ClauseKind::Allocate { .. }));
            let is_apart = self.directive(region).has(Leaf::TargetData)
                || self.directive(region).clauses.iter().any(|it| !it.leaves.is_empty());
            hidden.retain(|variable| !is_apart || !others.contains(variable));
        }
        let returned = self.returned_by(region);
        let is_own = |&counter: &VarId| !returned.contains(&counter) && !self.keeps_final_value(region, counter);
        hidden.extend(self.loop_variables(region).into_iter().filter(is_own));
        hidden
    }

    /// The uses in and below a statement that reach variables from outside it, and not copies that directives make.
    pub fn free_uses(&self, statement: StmtId) -> Vec<Use<'f>> {
        let mut hidden: HashMap<VarId, Vec<StmtId>> = HashMap::new();
        for inner in self.descendants(statement) {
            for variable in self.region_at(inner).map_or(Vec::new(), |region| self.hidden_by(region)) {
                hidden.entry(variable).or_default().push(inner);
            }
        }
        let is_free = |found: &&Use| {
            // A directive evaluates its clauses' expressions before it makes its copies.
            let hides = |&it: &StmtId| self.contains(it, found.statement) && (it != found.statement || found.is_item);
            !self.is_declared_in(found.variable, statement)
                && !hidden.get(&found.variable).is_some_and(|statements| statements.iter().any(hides))
        };
        self.uses_in(statement).iter().filter(is_free).copied().collect()
    }

    /// Whether the statement may give a Fortran variable, or a component of it, other storage.
    pub fn may_reallocate(&self, variable: VarId, statement: StmtId) -> bool {
        let is_holder = |place: &Expr| match place.kind {
            ExprKind::Variable(id) => self[id].descriptor.is_some(),
            ExprKind::Member { descriptor, .. } => descriptor.is_some(),
            _ => false,
        };
        let changes = |found: &Use| {
            let may_hold = |place: &Expr| is_holder(place) || matches!(place.ty.class, Class::Record | Class::Array);
            !found.is_item && found.may_change() && found.place.is_some_and(may_hold)
        };
        self.is_fortran() && self[variable].owns_memory && self.uses_of(variable, statement).iter().any(changes)
    }

    /// The place of the directive's name.
    pub fn location(&self, region: RegionId) -> Location {
        self.source.clause_location(region, self.directive(region).name_span)
    }

    pub fn error(&self, region: RegionId, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(message).at(self.location(region)))
    }

    pub fn refusal(&self, region: RegionId, problem: Problem) -> Box<Diagnostic> {
        let location = self.source.clause_location(region, problem.span);
        Box::new(problem.at(location))
    }

    pub fn error_at(&self, region: RegionId, span: Span, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(message).at(self.source.clause_location(region, span)))
    }
}
