//! Decides whether a loop's iterations may run in any order, for OpenACC's `kernels` and `auto`.
//!
//! A loop is independent only if that is proved, perhaps subject to conditions that the generated code tests before
//! it runs the loop. Anything that is not understood makes it sequential.

mod accesses;
mod calls;
mod polynomial;
mod reach;
mod reductions;
mod scalars;
mod subscripts;

use ferry_directive::ReductionOp;

use crate::analysis::loops::Loop;
use crate::analysis::{Program, Storage, Var, VariableId};
use crate::clang::{Cursor, Kind, Shape};
use accesses::{Access, Accesses, Base, Step};
pub use polynomial::{Atom, Polynomial};
pub use reach::Reach;
pub use scalars::{Role, any_node};
use subscripts::Proof;

/// With more accesses than this, a loop is not analysed.
const MAX_ACCESSES: usize = 2000;
/// Nor is one that needs more tests at run time.
const MAX_CONDITIONS: usize = 64;

/// Why a loop is sequential.
pub struct Obstacle<'u> {
    pub at: Cursor<'u>,
    /// A clause that follows "because".
    pub reason: String,
}

/// What makes a loop nest's iterations independent.
#[derive(Default)]
pub struct Independence<'u> {
    /// How many of the loops, from the outermost, it holds for.
    pub depth: usize,
    pub temporaries: Vec<Var<'u>>,
    pub reductions: Vec<(Var<'u>, ReductionOp)>,
    pub conditions: Vec<Condition>,
    /// The expressions that conditions refer to by number.
    pub values: Vec<Cursor<'u>>,
}

#[derive(PartialEq)]
pub enum Condition {
    NotNegative(Polynomial),
    Disjoint(Extent, Extent),
}

/// Some memory, in terms of a numbered expression.
#[derive(Clone, PartialEq)]
pub enum Extent {
    Whole(usize),
    /// Elements of an array or a pointer, both bounds included.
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

    /// Grows to take in `other`, if their bounds are a constant apart.
    fn absorb(&mut self, other: &Self) -> bool {
        let (Self::Elements { base, lowest, highest }, Self::Elements { base: same, lowest: low, highest: high }) =
            (&mut *self, other)
        else {
            return self == other;
        };
        let apart = |a: &Polynomial, b| a.minus(b)?.constant();
        let Some((below, above)) = apart(lowest, low).zip(apart(high, highest)).filter(|_| base == same) else {
            return false;
        };
        *lowest = if below > 0 { low } else { &*lowest }.clone();
        *highest = if above > 0 { high } else { &*highest }.clone();
        true
    }
}

fn obstacle<T>(at: Cursor, reason: impl Into<String>) -> Result<T, Obstacle> {
    Err(Obstacle { at, reason: reason.into() })
}

struct Analysis<'a, 'u> {
    program: &'a Program<'u>,
    function: Cursor<'u>,
    totals: Vec<Var<'u>>,
    accesses: Accesses<'u>,
}

impl<'u> Program<'u> {
    /// Analyses `nest`, loops of `function` that are each the whole body of the one before. A directive has already
    /// given each iteration its own copy of the variables in `private`.
    pub fn independence(
        &self,
        function: Cursor<'u>,
        nest: &[Loop<'u>],
        private: &[VariableId],
    ) -> Result<Independence<'u>, Obstacle<'u>> {
        let outermost = nest[0].statement;
        let mut found = self.scalar_roles(function, &nest[0], private)?;
        // A reduction's variable stays among the accesses if a pointer could read its running total.
        let totals: Vec<_> = found.reductions.iter().map(|(variable, _)| variable.clone()).collect();
        let hidden = found.temporaries.iter().chain(totals.iter().filter(|it| !self.is_reachable(function, it)));
        let own = hidden.map(|variable| variable.id).chain(private.iter().copied()).collect();
        let analysis = Analysis { program: self, function, totals, accesses: Accesses::of(self, outermost, own) };
        if let Some((at, reason)) = &analysis.accesses.obstacle {
            return obstacle(*at, reason);
        }
        if analysis.accesses.all.len() > MAX_ACCESSES {
            return obstacle(outermost, format!("it has more than {MAX_ACCESSES} accesses to memory"));
        }
        found.conditions = analysis.between_bases()?;
        for (level, one) in nest.iter().enumerate() {
            let conditions = self.check_control(one).and_then(|()| analysis.within_bases(one, level));
            let keeps_roles = || found.temporaries.iter().all(|it| self.is_temporary_in(one, it));
            match conditions {
                Err(obstacle) if level == 0 => return Err(obstacle),
                Ok(conditions) if level == 0 || keeps_roles() => {
                    conditions.into_iter().for_each(|it| found.require(it))
                }
                _ => break,
            }
            found.depth = level + 1;
        }
        if found.conditions.len() > MAX_CONDITIONS {
            return obstacle(outermost, "too many of its pointers may overlap");
        }
        Ok(Independence { values: analysis.accesses.values.iter().map(|value| value.node).collect(), ..found })
    }

    fn is_temporary_in(&self, one: &Loop<'u>, variable: &Var<'u>) -> bool {
        let is_assigned = self.uses_of(&one.body_range, variable).any(|found| found.assigns());
        !is_assigned || self.role(one.body, variable) == Role::Temporary
    }

    fn scalar_roles(
        &self,
        function: Cursor<'u>,
        outermost: &Loop<'u>,
        private: &[VariableId],
    ) -> Result<Independence<'u>, Obstacle<'u>> {
        let code = self.source.statement_range(outermost.statement);
        let mut found = Independence::default();
        for variable in self.assigned_in(&code).into_iter().filter(|variable| !private.contains(&variable.id)) {
            let (name, at) = (&variable.name, outermost.statement);
            let is_counter = outermost.variable().is_some_and(|counter| counter.id == variable.id);
            let role = if is_counter { Role::Temporary } else { self.role(outermost.body, &variable) };
            match role {
                _ if !is_counter && self.mentions(&outermost.header_range, variable.id) => {
                    return obstacle(at, format!("it changes `{name}`, which its bounds depend on"));
                }
                Role::Temporary if self.is_live_after(function, &code, &variable) => {
                    return obstacle(at, format!("the value that it leaves in `{name}` may be used later"));
                }
                Role::Temporary => found.temporaries.push(variable),
                Role::Reduction(op) => found.reductions.push((variable, op)),
                Role::Carried => {
                    return obstacle(at, format!("`{name}` carries a value from one iteration to the next"));
                }
            }
        }
        Ok(found)
    }

    /// Checks that the loop runs just the iterations that its header says.
    fn check_control(&self, one: &Loop<'u>) -> Result<(), Obstacle<'u>> {
        let mut exit = None;
        one.body.visit(&mut |node| {
            exit = exit.or((node.kind() == Kind::Break).then_some(node));
            !matches!(node.kind(), Kind::For | Kind::RangeFor | Kind::While | Kind::Switch)
        });
        let changes_counter = |counter: &&Var<'u>| {
            self.uses_of(&one.body_range, counter).any(|found| found.assigns())
                || self.has_address_taken(one.body, counter)
        };
        match (exit, one.variable().filter(changes_counter)) {
            (Some(exit), _) => obstacle(exit, "it may stop early"),
            (_, Some(counter)) => obstacle(one.statement, format!("its body changes `{}`", counter.name)),
            _ => Ok(()),
        }
    }
}

impl Independence<'_> {
    fn require(&mut self, condition: Condition) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }
}

/// The memory that `access` may touch in all of its loops.
fn extent(access: &Access, proof: &mut Proof) -> Option<Extent> {
    match (access.place.base, access.place.steps.first()) {
        (Base::Object(base) | Base::Pointee(base), Some(Step::Index(Some(index)))) => {
            let (lowest, highest) = (proof.least(index, &access.loops)?, proof.greatest(index, &access.loops)?);
            Some(Extent::Elements { base, lowest, highest })
        }
        (Base::Object(base), _) => Some(Extent::Whole(base)),
        _ => None,
    }
}

impl<'u> Analysis<'_, 'u> {
    fn text(&self, access: &Access) -> String {
        self.program.source.text[access.node.range()].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Each write, with every access that it has not been paired with, itself included.
    fn pairs(&self) -> impl Iterator<Item = (&Access<'u>, &Access<'u>)> {
        let all = &self.accesses.all;
        let writes = all.iter().enumerate().filter(|(_, access)| access.writes);
        writes.flat_map(move |(index, write)| {
            let others = all.iter().enumerate().filter(move |(other, access)| !access.writes || *other >= index);
            others.map(move |(_, other)| (write, other))
        })
    }

    fn can_evaluate<'p>(&self, polynomials: impl IntoIterator<Item = &'p Polynomial>) -> bool {
        let is_safe = |atom| matches!(atom, Atom::Value(index) if self.accesses.values[index].is_safe);
        polynomials.into_iter().flat_map(Polynomial::atoms).all(is_safe)
    }

    /// The conditions under which no two iterations of `one` meet in the same array.
    fn within_bases(&self, one: &Loop<'u>, level: usize) -> Result<Vec<Condition>, Obstacle<'u>> {
        let counter = one.variable().map(|counter| counter.id);
        let is_understood = |access: &Access| access.loops.get(level).map(|span| span.counter) == counter;
        let mut conditions = Vec::new();
        let is_total = |write| self.variable(write).is_some_and(|it| self.totals.iter().any(|total| total.id == it.id));
        for (write, other) in
            self.pairs().filter(|(write, other)| write.place.base == other.place.base && !is_total(write))
        {
            if !is_understood(write) {
                return obstacle(one.statement, "its bounds or its step are not simple enough");
            }
            // An access in the loop's header is in no iteration, so only its being another member sets it apart.
            let provisos = subscripts::separation(write, other, Some(level).filter(|_| is_understood(other)));
            let Some(provisos) = provisos.filter(|provisos| self.can_evaluate(provisos)) else {
                let (written, met) = (self.text(write), self.text(other));
                return match written == met {
                    true => obstacle(write.node, format!("several iterations may write the same `{written}`")),
                    false => {
                        obstacle(other.node, format!("`{met}` may be what another iteration writes as `{written}`"))
                    }
                };
            };
            conditions.extend(provisos.into_iter().map(Condition::NotNegative));
        }
        Ok(conditions)
    }

    /// The conditions under which no write reaches memory that is also reached from another base.
    fn between_bases(&self) -> Result<Vec<Condition>, Obstacle<'u>> {
        let mut conditions = Vec::new();
        let mut pairs: Vec<[Extent; 2]> = Vec::new();
        for (write, other) in self.pairs() {
            if let Some(lost) = [write, other].into_iter().find(|access| access.place.base == Base::Unknown) {
                return obstacle(lost.node, format!("it is not known where `{}` points", self.text(lost)));
            }
            if write.place.base == other.place.base || self.are_apart(write, other) {
                continue;
            }
            let mut proof = Proof::about(&[write, other]);
            let extents = extent(write, &mut proof).zip(extent(other, &mut proof)).map(<[Extent; 2]>::from);
            let can_test = |extents: &[Extent; 2]| extents.iter().all(|extent| self.can_measure(extent));
            let Some(extents) = extents.filter(|extents| can_test(extents) && self.can_evaluate(&proof.provisos))
            else {
                let reason = format!("`{}` may overlap `{}`", self.text(write), self.text(other));
                return obstacle(other.node, reason + ", and their pointers are not `restrict`");
            };
            for condition in proof.provisos.into_iter().map(Condition::NotNegative) {
                conditions.extend((!conditions.contains(&condition)).then_some(condition));
            }
            let merged = pairs.iter_mut().any(|known| {
                let mut grown = known.clone();
                let fits = grown[0].absorb(&extents[0]) && grown[1].absorb(&extents[1]);
                fits && {
                    *known = grown;
                    true
                }
            });
            pairs.extend((!merged).then_some(extents));
        }
        Ok(conditions.into_iter().chain(pairs.into_iter().map(|[a, b]| Condition::Disjoint(a, b))).collect())
    }

    fn can_measure(&self, extent: &Extent) -> bool {
        let base = &self.accesses.values[extent.base()];
        base.is_safe
            && match extent {
                Extent::Whole(_) => !base.node.ty().is_incomplete_array() && !self.is_bit_field(base.node),
                Extent::Elements { lowest, highest, .. } => self.can_evaluate([lowest, highest]),
            }
    }

    fn is_bit_field(&self, node: Cursor) -> bool {
        node.referenced().is_some_and(Cursor::is_bit_field)
    }

    fn variable(&self, access: &Access) -> Option<Var<'u>> {
        let (Base::Object(base) | Base::Pointee(base)) = access.place.base else { return None };
        self.program.variable_of(self.accesses.values[base].node)
    }

    /// Whether the language's rules keep a write and an access from another base apart.
    fn are_apart(&self, write: &Access<'u>, other: &Access<'u>) -> bool {
        let (first, second) = (self.variable(write), self.variable(other));
        let is_object = |access: &Access| matches!(access.place.base, Base::Object(_));
        if let (Some(first), Some(second)) = (&first, &second) {
            let is_member = |variable: &Var| variable.storage == Storage::Member;
            if is_object(write) && is_object(other) && !first.is_reference && !second.is_reference {
                return is_member(first) == is_member(second) && !self.is_bit_field(write.node);
            }
            // A pointer that was there before a `restrict` one is not based on it.
            let is_unrelated = |access: &Access, variable: &Var<'u>| {
                let is_assigned = self.program.uses_of(&self.function.range(), variable).any(|found| found.assigns());
                let is_given = variable.declaration.kind() == Kind::Parameter && !is_assigned;
                is_object(access) && !variable.is_reference || is_restrict(variable) || is_given
            };
            let protects = |access: &Access, variable: &Var| !is_object(access) && is_restrict(variable);
            if protects(write, first) && is_unrelated(other, second)
                || protects(other, second) && is_unrelated(write, first)
            {
                return true;
            }
        }
        // A scalar variable is changed only as its own type or as bytes, and only through its address.
        let Some(scalar) = second.filter(|_| is_object(other) && other.place.steps.is_empty()) else { return false };
        let (written, read) = (write.node.ty(), scalar.shape);
        let is_plain = |shape| matches!(shape, Shape::Integer | Shape::Floating | Shape::Pointer);
        let differs =
            is_plain(written.shape()) && is_plain(read) && written.shape() != read && written.bytes() > Some(1);
        differs || read != Shape::Record && !self.program.is_reachable(self.function, &scalar)
    }
}

fn is_restrict(variable: &Var) -> bool {
    let spelling = variable.ty.name();
    let outermost = spelling.split([')', ']']).next().and_then(|front| front.rsplit(['*', '[']).next());
    variable.shape == Shape::Pointer
        && outermost.is_some_and(|part| part.split_whitespace().any(|word| matches!(word, "restrict" | "__restrict")))
}
