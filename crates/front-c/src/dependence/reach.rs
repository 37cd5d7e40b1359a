//! The elements that a region uses through a pointer, so that they can be copied when no clause says which they are.

use super::accesses::{Access, Accesses, Base, Step};
use super::polynomial::{Atom, Polynomial};
use super::scalars::contains;
use super::subscripts::Proof;
use crate::analysis::{Program, Use, Var};
use crate::clang::Cursor;

pub struct Reach<'u> {
    pub stretches: Vec<Stretch>,
    pub is_written: bool,
    /// The expressions that the bounds refer to by number.
    pub values: Vec<Cursor<'u>>,
}

/// The first and last element that one access is sure to use, `provided` that none of those values is negative.
#[derive(PartialEq)]
pub struct Stretch {
    pub lowest: Polynomial,
    pub highest: Polynomial,
    pub provided: Vec<Polynomial>,
}

impl Reach<'_> {
    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        let bounds = self.stretches.iter().flat_map(|it| [&it.lowest, &it.highest].into_iter().chain(&it.provided));
        bounds.flat_map(Polynomial::atoms)
    }
}

/// Exact bounds are needed, since memory just past them may not exist.
fn stretch(access: &Access) -> Option<Stretch> {
    let Some(Step::Index(Some(index))) = access.place.steps.first() else { return None };
    let mut proof = Proof::about(&[access]);
    let (lowest, highest) = (proof.least(index, &access.loops)?, proof.greatest(index, &access.loops)?);
    let is_rectangular = proof.facts.iter().flat_map(Polynomial::atoms).all(|atom| matches!(atom, Atom::Value(_)));
    let is_dense = access.loops.iter().all(|span| span.stride == 1);
    let is_exact = !access.conditional && is_rectangular && is_dense && proof.provisos.is_empty();
    is_exact.then_some(Stretch { lowest, highest, provided: proof.facts })
}

impl<'u> Program<'u> {
    /// `None` unless `code` does nothing with `pointer` but subscript it in ways that are fully understood.
    pub fn reach(&self, code: Cursor<'u>, pointer: &Var<'u>) -> Option<Reach<'u>> {
        let range = code.range();
        let accesses = Accesses::of(self, code, self.assigned_in(&range).iter().map(|it| it.id).collect());
        let base = accesses.values.iter().position(|value| self.names(value.node, pointer))?;
        let through: Vec<_> = accesses.all.iter().filter(|access| access.place.base == Base::Pointee(base)).collect();
        let is_understood = |found: &Use| {
            let is_its_base = |access: &&Access| {
                let first = self.uses_in(&access.node.range()).first();
                first.is_some_and(|first| contains(&first.range, &found.range))
            };
            let mut probes = self.constructs_in(&range).iter().map(|construct| &construct.written.probe.range);
            through.iter().any(is_its_base) || probes.any(|probe| contains(probe, &found.range))
        };
        self.uses_of(&range, pointer).all(is_understood).then_some(())?;
        let mut stretches = through.iter().map(|access| stretch(access)).collect::<Option<Vec<_>>>()?;
        stretches.dedup();
        let is_written = through.iter().any(|access| access.writes);
        Some(Reach { stretches, is_written, values: accesses.values.iter().map(|value| value.node).collect() })
    }
}
