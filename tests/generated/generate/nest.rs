//! Loop nests with no race.
//!
//! An iteration writes only its own element of an array that no other loop of the kernel writes, its own scalars, the
//! variables of reductions, and a histogram under `atomic`. It reads arrays that the kernel does not write, and what
//! it or a finished inner loop has written.

use std::mem;

use super::Generator;
use super::values::small;
use crate::tree::*;

#[derive(Clone)]
pub struct Accumulator {
    pub scalar: Variable,
    pub op: Op,
}

impl Accumulator {
    pub fn clause(&self) -> Clause {
        Clause { modifier: Modifier::Operator(self.op), ..Clause::new("reduction", &self.scalar) }
    }
}

/// The levels of parallelism, from the outside in. OpenACC's are gang, worker and vector.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Level {
    #[default]
    Teams,
    Threads,
    Lanes,
    None,
}

/// What code may use at one place in a nest.
#[derive(Clone, Default)]
pub struct Scope {
    /// The logical index of each loop around it.
    pub indices: Vec<Expr>,
    pub scalars: Vec<Variable>,
    /// Arrays that it may read, each with the number of leading indices that must be this iteration's.
    pub written: Vec<(Array, usize)>,
    pub accumulators: Vec<Accumulator>,
    /// The outermost level that a loop may take.
    pub free: Level,
    pub forbids_atomics: bool,
    pub forbids_calls: bool,
    /// Whether a reduction's variable may appear only in its own update, as in `do concurrent`.
    pub hides_copies: bool,
    /// Whether the innermost loop has a directive that can make variables private.
    pub has_directive: bool,
    /// Where a jump may go.
    pub labels: Vec<Label>,
    /// Whether an inner loop has left results among the scalars.
    pub has_results: bool,
    /// The row that the outermost loop starts at.
    pub first_row: i64,
}

/// What a loop's directives will be, as far as its body must know.
#[derive(Clone, Default)]
pub struct Plan {
    /// None for a plain loop.
    pub leaves: Vec<&'static str>,
    pub clauses: Vec<Clause>,
    /// The outermost level left for inner loops.
    pub free: Level,
    pub is_concurrent: bool,
    pub keeps_last: bool,
}

/// A loop, and what its directives have to say about it.
pub struct Nest {
    pub plan: Plan,
    pub statement: Statement,
    pub collapsed: usize,
    pub private: Vec<Variable>,
    pub reductions: Vec<Accumulator>,
    pub last: Option<Variable>,
}

/// What goes around a loop's construct, for one thread to run.
#[derive(Default)]
pub struct Around {
    pub before: Vec<Statement>,
    /// The variables that the loop gives values.
    pub results: Vec<Variable>,
}

impl Around {
    pub fn after(&self) -> impl Iterator<Item = Statement> {
        self.results.iter().map(|result| Statement::Assign(result.into(), small(result.into())))
    }
}

impl Generator {
    /// Makes a loop over the next dimension. Its array joins those that `outer` may read.
    pub fn nest(&mut self, outer: &mut Scope, plan: Plan, around: &mut Around) -> Nest {
        let mut scope = Scope { free: plan.free, has_results: false, ..outer.clone() };
        self.loops += 1;
        scope.forbids_atomics |= plan.is_concurrent;
        scope.hides_copies |= plan.leaves.contains(&Directive::CONCURRENT);
        scope.has_directive = !plan.leaves.is_empty();
        if scope.has_directive {
            scope.labels.clear();
        }
        if self.is_long && scope.free < Level::Lanes {
            scope.free = Level::Lanes;
        }
        scope.accumulators = self.some_of(2, outer.accumulators.clone());
        for _ in 0..self.rng.usize(..3) {
            let (accumulator, start) = self.accumulator();
            around.before.push(start);
            around.results.push(accumulator.scalar.clone());
            scope.accumulators.push(accumulator);
        }
        let may_collapse = !plan.leaves.is_empty() && self.one_in(3);
        let collapsed = if may_collapse { self.rng.usize(1..=EXTENTS.len() - outer.indices.len()) } else { 1 };
        let last = (plan.keeps_last && self.one_in(4)).then(|| self.local('l', &TYPES));
        let loops: Vec<_> =
            (0..collapsed).map(|_| self.loop_head(&mut scope, last.is_none() && collapsed == 1)).collect();

        let outer_locals = mem::take(&mut self.locals);
        let array = self.output(scope.indices.len());
        let mut body = self.body(&mut scope, &array, last.as_ref());
        // A variable is either declared in the body, or declared further out and made private.
        let locals = mem::replace(&mut self.locals, outer_locals);
        let (private, declared): (Vec<_>, Vec<_>) = locals.into_iter().partition(|_| self.rng.bool());
        self.locals.extend(private.clone());
        if !declared.is_empty() {
            body = vec![Statement::Block(declared, body)];
        }
        let statement = loops.into_iter().rfold(body, |body, it| vec![Statement::Loop(Loop { body, ..it })]).remove(0);

        outer.written.push((array, outer.indices.len()));
        around.before.extend(last.iter().map(|last| Statement::Assign(last.into(), 0.into())));
        around.results.extend(last.clone());
        Nest { plan, statement, collapsed, private, reductions: scope.accumulators, last }
    }

    /// A loop with no body yet, whose logical index joins `scope`. Only an irregular one may run no iteration.
    fn loop_head(&mut self, scope: &mut Scope, may_be_irregular: bool) -> Loop {
        let variable = self.local('i', &[Type::I32, Type::I32, Type::I64, Type::U32, Type::U64, Type::I16]);
        let dimension = scope.indices.len();
        let skipped = if dimension == 0 { scope.first_row } else { 0 };
        let full = Expr::extent(dimension) - skipped;
        let count = match (scope.indices.last(), self.rng.u8(..8)) {
            (Some(outer), 0) if may_be_irregular => outer.clone().cast(Type::I32).with(Op::Min, full),
            (_, 1) if may_be_irregular => full - 1,
            _ => full,
        };
        let is_unsigned = matches!(variable.ty, Type::U32 | Type::U64);
        let step = self.pick(&[1, 1, 1, 1, 1, 2, 3, -1, -2]);
        // An unsigned variable must stay above zero until its last test.
        let lowest = if is_unsigned { self.pick(&[3, 9]) } else { self.pick(&[0, 0, 0, 1, -5]) };
        let first = if step > 0 { lowest.into() } else { count.clone() * -step + lowest };
        let distance = if step > 0 { Expr::from(&variable) - lowest } else { first.clone() - &variable };
        scope.indices.push(distance / step.abs() + skipped);
        Loop { variable, first, step, count, spelling: self.rng.u32(..), body: Vec::new() }
    }

    fn body(&mut self, scope: &mut Scope, array: &Array, last: Option<&Variable>) -> Vec<Statement> {
        scope.written.push((array.clone(), array.rank));
        let mut body: Vec<_> = last.iter().map(|&last| Statement::Assign(last.into(), self.value(scope))).collect();
        if self.rng.bool() {
            body.extend(self.temporary(scope));
        }
        if self.one_in(if scope.labels.is_empty() { 6 } else { 2 }) {
            let jump = self.jump(scope);
            body.push(jump.only_if(self.condition(scope)));
        }
        if self.one_in(4) {
            body.push(self.store(scope, array));
        }
        if self.one_in(5) {
            // What these statements compute is not used after them.
            let label = self.label(&[Jump::Goto, Jump::ExitBlock]);
            let mut inner = scope.clone();
            inner.labels.push(label);
            let mut skippable = vec![Statement::Skip(label).only_if(self.condition(scope))];
            skippable.extend(self.main_part(&mut inner, array));
            body.push(Statement::Skippable(label, skippable));
            let own = Expr::Element(array.clone(), scope.indices.clone());
            body.push(Statement::Assign(own.clone(), small(own + 1)));
        } else {
            body.extend(self.main_part(scope, array));
        }
        body
    }

    pub fn label(&mut self, jumps: &[Jump]) -> Label {
        Label { number: self.names.number(), jump: self.pick(jumps) }
    }

    pub fn jump(&mut self, scope: &Scope) -> Statement {
        match self.rng.u8(..3) {
            0 if !scope.has_directive => Statement::Break,
            0 | 1 if !scope.labels.is_empty() => Statement::Skip(self.pick(&scope.labels)),
            _ => Statement::Continue,
        }
    }

    /// Inner loops, the updates of reductions, and the iteration's store.
    fn main_part(&mut self, scope: &mut Scope, array: &Array) -> Vec<Statement> {
        let mut body = Vec::new();
        for _ in
            0..if scope.indices.len() < EXTENTS.len() && self.has_room() { self.pick(&[0, 0, 0, 1, 1, 2]) } else { 0 }
        {
            body.extend(self.inner_loops(scope));
        }
        for accumulator in scope.accumulators.clone() {
            body.extend(self.accumulate(scope, &accumulator));
        }
        if !scope.forbids_atomics && self.one_in(6) {
            body.push(self.count(scope));
        }
        body.push(self.store(scope, array));
        body
    }

    fn inner_loops(&mut self, scope: &mut Scope) -> Vec<Statement> {
        let mut around = Around::default();
        let mut construct = match self.standard {
            Standard::OpenMp => self.omp_inner(scope, &mut around),
            Standard::OpenAcc => self.acc_inner(scope, &mut around),
        };
        if self.one_in(8) {
            let before = Scope { written: Vec::new(), ..scope.clone() };
            construct = construct.only_if(self.condition(&before));
        }
        scope.scalars.extend(around.results.clone());
        scope.has_results |= !around.results.is_empty();
        let after: Vec<_> = around.after().collect();
        around.before.into_iter().chain([construct]).chain(after).collect()
    }
}
