//! Shortens a loop over threads to those that pass the test at its start.
//!
//! ```text
//! for (me = 0; me < 256; me++) if (me < half) work(me);   =>   for (me = 0; me < min(256, half); me++) work(me);
//! ```

use ferry_llvm::{Builder, IntPredicate, Opcode, Type, Value};

use crate::tune::is_pure;
use crate::tune::shape::Shape;

/// A test of a number that rises by one in each iteration, against a `bound` that stays.
struct Guard {
    rising: Value,
    bound: Value,
    is_signed: bool,
    /// Whether the loop works where the number is less than the bound, equal to it, and greater.
    passes: [bool; 3],
}

/// Tells whether it changed the loop.
pub fn narrow(shape: &Shape) -> bool {
    let is_idle =
        |it: Value| is_pure(it) || it.is_phi() || it.is_terminator() || (it.is_load() && it.is_plain_access());
    let steps = |phi: Value| shape.step(phi).is_some();
    let (Some(exit), Some(test), Some(branch)) =
        (shape.only_exit(), shape.header.condition(), shape.header.terminator())
    else {
        return false;
    };
    let Some(idle_side) = shape.header.successors().iter().position(|&next| next == shape.latch) else { return false };
    let is_simple = shape.header != shape.latch
        && exit.phis().is_empty()
        && shape.header.phis().into_iter().all(steps)
        && [shape.header, shape.latch].into_iter().flat_map(|block| block.instructions()).all(is_idle);
    if !is_simple {
        return false;
    }
    let works_if = idle_side == 1;
    let parts = conjuncts(branch, test, works_if);
    let guards = parts.into_iter().filter_map(|(user, test)| Some((user, test, Guard::of(shape, test, works_if)?)));
    let Some((user, test, guard)) = guards.into_iter().next() else { return false };
    if !shorten(shape, &guard) {
        return false;
    }
    user.map_operands(|operand| (operand == test).then_some(Value::bool(works_if)));
    true
}

/// The tests that must all come out as `wanted` for `test` to, each with its user. Only the first of a `select`'s is
/// sure to have a value.
fn conjuncts(user: Value, test: Value, wanted: bool) -> Vec<(Value, Value)> {
    let parts = match (test.opcode(), &test.operands()[..]) {
        _ if !test.is_instruction() || test.users().len() > 1 => Vec::new(),
        (Some(Opcode::LLVMAnd), parts) if wanted => parts.to_vec(),
        (Some(Opcode::LLVMOr), parts) if !wanted => parts.to_vec(),
        (Some(Opcode::LLVMSelect), &[first, _, otherwise]) if wanted && otherwise == Value::bool(false) => vec![first],
        (Some(Opcode::LLVMSelect), &[first, then, _]) if !wanted && then == Value::bool(true) => vec![first],
        _ => Vec::new(),
    };
    let inner = parts.into_iter().flat_map(|part| conjuncts(test, part, wanted));
    [(user, test)].into_iter().chain(inner).collect()
}

impl Guard {
    fn of(shape: &Shape, test: Value, works_if: bool) -> Option<Self> {
        use IntPredicate::*;
        let predicate = test.int_predicate()?;
        let is_signed = matches!(predicate, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE);
        let mut passes = match predicate {
            LLVMIntEQ => [false, true, false],
            LLVMIntNE => [true, false, true],
            LLVMIntULT | LLVMIntSLT => [true, false, false],
            LLVMIntULE | LLVMIntSLE => [true, true, false],
            LLVMIntUGT | LLVMIntSGT => [false, false, true],
            LLVMIntUGE | LLVMIntSGE => [false, true, true],
        }
        .map(|holds| holds == works_if);
        let (mut rising, mut bound) = (test.operand(0), test.operand(1));
        if shape.defines(bound) {
            (rising, bound) = (bound, rising);
            passes.reverse();
        }
        let is_usable = !shape.defines(bound) && passes != [true, false, true] && rises(shape, rising, is_signed);
        is_usable.then_some(Self { rising, bound, is_signed, passes })
    }
}

/// Whether it is the loop's counter, which is a small number, or that plus something with no overflow.
fn rises(shape: &Shape, value: Value, is_signed: bool) -> bool {
    let is_counter = |value: Value| {
        let is_cast = [Opcode::LLVMTrunc, Opcode::LLVMZExt, Opcode::LLVMSExt].into_iter().any(|cast| value.is(cast));
        let phi = if is_cast { value.operand(0) } else { value };
        phi.is_phi() && phi.block() == shape.header && counter(shape) == Some(phi)
    };
    if !shape.defines(value) || !matches!(value.ty().int_bits(), Some(32 | 64)) {
        return false;
    }
    let cannot_overflow = match value.opcode() {
        Some(Opcode::LLVMAdd) if is_signed => value.has_no_signed_wrap(),
        Some(Opcode::LLVMAdd) => value.has_no_unsigned_wrap(),
        Some(Opcode::LLVMOr) => value.is_disjoint(),
        _ => return is_counter(value),
    };
    let (left, right) = (value.operand(0), value.operand(1));
    cannot_overflow && ((is_counter(left) && !shape.defines(right)) || (is_counter(right) && !shape.defines(left)))
}

/// The phi whose next value the latch tests.
fn counter(shape: &Shape) -> Option<Value> {
    let next = shape.latch.condition().filter(|test| test.int_predicate().is_some())?.operand(0);
    shape.header.phis().into_iter().find(|&phi| shape.next(phi) == Some(next))
}

fn shorten(shape: &Shape, guard: &Guard) -> bool {
    let (Some(entry), Some(exit), Some(counter)) = (shape.preheader.terminator(), shape.only_exit(), counter(shape))
    else {
        return false;
    };
    let builder = Builder::before(entry);
    let (Some(trips), Some(first), Some(start), Some(last_test)) = (
        shape.trips(&builder),
        shape.first_value(&builder, guard.rising),
        shape.start(counter),
        shape.latch.condition(),
    ) else {
        return false;
    };
    let wide = |value| builder.resize(value, Type::i64(), false);
    let (zero, one, trips) = (Value::i64(0), Value::i64(1), wide(trips));
    let less = if guard.is_signed { IntPredicate::LLVMIntSLT } else { IntPredicate::LLVMIntULT };
    let (is_past, distance) = (builder.compare(less, guard.bound, first), wide(builder.sub(guard.bound, first)));
    // The iterations before the number reaches the bound, and before it passes it.
    let below = builder.select(is_past, zero, builder.unsigned_min(distance, trips));
    let up_to = builder.select(is_past, zero, builder.unsigned_min(builder.add(below, one), trips));
    let [from, to] = match guard.passes {
        [true, is_equal, _] => [zero, if is_equal { up_to } else { below }],
        [_, is_equal, true] => [if is_equal { below } else { up_to }, trips],
        _ => [below, up_to],
    };
    let end = if guard.passes == [false, true, false] { builder.add(from, one) } else { to };
    let end = builder.add(start, builder.resize(end, start.ty(), false));
    let repeats_if = shape.latch.successors()[0] == shape.header;
    let predicate = if repeats_if { IntPredicate::LLVMIntNE } else { IntPredicate::LLVMIntEQ };
    let Some(repeat) = shape.latch.terminator() else { return false };
    repeat.set_operand(0, Builder::before(repeat).compare(predicate, last_test.operand(0), end));
    for phi in shape.header.phis() {
        let (Some(start), Some(step)) = (shape.start(phi), shape.step(phi)) else { continue };
        let skipped = builder.mul(builder.resize(from, step.ty(), false), step);
        let start = match phi.ty().is_pointer() {
            true => builder.any_address(Type::i8(), start, &[skipped]),
            false => builder.add(start, skipped),
        };
        phi.set_operand(usize::from(phi.incoming()[0].1 == shape.latch), start);
    }
    builder.branch_if(builder.below(from, to), shape.header, exit);
    entry.erase();
    true
}
