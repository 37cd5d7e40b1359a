//! What one iteration does with memory of its own: temporaries, scratch arrays, second names, and reductions' copies.

use super::Generator;
use super::nest::{Accumulator, Scope};
use super::values::small;
use crate::tree::*;

impl Generator {
    /// Gives a new scalar a value, and adds it to `scope`.
    pub fn temporary(&mut self, scope: &mut Scope) -> Vec<Statement> {
        let scalar = self.local('t', &TYPES);
        let place = Expr::from(&scalar);
        let assign = |value| Statement::Assign(place.clone(), value);
        let first = assign(self.value(scope));
        let statements = match self.rng.u8(..8) {
            0 => vec![Statement::If(self.condition(scope), vec![first], vec![assign(self.value(scope))])],
            1 => vec![first, assign(self.value(scope)).only_if(self.condition(scope))],
            2 => {
                // Another temporary is set only in an inner loop, which may have no iteration.
                let (index, inner) = (self.local('i', &[Type::I32]), self.local('t', &[Type::I32]));
                let set = Statement::Assign((&inner).into(), self.value(scope).cast(Type::I32) + &index);
                let add = assign(small(place.clone().cast(Type::I32) + &inner));
                let count = self.value(scope).cast(Type::I32) % 3;
                vec![first, Statement::Loop(Loop::plain(index, 0, count, vec![set, add]))]
            }
            3 => {
                let next = small(place.clone().cast(Type::I32) * 2 + 1);
                vec![first, self.through_alias(scalar.ty, place.clone(), |alias| Statement::Assign(alias, next))]
            }
            4..7 => self.through_scratch(scope, place.clone()),
            _ => vec![first],
        };
        scope.scalars.push(scalar);
        statements
    }

    /// What `act` does, given another name for `place`.
    pub fn through_alias(&mut self, ty: Type, place: Expr, act: impl FnOnce(Expr) -> Statement) -> Statement {
        let kind = self.pick(&[Kind::Pointer, Kind::Reference]);
        let alias = self.variable('q', ty, kind);
        let statement = act((&alias).into());
        Statement::Alias(alias, place, vec![statement])
    }

    /// Fills a scratch array, and assigns one of its elements to `result`.
    fn through_scratch(&mut self, scope: &Scope, result: Expr) -> Vec<Statement> {
        let (kind, ty) = (self.pick(&[Kind::Cells, Kind::MemberCells, Kind::OwnedCells]), self.pick(&TYPES));
        let (scratch, index) = (self.variable('w', ty, kind), self.local('i', &[Type::I32]));
        let cell = |at: Expr| Expr::Cell(scratch.clone(), at.into());
        let fill = Statement::Assign(cell((&index).into()), small(self.value(scope).cast(Type::I32) + &index));
        let read = Statement::Assign(result, cell(self.value(scope).cast(Type::I32) % CELLS));
        let statements = vec![Statement::Loop(Loop::plain(index, 0, CELLS.into(), vec![fill])), read];
        // Only OpenMP says that a private copy gets memory of its own, and a pointer of C's is no owner.
        let copies_own_memory = self.standard == Standard::OpenMp && self.language != Language::C;
        if kind == Kind::OwnedCells && !(copies_own_memory && scope.has_directive) {
            return vec![Statement::Block(vec![scratch], statements)];
        }
        self.locals.push(scratch);
        statements
    }

    /// Combines a value into a reduction's variable. Any read of the variable gives a result that does not depend on
    /// which iterations share a copy.
    pub fn accumulate(&mut self, scope: &mut Scope, Accumulator { scalar, op }: &Accumulator) -> Vec<Statement> {
        let (place, value) = (Expr::from(scalar), self.value(scope).cast(scalar.ty));
        let update = |place| Statement::Update(place, *op, value.clone());
        let form = if scope.hides_copies { self.rng.u8(..4) } else { self.rng.u8(..10) };
        match (form, op) {
            (0, _) => vec![update(place).only_if(self.condition(scope))],
            (4, _) => vec![self.through_alias(scalar.ty, place, update)],
            (5, _) => vec![Statement::Closure(vec![update(place)])],
            (6 | 7, Op::Min | Op::Max) => {
                let (less, more) = if *op == Op::Min { (&value, &place) } else { (&place, &value) };
                let is_better = less.clone().with(Op::Less, more.clone());
                vec![Statement::Assign(place, value).only_if(is_better)]
            }
            (6 | 7, Op::Add | Op::Xor) => {
                let (before, change) = (self.local('t', &[scalar.ty]), self.local('t', &[scalar.ty]));
                let difference = place.clone().with(if *op == Op::Add { Op::Sub } else { Op::Xor }, &before);
                let statements = vec![
                    Statement::Assign((&before).into(), place.clone()),
                    update(place),
                    Statement::Assign((&change).into(), difference),
                ];
                scope.scalars.push(change);
                statements
            }
            (8, _) => {
                let before = self.local('t', &[scalar.ty]);
                let combined = Expr::from(&before).with(*op, value);
                vec![Statement::Assign((&before).into(), place.clone()), Statement::Assign(place, combined)]
            }
            _ => vec![update(place)],
        }
    }
}
