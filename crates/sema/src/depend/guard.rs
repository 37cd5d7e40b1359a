//! What the analysis leaves to run time: the conditions of a proof, and the bounds of the elements that a region uses.

use super::Reach;
use super::accesses::Invariant;
use super::polynomial::{Atom, Polynomial};
use crate::facts::VarId;
use crate::plan::{Op, Test, Value};
use crate::planner::{Outcome, Planner};

/// The conditions on which a loop is independent.
#[derive(Default)]
pub struct Guard<'f> {
    pub(super) conditions: Vec<Condition>,
    /// The expressions that they refer to by number.
    values: Vec<Invariant<'f>>,
}

#[derive(PartialEq)]
pub enum Condition {
    NotNegative(Polynomial),
    Disjoint([Extent; 2]),
    /// The operators on a variable whose type depends on a template argument are those of numbers.
    Numeric(VarId),
}

/// Some memory, in terms of a numbered expression.
#[derive(Clone, PartialEq)]
pub enum Extent {
    Whole(usize),
    /// Elements of a C array or pointer, both bounds included.
    Elements {
        base: usize,
        lowest: Polynomial,
        highest: Polynomial,
    },
}

impl Extent {
    pub fn base(&self) -> usize {
        let (Self::Whole(base) | Self::Elements { base, .. }) = self;
        *base
    }

    /// The least that takes in both, if their bounds are a constant apart.
    pub fn union(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Elements { base, lowest, highest }, Self::Elements { base: same, lowest: low, highest: high })
                if base == same =>
            {
                let lowest = if lowest.minus(low)?.constant()? > 0 { low } else { lowest }.clone();
                let highest = if high.minus(highest)?.constant()? > 0 { high } else { highest }.clone();
                Some(Self::Elements { base: *base, lowest, highest })
            }
            _ => Some(self.clone()).filter(|own| own == other),
        }
    }

    fn atoms(&self) -> Vec<Atom> {
        match self {
            Self::Whole(base) => vec![Atom::Value(*base)],
            Self::Elements { base, lowest, highest } => {
                lowest.atoms().chain(highest.atoms()).chain([Atom::Value(*base)]).collect()
            }
        }
    }
}

impl<'f> Guard<'f> {
    pub(super) fn new(all: Vec<Condition>, values: Vec<Invariant<'f>>) -> Self {
        let mut conditions = Vec::new();
        for condition in all {
            if !conditions.contains(&condition) {
                conditions.push(condition);
            }
        }
        Self { conditions, values }
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    /// Adds what must be found not negative before `atoms` are evaluated, in the order in which to test it.
    fn add_needs<'g>(&'g self, atoms: impl IntoIterator<Item = Atom>, found: &mut Vec<&'g Polynomial>) {
        for atom in atoms {
            let Atom::Value(index) = atom else { continue };
            for need in self.values[index].needs.iter().flatten() {
                if !found.contains(&need) {
                    self.add_needs(need.atoms(), found);
                    found.push(need);
                }
            }
        }
    }
}

fn evaluate(polynomial: &Polynomial, values: &[Invariant]) -> Value {
    let factor = |atom: &Atom| match atom {
        Atom::Value(index) => Value::Code(values[*index].expr.origin),
        Atom::Counter(_) => unreachable!("what is tested at run time has no counters"),
    };
    let product =
        |(atoms, scale): (&[Atom], i64)| atoms.iter().fold(Value::Int(scale), |all, it| all.times(factor(it)));
    polynomial.terms().map(product).fold(Value::Int(0), |sum, term| sum.plus(term))
}

fn is_not_negative(polynomial: &Polynomial, values: &[Invariant]) -> Test {
    Value::Int(0).is_at_most(evaluate(polynomial, values))
}

impl Planner<'_, '_> {
    /// Tests every condition now.
    pub(crate) fn test_guard(&mut self, guard: &Guard) -> Outcome<Test> {
        let (holds, values, mut needs) = (self.variable(0u32), &guard.values[..], Vec::new());
        let mut ops = self.list(|p| {
            let mut tests = Vec::new();
            for condition in &guard.conditions {
                match condition {
                    Condition::NotNegative(value) => {
                        guard.add_needs(value.atoms(), &mut needs);
                        tests.push(is_not_negative(value, values));
                    }
                    Condition::Numeric(variable) => tests.push(Test::IsNumeric(*variable)),
                    Condition::Disjoint(extents) => {
                        guard.add_needs(extents.iter().flat_map(Extent::atoms), &mut needs);
                        let [[start, end], [other_start, other_end]] = extents.each_ref().map(|it| p.ends(it, values));
                        tests.push(Test::Any(vec![end.is_at_most(other_start), other_end.is_at_most(start)]));
                    }
                }
            }
            p.push_if(Test::All(tests), vec![Op::Set(holds, 1u32.into())]);
            Ok(())
        })?;
        for need in needs.into_iter().rev() {
            ops = vec![Op::If(is_not_negative(need, values), ops, Vec::new())];
        }
        self.push(Op::Block(ops));
        Ok(Value::from(holds).is_set())
    }

    /// The addresses at which an extent starts and ends.
    fn ends(&mut self, extent: &Extent, values: &[Invariant]) -> [Value; 2] {
        let origin = values[extent.base()].expr.origin;
        let ends = match extent {
            Extent::Whole(_) => [Value::Start(origin), Value::End(origin)],
            Extent::Elements { lowest, highest, .. } => {
                [evaluate(lowest, values), evaluate(highest, values).plus(1u32)]
                    .map(|index| Value::Element(origin, index.into()))
            }
        };
        ends.map(|address| self.define(address))
    }

    /// The index of the first element in use, and the one just past the last. Both are 0 if none is.
    pub(crate) fn measure(&mut self, reach: &Reach) -> [Value; 2] {
        let (start, end) = (self.variable(0u32), self.variable(0u32));
        for stretch in &reach.stretches {
            let [low, high] = [&stretch.lowest, &stretch.highest].map(|bound| evaluate(bound, &reach.values));
            let first = vec![Op::Set(start, low.clone()), Op::Set(end, high.plus(1u32))];
            let later = vec![Op::Set(start, low.min(start)), Op::Set(end, high.plus(1u32).max(end))];
            let runs = Test::All(stretch.provided.iter().map(|it| is_not_negative(it, &reach.values)).collect());
            self.push_if(runs, vec![Op::If(Value::from(start).equals(end), first, later)]);
        }
        [start.into(), end.into()]
    }
}
