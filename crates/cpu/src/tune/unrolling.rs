//! Keeps LLVM from unrolling a short loop over a shared array before it has had the chance to be vectorised.
//!
//! Unrolled, the 32 updates in a row of a tile stay scalar, since only a loop gets run-time tests for overlap. A loop
//! over a private array is unrolled at once, as that puts the array in registers.

use ferry_llvm::{Block, Metadata, Opcode, Value};
use ferry_middle::flow::Dominators;

use super::set_loop_properties;
use super::shape::Shape;

pub const POSTPONED: &str = "ferry.unroll.later";
const DISABLE: &str = "llvm.loop.unroll.disable";

/// Unrolls the loops that are too short for a vector after all.
pub const SHORT_ONES: &str = "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=15>";

pub fn postpone(dominators: &Dominators, shape: &Shape) {
    let is_private = |operand: &Value| operand.ty().is_pointer() && operand.base_pointer().is_alloca();
    let touches_private = |instruction: Value| instruction.operands().iter().any(is_private);
    let has_no_pragma = |id: Metadata| {
        let names = id.operands().into_iter().flatten().filter_map(|property| property.operand(0)?.as_text());
        names.into_iter().all(|name| !name.starts_with("llvm.loop.unroll."))
    };
    let repeat = shape.latch.terminator().filter(|repeat| repeat.is(Opcode::LLVMBr));
    if shape.stores()
        && repeat.is_some_and(|repeat| repeat.metadata("llvm.loop").is_none_or(has_no_pragma))
        && shape.inner_loops(dominators).is_some_and(|inner| inner.is_empty())
        && !shape.instructions().into_iter().any(touches_private)
    {
        set_loop_properties(shape.latch, |all| {
            all.extend([POSTPONED, DISABLE].map(|name| Metadata::property(name, &[])))
        });
    }
}

pub fn resume(latch: Block) {
    let own = [POSTPONED, DISABLE].map(|name| Metadata::property(name, &[]));
    set_loop_properties(latch, |all| all.retain(|property| !own.contains(property)));
}
