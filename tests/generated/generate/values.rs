//! Expressions, and the statements of a loop's body that hold no loop.

use super::Generator;
use super::nest::{Accumulator, Scope};
use crate::tree::*;

/// The types that arithmetic is done in.
pub const WIDE: [Type; 5] = [Type::I32, Type::U32, Type::I64, Type::F32, Type::F64];

/// Brings a value back to the range that is stored.
pub fn small(value: Expr) -> Expr {
    value.cast(Type::I32) % 101
}

impl Generator {
    /// An index that is within this dimension.
    fn index(&mut self, scope: &Scope, dimension: usize) -> Expr {
        let extent = Expr::extent(dimension);
        match (scope.indices.get(dimension).cloned(), self.rng.u8(..8)) {
            (Some(own), 0..4) => own,
            (Some(own), 4) => extent - 1 - own,
            (Some(own), 5) => (own.cast(Type::I32) + 1).with(Op::Min, extent - 1),
            (_, 0..7) if !scope.indices.is_empty() => (self.pick(&scope.indices).cast(Type::I32) * 3 + 1) % extent,
            _ => extent / 2,
        }
    }

    /// An element of an array that the kernel only reads, or that this iteration has finished writing.
    fn element(&mut self, scope: &Scope) -> Expr {
        let is_own = !scope.written.is_empty() && self.rng.bool();
        let (array, fixed) = if is_own { self.pick(&scope.written) } else { (self.input(), 0) };
        let indices =
            (0..array.rank).map(|at| if at < fixed { scope.indices[at].clone() } else { self.index(scope, at) });
        let indices = indices.collect();
        Expr::Element(array, indices)
    }

    /// A value of at most 100.
    fn operand(&mut self, scope: &Scope, ty: Type) -> Expr {
        let value = match self.rng.u8(..18) {
            0 => self.rng.i64(0..10).into(),
            1..4 | 8..11 => (&self.pick(&scope.scalars)).into(),
            4 if !scope.indices.is_empty() => small(self.pick(&scope.indices)),
            5 if !scope.forbids_calls => {
                let callee = self.pick(&[Callee::Routine, Callee::Routine, Callee::Closure, Callee::Method]);
                Expr::Call(callee, [self.operand(scope, Type::I32), self.operand(scope, Type::I32)].into())
            }
            6 => Expr::Lookup((self.operand(scope, Type::I32) % TABLE_LENGTH).into()),
            7 if !scope.forbids_calls => Expr::ByCopy(small(Expr::from(&self.pick(&scope.scalars)) + 1).into()),
            _ => self.element(scope),
        };
        value.cast(ty)
    }

    fn arithmetic_type(&mut self) -> Type {
        if self.rng.bool() { Type::I32 } else { self.pick(&WIDE) }
    }

    pub fn condition(&mut self, scope: &Scope) -> Expr {
        let ty = self.arithmetic_type();
        self.operand(scope, ty).with(Op::Less, self.operand(scope, ty))
    }

    /// A value of at most 100, from a little arithmetic.
    pub fn value(&mut self, scope: &Scope) -> Expr {
        let ty = self.arithmetic_type();
        if self.rng.bool() {
            return self.operand(scope, ty);
        }
        let [a, b] = [(); 2].map(|()| self.operand(scope, ty));
        match self.rng.u8(..5) {
            0 => a.with(self.pick(&[Op::Min, Op::Max]), b),
            1 => Expr::Select([self.condition(scope), a, b].into()),
            2 => (a + b).with(Op::Min, Expr::Int(100).cast(ty)),
            _ => small(a * b + self.operand(scope, ty)),
        }
    }

    /// Starts a variable for a loop to reduce into.
    pub fn accumulator(&mut self) -> (Accumulator, Statement) {
        let op = self.pick(&[Op::Add, Op::Add, Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor]);
        let types: &[Type] = match op {
            Op::Add => &WIDE,
            Op::Min | Op::Max => &TYPES,
            _ => &TYPES[..6],
        };
        let scalar = self.local('r', types);
        let start = Statement::Assign((&scalar).into(), self.rng.i64(0..101).into());
        (Accumulator { scalar, op }, start)
    }

    /// Writes this iteration's element of `array`, using the newest scalar so that no inner result goes unseen.
    pub fn store(&mut self, scope: &Scope, array: &Array) -> Statement {
        let place = Expr::Element(array.clone(), scope.indices.clone());
        let newest = scope.scalars.iter().rev().take(2).map(|scalar| Expr::from(scalar).cast(Type::I32));
        let mixed = small(newest.fold(self.value(scope).cast(Type::I32), |sum, scalar| sum + scalar));
        let plain = Statement::Assign(place.clone(), self.value(scope));
        match self.rng.u8(..4) {
            0 => Statement::If(self.condition(scope), vec![plain], vec![Statement::Assign(place, mixed)]),
            1 if !scope.has_results => plain,
            2 if self.one_in(3) => self.through_alias(array.ty, place, |alias| Statement::Assign(alias, mixed)),
            3 if self.one_in(3) => Statement::Closure(vec![Statement::Assign(place, mixed)]),
            _ => Statement::Assign(place, mixed),
        }
    }

    /// Combines a value into an element that other iterations update too. Exclusive-or keeps it small.
    pub fn count(&mut self, scope: &Scope) -> Statement {
        let array = self.histogram();
        let index = self.value(scope).cast(Type::I32) % Expr::extent(0);
        let value = (self.value(scope).cast(Type::I32) % 64).cast(array.ty);
        let update = Statement::Update(Expr::Element(array, vec![index]), Op::Xor, value);
        Directive::new("atomic", self.some_of(2, [Clause::bare("update")])).over(vec![update])
    }
}
