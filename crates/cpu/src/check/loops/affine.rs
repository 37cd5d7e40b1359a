//! The integers and addresses in a loop nest that rise by a fixed step with each loop, and the loops' lengths.
//!
//! All is computed before the nest, in 64 bits. That is exact for sums and products, which may wrap as they please.
//! Where a narrower value is widened, a *guard* says at run time that it never wraps.

use std::collections::HashMap;

use ferry_llvm::{Builder, IntPredicate, Module, Opcode, Type, Value};

use super::nest::Loop;
use crate::check::path::{self, Step};

/// A value of `first`, plus each step times the number of its loop's iteration.
#[derive(Clone)]
pub struct Affine {
    pub first: Value,
    /// Each with its loop's position in the nest.
    pub steps: Vec<(usize, Value)>,
    /// An `i1`: whether this is the value.
    pub guard: Value,
}

pub struct Analysis<'a> {
    pub module: &'a Module,
    /// Before the nest.
    pub builder: &'a Builder,
    /// The outermost loop, and those within it.
    pub nest: &'a [&'a Loop],
    values: HashMap<Value, Option<Affine>>,
    counts: HashMap<usize, Option<Affine>>,
}

impl Affine {
    fn invariant(first: Value) -> Affine {
        Affine { first, steps: Vec::new(), guard: Value::bool(true) }
    }

    fn map(self, change: impl Fn(Value) -> Value) -> Affine {
        let steps = self.steps.into_iter().map(|(position, step)| (position, change(step))).collect();
        Affine { first: change(self.first), steps, guard: self.guard }
    }
}

impl<'a> Analysis<'a> {
    pub fn new(module: &'a Module, builder: &'a Builder, nest: &'a [&'a Loop]) -> Self {
        Analysis { module, builder, nest, values: HashMap::new(), counts: HashMap::new() }
    }

    /// `and`, which folds a constant away.
    pub fn both(&self, left: Value, right: Value) -> Value {
        match (left.as_int(), right.as_int()) {
            (Some(0), _) | (None, Some(1 | -1)) => left,
            (Some(_), _) | (_, Some(_)) => right,
            _ if left == right => left,
            _ => self.builder.and(left, right),
        }
    }

    fn guarded(&self, value: Affine, guard: Value) -> Affine {
        Affine { guard: self.both(value.guard, guard), ..value }
    }

    pub fn at_most(&self, left: Value, right: Value) -> Value {
        self.builder.compare(IntPredicate::LLVMIntSLE, left, right)
    }

    fn sum(&self, mut left: Affine, right: Affine) -> Affine {
        for (position, step) in right.steps {
            match left.steps.iter_mut().find(|(own, _)| *own == position) {
                Some((_, own)) => *own = self.builder.add(*own, step),
                None => left.steps.push((position, step)),
            }
        }
        left.steps.retain(|(_, step)| !step.is_zero());
        left.first = self.builder.add(left.first, right.first);
        self.guarded(left, right.guard)
    }

    fn difference(&self, left: Affine, right: Affine) -> Affine {
        let same = |step: &(usize, Value)| left.steps.contains(step) && right.steps.contains(step);
        let [left, right] = [&left, &right]
            .map(|it| Affine { steps: it.steps.iter().copied().filter(|step| !same(step)).collect(), ..*it });
        self.sum(left, right.map(|value| self.builder.sub(Value::i64(0), value)))
    }

    fn product(&self, left: Affine, right: Affine) -> Option<Affine> {
        let (varying, factor) = if right.steps.is_empty() { (left, right) } else { (right, left) };
        let scaled = factor.steps.is_empty().then(|| varying.map(|value| self.builder.mul(value, factor.first)))?;
        Some(self.guarded(scaled, factor.guard))
    }

    /// The value as `user` sees it. After its loop, an induction variable has no step.
    pub fn seen_by(&mut self, user: Value, value: Value) -> Option<Affine> {
        if !self.values.contains_key(&value) {
            self.values.insert(value, None);
            let found = self.derive(value);
            self.values.insert(value, found);
        }
        let is_inside = |it: &Affine| it.steps.iter().all(|&(position, _)| self.nest[position].holds(user.block()));
        self.values[&value].clone().filter(is_inside)
    }

    fn derive(&mut self, value: Value) -> Option<Affine> {
        use Opcode::*;
        let builder = self.builder;
        let bits = if value.ty() == Type::ptr() { 64 } else { value.ty().int_bits().filter(|&bits| bits <= 64)? };
        if self.nest[0].is_invariant(value) {
            let number = if value.ty().is_pointer() { builder.cast(LLVMPtrToInt, value, Type::i64()) } else { value };
            let number = if number.as_int().is_some() { number } else { builder.freeze(number) };
            return Some(Affine::invariant(builder.resize(number, Type::i64(), true)));
        }
        let opcode = value.opcode()?;
        if matches!(opcode, LLVMPHI | LLVMGetElementPtr) {
            return if opcode == LLVMPHI { self.induction(value) } else { self.address(value, None) };
        }
        if !matches!(opcode, LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMOr | LLVMAnd | LLVMAShr | LLVMXor)
            && !matches!(opcode, LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze | LLVMPtrToInt | LLVMIntToPtr)
        {
            return None;
        }
        let left = self.seen_by(value, value.operand(0))?;
        let constant = (value.operand_count() > 1).then(|| value.operand(1).as_int()).flatten();
        let mut right = || self.seen_by(value, value.operand(1));
        match (opcode, constant) {
            (LLVMOr, _) if !value.is_disjoint() => None,
            (LLVMAdd | LLVMOr, _) => right().map(|right| self.sum(left, right)),
            (LLVMSub, _) => right().map(|right| self.difference(left, right)),
            (LLVMMul, _) => right().and_then(|right| self.product(left, right)),
            (LLVMXor, Some(-1)) => Some(self.difference(Affine::invariant(Value::i64(-1)), left)),
            (LLVMShl, Some(shift @ 0..63)) => self.product(left, Affine::invariant(Value::i64(1 << shift))),
            // These two are how LLVM narrows a value and widens it again.
            (LLVMAnd, Some(mask @ 0x7fff_ffff..)) if mask & mask.wrapping_add(1) == 0 => self.within(left, 0, mask),
            (LLVMAShr, Some(shift @ 1..63)) if bits == 64 => {
                let parts = left.steps.iter().fold(left.first, |all, &(_, step)| builder.or(all, step));
                let divides = builder.equal(builder.and(parts, Value::i64((1 << shift) - 1)), Value::i64(0));
                let shifted = left.map(|part| builder.binary(LLVMAShr, part, Value::i64(shift)));
                self.widened(self.guarded(shifted, divides), 64 - shift as u32, true)
            }
            (LLVMSExt | LLVMZExt, _) => self.widened(left, value.operand(0).ty().int_bits()?, opcode == LLVMSExt),
            (LLVMTrunc | LLVMFreeze | LLVMPtrToInt, _) => Some(left),
            (LLVMIntToPtr, _) => Some(left).filter(|_| value.operand(0).ty() == Type::i64()),
            _ => None,
        }
    }

    /// A `getelementptr`, from `base` in place of its own.
    fn address(&mut self, address: Value, base: Option<Affine>) -> Option<Affine> {
        let base = base.or_else(|| self.seen_by(address, address.operand(0)))?;
        path::steps(self.module, address)?.into_iter().try_fold(base, |total, step| {
            let offset = match step {
                Step::Member(offset, _) => Affine::invariant(Value::i64(offset as i64)),
                Step::Index(index, ty) => {
                    let (number, size) = (self.seen_by(address, index)?, self.module.size_of(ty));
                    let number = self.widened(number, index.ty().int_bits()?, true)?;
                    self.product(number, Affine::invariant(Value::i64(size as i64)))?
                }
            };
            Some(self.sum(total, offset))
        })
    }

    /// A header's phi to which each iteration adds the same.
    fn induction(&mut self, phi: Value) -> Option<Affine> {
        let position = self.nest.iter().position(|found| found.header == phi.block())?;
        let (again, start): (Vec<_>, Vec<_>) =
            phi.incoming().into_iter().partition(|it| it.1 == self.nest[position].latch);
        let (&[(next, _)], &[(start, _)]) = (&again[..], &start[..]) else { return None };
        let zero = Affine::invariant(Value::i64(0));
        let step = match (next.opcode()?, &next.operands()[..]) {
            (Opcode::LLVMAdd, &[left, right]) if left == phi || right == phi => {
                self.seen_by(next, if left == phi { right } else { left })?
            }
            (Opcode::LLVMSub, &[left, right]) if left == phi => {
                self.seen_by(next, right).map(|it| self.difference(zero, it))?
            }
            (Opcode::LLVMGetElementPtr, &[base, ..]) if base == phi => self.address(next, Some(zero))?,
            _ => return None,
        };
        let own = Affine { first: Value::i64(0), steps: vec![(position, step.first)], guard: step.guard };
        let start = self.seen_by(phi, start).filter(|_| step.steps.is_empty())?;
        Some(self.sum(start, own))
    }

    /// A value of that many bits, as a signed or an unsigned number.
    fn widened(&mut self, value: Affine, bits: u32, signed: bool) -> Option<Affine> {
        match (bits, signed) {
            (64, true) => Some(value),
            (_, true) => self.within(value, -1 << (bits - 1), (1 << (bits - 1)) - 1),
            (_, false) => self.within(value, 0, (u64::MAX >> (64 - bits).max(1)) as i64),
        }
    }

    /// The value, guarded by staying within these bounds.
    fn within(&mut self, value: Affine, lowest: i64, highest: i64) -> Option<Affine> {
        let (builder, zero) = (self.builder, Value::i64(0));
        let (mut low, mut high, mut guard) = (value.first, value.first, Value::bool(true));
        for &(position, step) in &value.steps {
            let count = self.count(position)?;
            let reach = builder.mul(step, builder.sub(count.first, Value::i64(1)));
            let rises = self.at_most(zero, reach);
            low = builder.add(low, builder.select(rises, zero, reach));
            high = builder.add(high, builder.select(rises, reach, zero));
            guard = self.both(guard, count.guard);
        }
        let fits = self.both(self.at_most(Value::i64(lowest), low), self.at_most(high, Value::i64(highest)));
        Some(self.guarded(value, self.both(guard, fits)))
    }

    /// How often the loop runs each time that it is entered, unless it leaves before its latch. It has no steps.
    pub fn count(&mut self, position: usize) -> Option<Affine> {
        if let Some(known) = self.counts.get(&position) {
            return known.clone();
        }
        self.counts.insert(position, None);
        let count = self.derive_count(position);
        self.counts.insert(position, count.clone());
        // What needed the count in order to find it may succeed now.
        self.values.retain(|_, found| found.is_some());
        count
    }

    fn derive_count(&mut self, position: usize) -> Option<Affine> {
        use IntPredicate::*;
        let (builder, own, [zero, one]) = (self.builder, self.nest[position], [0, 1].map(Value::i64));
        let (test, repeats_if) = (own.latch.condition()?, own.latch.successors()[0] == own.header);
        let predicate = test.int_predicate().filter(|_| own.latch.successors().into_iter().any(|to| !own.holds(to)))?;
        let (left, right) = (self.seen_by(test, test.operand(0))?, self.seen_by(test, test.operand(1))?);

        // The loop repeats as long as `distance` is positive, and each iteration takes `step` from it.
        let is_equality = matches!(predicate, LLVMIntEQ | LLVMIntNE);
        let is_less = matches!(predicate, LLVMIntSLT | LLVMIntULT | LLVMIntSLE | LLVMIntULE) == repeats_if;
        let is_strict = matches!(predicate, LLVMIntSLT | LLVMIntULT | LLVMIntSGT | LLVMIntUGT) == repeats_if;
        let gap = self.difference(right.clone(), left.clone());
        let &[(varying, change)] = &gap.steps[..] else { return None };
        if varying != position || is_equality && (predicate == LLVMIntNE) != repeats_if {
            return None;
        }
        let shrinks = if is_equality { self.at_most(change, zero) } else { Value::bool(is_less) };
        let signed = |value: Value, keep: Value| builder.select(keep, value, builder.sub(zero, value));
        let distance = builder.add(signed(gap.first, shrinks), Value::i64((!is_equality && !is_strict).into()));
        let step = signed(change, builder.not(shrinks));
        let (advances, is_open) = (self.at_most(one, step), self.at_most(zero, distance));
        let (step, left_over) = (builder.select(advances, step, one), builder.select(is_open, distance, zero));
        let repeats = builder.udiv(builder.add(left_over, builder.sub(step, one)), step);
        let mut count =
            Affine { first: builder.add(repeats, one), steps: Vec::new(), guard: self.both(gap.guard, advances) };

        let bits = test.operand(0).ty().int_bits().unwrap_or(64);
        if is_equality {
            let is_short = self.at_most(distance, Value::i64((u64::MAX >> (64 - bits).max(1)) as i64));
            let meets = builder.equal(builder.mul(repeats, step), distance);
            return Some(self.guarded(count, self.both(is_short, meets)));
        }
        self.counts.insert(position, Some(count.clone()));
        for side in [left, right] {
            let is_signed = matches!(predicate, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE);
            let exact = self.widened(side, bits, is_signed)?;
            count = self.guarded(count, exact.guard);
        }
        Some(count)
    }
}
