//! Tells LLVM's vectoriser what the directives allow. That needs calls inlined and variables in registers, so it
//! happens between LLVM's simplification passes and the rest.

pub mod accumulators;
pub mod across;
mod division;
pub mod frames;
pub mod independence;
mod masked;
pub mod math;
mod pipeline;
mod rotation;
mod shape;
pub mod split;
pub mod streaming;
mod subtotals;
mod tally;
mod unrolling;
pub mod waiting;

use ferry_llvm::{Attribute, Block, Function, Metadata, Module, Opcode, Place, TargetMachine, Value};

pub use self::pipeline::{optimise, prepare};

/// Whether an instruction's only effect is its value.
pub fn is_pure(instruction: Value) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMCall) => instruction.callee().is_some_and(|callee| {
            let has_no_effect = callee.attribute(Place::Function, "memory") == Some(Attribute::no_memory());
            callee.is_declaration() && has_no_effect && callee.has_flag("willreturn")
        }),
        Some(LLVMPHI | LLVMAlloca | LLVMFence | LLVMVAArg | LLVMLandingPad) | None => false,
        Some(_) => !instruction.is_terminator() && instruction.accessed_pointer().is_none(),
    }
}

/// Whether an instruction may run where the program would not have run it: it has no effect, and cannot trap.
pub fn is_speculatable(instruction: Value) -> bool {
    use Opcode::*;
    let cannot_trap = match instruction.opcode() {
        Some(LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem) => instruction.operand(1).as_int().is_some_and(|by| by > 0),
        Some(LLVMCall) => {
            instruction.callee().is_some_and(|callee| callee.has_flag("speculatable") || math::is_pure(&callee.name()))
        }
        _ => true,
    };
    cannot_trap && is_pure(instruction)
}

fn erase_lifetime_markers(variable: Value) {
    let is_marker = |user: &Value| user.callee_name().is_some_and(|name| name.starts_with("llvm.lifetime."));
    variable.users().into_iter().filter(is_marker).for_each(Value::erase);
}

/// The property `name` of the loop that `latch` repeats.
pub fn loop_property(latch: Block, name: &str) -> Option<Metadata> {
    latch.terminator()?.metadata("llvm.loop")?.find_property(name)
}

fn set_loop_properties(latch: Block, change: impl FnOnce(&mut Vec<Metadata>)) {
    let Some(branch) = latch.terminator() else { return };
    let old = branch.metadata("llvm.loop").map(Metadata::operands).unwrap_or_default();
    let mut properties = old.into_iter().skip(1).flatten().collect();
    change(&mut properties);
    branch.set_metadata("llvm.loop", Some(Metadata::self_referring(&properties)));
}

/// The blocks that repeat a loop with the property `name`, each with that property.
pub fn latches(function: Function, name: &str) -> Vec<(Block, Metadata)> {
    function.blocks().into_iter().filter_map(|block| Some((block, loop_property(block, name)?))).collect()
}

/// Whether lowering left anything for [`simplify`] to settle.
pub fn has_work(module: &Module) -> bool {
    let has_independent_loop = |function| !latches(function, independence::INDEPENDENT).is_empty();
    accumulators::any(module)
        || !split::candidates(module).is_empty()
        || module.definitions().into_iter().any(has_independent_loop)
}

pub fn simplify(module: &Module, machine: &TargetMachine, level: u8) -> Result<(), String> {
    split::prepare(module, machine)?;
    // This pipeline stops short of vectorising.
    module.run_passes(&format!("thinlto-pre-link<O{}>", level.clamp(1, 3)), Some(machine))?;
    accumulators::release(module);
    module.definitions().into_iter().for_each(independence::annotate);
    Ok(())
}
