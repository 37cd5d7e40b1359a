//! Gives each iteration of a parallel loop a subtotal of its own, where a loop inside it adds to a reduction:
//!
//! ```text
//! for (i...) for (j...) hits += f(i, j);   =>   for (i...) { s = 0; for (j...) s += f(i, j); hits += s; }
//! ```
//!
//! The inner loops of two iterations then have nothing to do with each other, so [`super::across`] can run them at once.

use std::collections::HashSet;

use ferry_llvm::{Builder, FastMath, Opcode, Value};
use ferry_middle::flow::Dominators;

use super::shape::Shape;

pub fn separate(dominators: &Dominators, outer: &Shape) {
    let Some(inner) = outer.inner_loops(dominators).filter(|_| outer.only_exit().is_some()) else { return };
    for total in outer.header.phis() {
        let is_nested = |update: &Value| inner.values().any(|shape| shape.defines(*update));
        if let Some(updates) = updates(outer, total).filter(|updates| updates.iter().any(is_nested)) {
            restart(outer, total, &updates);
        }
    }
}

/// The values that `total` takes in one iteration, if they are only added to, in an order that may change.
fn updates(outer: &Shape, total: Value) -> Option<Vec<Value>> {
    let last = outer.next(total)?;
    let (mut values, mut known, mut at) = (vec![total], HashSet::from([total]), 0);
    while let Some(&value) = values.get(at) {
        let (inside, after): (Vec<_>, Vec<_>) = value.users().into_iter().partition(|&user| outer.defines(user));
        (after.is_empty() || value == last).then_some(())?;
        values.extend(inside.into_iter().filter(|&user| known.insert(user)));
        at += 1;
    }
    let is_update = |&value: &Value| {
        let carries: Vec<_> = value.operands().iter().map(|operand| known.contains(operand)).collect();
        let is_free = !value.ty().is_float() || value.fast_math().contains(FastMath::REASSOCIATE);
        match (value.opcode(), &carries[..]) {
            (Some(Opcode::LLVMPHI), _) => value.block() != outer.header && !carries.contains(&false),
            (Some(Opcode::LLVMSelect), [false, true, true]) => true,
            (Some(Opcode::LLVMAdd | Opcode::LLVMFAdd), [true, false] | [false, true])
            | (Some(Opcode::LLVMSub | Opcode::LLVMFSub), [true, false]) => is_free,
            (Some(Opcode::LLVMCall), [false, false, true, false]) => {
                is_free && value.callee_name().is_some_and(|name| name.starts_with("llvm.fmuladd."))
            }
            _ => false,
        }
    };
    let updates = values.split_off(1);
    (updates.contains(&last) && updates.iter().all(is_update)).then_some(updates)
}

fn restart(outer: &Shape, total: Value, updates: &[Value]) {
    let (Some(last), Some(end)) = (outer.next(total), outer.latch.terminator()) else { return };
    let readers: Vec<_> = last.users().into_iter().filter(|&user| user == total || !outer.defines(user)).collect();
    let is_real = total.ty().is_float();
    total.replace_uses_with(if is_real { total.ty().real(-0.0) } else { total.ty().zero() });
    let sum = Builder::before(end).binary(if is_real { Opcode::LLVMFAdd } else { Opcode::LLVMAdd }, total, last);
    sum.allow(&[FastMath::REASSOCIATE, FastMath::NO_SIGNED_ZEROS]);
    readers.into_iter().for_each(|reader| reader.map_operands(|operand| (operand == last).then_some(sum)));
    // A subtotal may overflow where the total did not, so these must lose their promise not to.
    for &update in updates {
        if let Some(opcode @ (Opcode::LLVMAdd | Opcode::LLVMSub)) = update.opcode() {
            update.replace_with(Builder::before(update).binary(opcode, update.operand(0), update.operand(1)));
        }
    }
}
