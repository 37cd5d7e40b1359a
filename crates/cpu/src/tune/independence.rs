//! Passes on a loop's promise that its iterations are independent, where that holds of the IR too.
//!
//! The promise covers shared memory. But one stack slot serves as every iteration's private variable, so iterations
//! do depend on each other through any such variable that is still in memory.

use std::collections::HashSet;

use ferry_llvm::{Block, Function, Metadata, Opcode, Value};
use ferry_middle::flow::Dominators;

/// The name of the loop property that lowering leaves.
pub const INDEPENDENT: &str = "ferry.independent";

pub fn annotate(function: Function) {
    let latches = super::latches(function, INDEPENDENT);
    if latches.is_empty() {
        return;
    }
    let Some(private) = private_pointers(function) else { return };
    let dominators = Dominators::of(function);
    for (latch, _) in latches {
        let Some((_, blocks)) = dominators.natural_loop(latch) else { continue };
        let group = Metadata::distinct();
        let is_shared =
            |access: &Value| access.is_plain_access() && !access.operands().iter().any(|p| private.contains(p));
        for access in blocks.into_iter().flat_map(Block::instructions).filter(is_shared) {
            join_group(access, group);
        }
        super::set_loop_properties(latch, |all| all.push(Metadata::property("llvm.loop.parallel_accesses", &[group])));
    }
}

fn join_group(access: Value, group: Metadata) {
    const KIND: &str = "llvm.access.group";
    let groups = access.metadata(KIND).map_or(group, |old| {
        let listed: Vec<_> = old.operands().into_iter().flatten().collect();
        Metadata::node(&[if listed.is_empty() { vec![old] } else { listed }, vec![group]].concat())
    });
    access.set_metadata(KIND, Some(groups));
}

/// Every pointer into the function's private memory, or `None` if one may be hidden in memory or in a callee.
pub fn private_pointers(function: Function) -> Option<HashSet<Value>> {
    let is_private =
        |value: &Value| value.is_alloca() || value.callee_name().as_deref() == Some("__ferry_private_alloc");
    let mut pending: Vec<_> = function.instructions().into_iter().filter(is_private).collect();
    let mut pointers: HashSet<_> = pending.iter().copied().collect();
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let keeps_nothing = |callee: String| callee.starts_with("llvm.") || callee.starts_with("__ferry_");
            match user.opcode()? {
                Opcode::LLVMGetElementPtr | Opcode::LLVMPHI | Opcode::LLVMSelect => {
                    pending.extend(pointers.insert(user).then_some(user));
                }
                Opcode::LLVMLoad | Opcode::LLVMICmp => {}
                Opcode::LLVMStore if user.operand(0) != pointer => {}
                _ if user.callee_name().is_some_and(keeps_nothing) && !user.ty().is_pointer() => {}
                _ => return None,
            }
        }
    }
    Some(pointers)
}
