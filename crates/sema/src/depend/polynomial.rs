//! Polynomials with integer coefficients: the form in which subscripts and loop bounds are compared.

use std::collections::BTreeMap;

use crate::facts::VarId;

/// Anything larger is treated as not understood.
const MAX_TERMS: usize = 32;
const MAX_DEGREE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    /// The variable of a loop.
    Counter(VarId),
    /// An expression that the loop does not change, by its place in a table of them.
    Value(usize),
}

/// The coefficient, never zero, of each sorted product of atoms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polynomial(BTreeMap<Vec<Atom>, i64>);

impl From<i64> for Polynomial {
    fn from(value: i64) -> Self {
        if value == 0 { Self::default() } else { Self([(Vec::new(), value)].into()) }
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self([(vec![atom], 1)].into())
    }
}

/// Arithmetic gives `None` on overflow, or past the limits above.
impl Polynomial {
    fn sum(terms: impl IntoIterator<Item = Option<(Vec<Atom>, i64)>>) -> Option<Self> {
        let mut sum = BTreeMap::new();
        for term in terms {
            let (atoms, factor) = term.filter(|(atoms, _)| atoms.len() <= MAX_DEGREE)?;
            let total: &mut i64 = sum.entry(atoms).or_default();
            *total = total.checked_add(factor)?;
        }
        sum.retain(|_, factor| *factor != 0);
        (sum.len() <= MAX_TERMS).then_some(Self(sum))
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        Self::sum(self.0.clone().into_iter().chain(other.0.clone()).map(Some))
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.negated()?)
    }

    pub fn negated(&self) -> Option<Self> {
        self.times(&Self::from(-1))
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        Self::sum(self.terms().flat_map(|(atoms, factor)| {
            other.terms().map(move |(more, other_factor)| {
                let mut product = [atoms, more].concat();
                product.sort();
                Some((product, factor.checked_mul(other_factor)?))
            })
        }))
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i64)> {
        self.0.iter().map(|(atoms, &factor)| (&atoms[..], factor))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.keys().flatten().copied()
    }

    /// Whether it has only negative terms, so that it is taken to be negative.
    pub fn falls(&self) -> bool {
        self.terms().all(|(_, factor)| factor < 0)
    }

    pub fn has_counter(&self) -> bool {
        self.atoms().any(|atom| matches!(atom, Atom::Counter(_)))
    }

    pub fn constant(&self) -> Option<i64> {
        self.atoms().next().is_none().then(|| self.0.values().sum())
    }

    /// `(slope, rest)` such that this is `slope * atom + rest`, with `atom` in neither.
    pub fn split(&self, atom: Atom) -> Option<(Self, Self)> {
        let (mut slope, mut rest) = (Self::default(), Self::default());
        for (atoms, factor) in self.terms() {
            let others: Vec<_> = atoms.iter().copied().filter(|other| *other != atom).collect();
            match atoms.len() - others.len() {
                0 => rest.0.insert(others, factor),
                1 => slope.0.insert(others, factor),
                _ => return None,
            };
        }
        Some((slope, rest))
    }
}
