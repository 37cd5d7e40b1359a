//! Kernels of plain code, in which no directive promises anything. Most are OpenACC's `kernels`, whose loops Ferry may
//! share only if it proves them independent. Each is nearly so.
//!
//! Every variable has a value beforehand, so any statement may read or write any of them.

use super::Generator;
use super::data::Launch;
use super::nest::{Accumulator, Around, Scope};
use super::values::small;
use crate::tree::*;

/// Statements lie at most this deep in branches and loops.
const DEEPEST: usize = 3;

/// What a kernel writes.
struct State {
    arrays: Vec<Array>,
    scalars: Vec<Variable>,
    accumulator: Accumulator,
    /// An integer that gets fractions of either sign added to it, so the order matters.
    truncated: Variable,
}

impl Generator {
    pub fn sequential_kernel(&mut self, scope: Scope, around: &mut Around) -> Statement {
        let mut state = self.state(around);
        let view = self.view(&state.arrays[0]);
        state.arrays.extend(view.iter().map(|view| view.array.clone()));
        // A call that Ferry cannot see into would keep a loop in order, whatever else it holds.
        let scope = Scope { forbids_calls: !self.one_in(5), ..scope };
        let mut body = Vec::new();
        for _ in 0..self.rng.usize(2..5) {
            body.extend(self.outer_part(&scope, &state));
        }

        let mut directive = Directive::new(self.by_standard("target", "kernels"), self.kernel_data(&Launch::Device));
        if self.standard == Standard::OpenMp {
            directive.clauses.push(Clause::word("defaultmap", "scalar").after("tofrom"));
        } else if self.one_in(4) {
            directive.clauses.push(Clause::new("num_gangs", self.rng.i64(2..5)));
        }
        let Some(view) = view else { return directive.over(body) };
        let whole = Expr::Whole(view.array.clone());
        let present = self.by_standard(Clause::new("map", whole.clone()).after("alloc"), Clause::new("present", whole));
        directive.clauses.push(present);
        let data = Directive::new(self.by_standard("target data", "data"), self.map("tofrom", &view.original, 0));
        Statement::View(view, vec![data.over(vec![directive.over(body)])])
    }

    fn state(&mut self, around: &mut Around) -> State {
        let mut arrays = vec![self.output(1)];
        if self.rng.bool() {
            let rank = self.rng.usize(1..=2);
            arrays.push(self.output(rank));
        }
        let mut scalars = vec![self.local('s', &TYPES), self.local('s', &TYPES)];
        if self.standard == Standard::OpenAcc && self.one_in(3) {
            scalars.push(self.local_of_kind('u', &TYPES, Kind::Overlay { by_second_name: false }));
        }
        let ((accumulator, start), truncated) = (self.accumulator(), self.local('s', &[Type::I32, Type::I64]));
        around.before.push(start);
        for scalar in scalars.iter().chain([&truncated]) {
            around.before.push(Statement::Assign(scalar.into(), self.rng.i64(0..101).into()));
        }
        // The others are dead after the kernel.
        around.results.extend(self.some_of(2, scalars.clone()));
        around.results.extend([accumulator.scalar.clone(), truncated.clone()]);
        if let Some(overlay) = scalars.get(2) {
            scalars.push(Variable { kind: Kind::Overlay { by_second_name: true }, ..overlay.clone() });
        }
        State { arrays, scalars, accumulator, truncated }
    }

    fn view(&mut self, original: &Array) -> Option<View> {
        // In Fortran that one has gaps.
        if original.storage == Storage::Pointer || self.one_in(3) {
            return None;
        }
        let forms: &[_] = match original.storage {
            _ if original.is_target => &[ViewForm::Pointer, ViewForm::Dummy],
            Storage::Local | Storage::Static | Storage::Common => &[ViewForm::Equivalence, ViewForm::Associate],
            _ => &[ViewForm::Associate],
        };
        let name = self.names.local(&mut self.rng, 'v');
        let array = Array { name, storage: Storage::View, lower: 1, ..original.clone() };
        Some(View { array, original: original.clone(), start: self.rng.i64(0..=VIEW_MARGIN), form: self.pick(forms) })
    }

    /// A loop over the first dimension, and perhaps a statement before it.
    fn outer_part(&mut self, outer: &Scope, state: &State) -> Vec<Statement> {
        let (mut scope, mut part) = (outer.clone(), Vec::new());
        match self.rng.u8(..6) {
            0 => part.push(self.assign_scalar(&mut scope, state)),
            1 => part.push(self.assign_element(&scope, state, 1)),
            2 if self.language == Language::Fortran => {
                let rows: Vec<_> = state.arrays.iter().filter(|array| array.rank == 1).cloned().collect();
                part.push(Statement::AssignSection([(); 2].map(|()| {
                    let array = self.pick(&rows);
                    let start = if array.storage == Storage::View { 0 } else { self.rng.i64(0..=VIEW_MARGIN) };
                    (array, start)
                })));
            }
            _ => {}
        }
        if self.one_in(4) {
            scope.scalars.push(self.pick(&state.scalars));
        }
        // This leaves room for a neighbour on either side, in a view too.
        let count = Expr::extent(0) - (VIEW_MARGIN + 2);
        part.push(self.sequential_loop(&mut scope, state, 1, count, 0));
        part
    }

    /// The scalars that its body assigns join `outer`, though it may have no iteration.
    fn sequential_loop(
        &mut self,
        outer: &mut Scope,
        state: &State,
        first: i64,
        count: Expr,
        depth: usize,
    ) -> Statement {
        self.loops += 1;
        let variable = self.local('i', &[Type::I32]);
        let mut scope = Scope { has_directive: self.standard == Standard::OpenAcc && self.one_in(5), ..outer.clone() };
        scope.indices.push((&variable).into());
        if scope.has_directive {
            scope.labels.clear();
        }
        let label = self.one_in(4).then(|| self.label(&[Jump::Goto, Jump::ExitBlock, Jump::CycleLoop]));
        scope.labels.extend(label);
        // With few statements, one thing alone decides whether the iterations are independent.
        let length = self.pick(&[0, 0, 0, 1, 1, 1, 1, 2]);
        let mut body = self.statements(&mut scope, state, length, depth + 1);
        body.push(self.assign_element(&scope, state, if length == 0 { 2 } else { 10 }));
        if let Some(label) = label {
            body = vec![Statement::Skippable(label, body)];
        }
        outer.scalars = scope.scalars;
        let statement = Statement::Loop(Loop::plain(variable, first, count, body));
        if !scope.has_directive {
            return statement;
        }
        Directive::new("loop", self.some_of(2, [Clause::bare("auto")])).over(vec![statement])
    }

    fn statements(&mut self, scope: &mut Scope, state: &State, length: usize, depth: usize) -> Vec<Statement> {
        let mut body = Vec::new();
        for _ in 0..length {
            match self.rng.u8(..14) {
                0..3 => body.push(self.assign_scalar(scope, state)),
                3 | 4 if depth < DEEPEST => {
                    let condition = self.condition(scope);
                    let then = self.statements(&mut scope.clone(), state, 1, depth + 1);
                    let otherwise = self.some_of(2, [()]).into_iter().map(|()| self.assign_scalar(scope, state));
                    body.push(Statement::If(condition, then, otherwise.collect()));
                }
                5 | 6 if depth < DEEPEST && scope.indices.len() == 1 => {
                    let count = if self.one_in(3) { scope.indices[0].clone() % 2 } else { Expr::extent(1) };
                    body.push(self.sequential_loop(scope, state, 0, count, depth));
                }
                7 => body.extend(self.accumulate(&mut scope.clone(), &state.accumulator)),
                8 => {
                    let jump = self.jump(scope);
                    let is_late = (Expr::extent(0) / 2).with(Op::Less, scope.indices[0].clone());
                    let condition = if matches!(jump, Statement::Break) { is_late } else { self.condition(scope) };
                    body.push(jump.only_if(condition));
                }
                9 => body.extend(self.temporary(&mut scope.clone())),
                10 => {
                    let fraction = self.value(scope).cast(Type::F64) / 4 - 12;
                    body.push(Statement::Update((&state.truncated).into(), Op::Add, fraction));
                }
                11 if self.one_in(2) => {
                    let running = small((&state.accumulator.scalar).into());
                    body.push(Statement::Assign(self.own_element(scope, state, 10), running));
                }
                _ => body.push(self.assign_element(scope, state, 4)),
            }
        }
        body
    }

    fn assign_scalar(&mut self, scope: &mut Scope, state: &State) -> Statement {
        let (scalar, value) = (self.pick(&state.scalars), self.value(scope));
        let place = Expr::from(&scalar);
        // The overlay is read by either name.
        scope.scalars.extend(state.scalars.iter().filter(|it| it.name == scalar.name).cloned());
        match self.rng.u8(..6) {
            0 => self.through_alias(scalar.ty, place, |alias| Statement::Assign(alias, value)),
            1 => Statement::Closure(vec![Statement::Assign(place, value)]),
            2 => Statement::Assign(place, value).only_if(self.condition(scope)),
            _ => Statement::Assign(place, value),
        }
    }

    fn assign_element(&mut self, scope: &Scope, state: &State, chances: u32) -> Statement {
        let newest = Expr::from(scope.scalars.last().expect("there are inputs")).cast(Type::I32);
        let mut sum = self.value(scope).cast(Type::I32) + newest;
        if !self.one_in(3) {
            sum = sum + self.own_element(scope, state, chances).cast(Type::I32);
        }
        Statement::Assign(self.own_element(scope, state, 2 * chances), small(sum))
    }

    /// An element that the kernel writes: with a chance of one in `chances` another iteration's, and else this one's.
    fn own_element(&mut self, scope: &Scope, state: &State, chances: u32) -> Expr {
        let (array, length) = (self.pick(&state.arrays), Expr::extent(0) - VIEW_MARGIN);
        let is_own = !self.one_in(chances);
        let row = match (scope.indices.first().cloned(), self.rng.u8(..10)) {
            (Some(index), _) if is_own => index,
            (None, _) | (_, 0) => self.rng.i64(0..3).into(),
            (Some(index), 1) => index + 1,
            (Some(index), 3) => length - 1 - index,
            (Some(index), 4) => index / 2,
            (Some(index), 5) => index * 2 % length,
            (Some(index), 6) => index + Expr::from(&self.pick(&scope.scalars)).cast(Type::I32) % 2,
            (Some(_), 7) => self.value(scope).cast(Type::I32) % length,
            (Some(index), _) => index - 1,
        };
        let column = match scope.indices.get(1).cloned() {
            Some(index) if self.one_in(5) => Expr::extent(1) - 1 - index,
            Some(index) => index,
            None => 0.into(),
        };
        let indices = [row, column][..array.rank].to_vec();
        Expr::Element(array, indices)
    }
}
