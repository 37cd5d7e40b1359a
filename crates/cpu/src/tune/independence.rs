//! Passes on a loop's promise that its iterations are independent, where that holds of the IR too.
//!
//! The promise covers shared memory. But one stack slot serves as every iteration's private variable, so iterations
//! do depend on each other through any such variable that is still in memory.

use std::collections::HashSet;

use ferry_llvm::{Block, Function, Metadata, Opcode, Value};
use ferry_middle::flow::Dominators;

use super::split::PER_THREAD;

/// The name of the loop property that lowering leaves.
pub const INDEPENDENT: &str = "ferry.independent";
const PARALLEL_ACCESSES: &str = "llvm.loop.parallel_accesses";

pub fn annotate(function: Function) {
    let latches = super::latches(function, INDEPENDENT);
    if latches.is_empty() {
        return;
    }
    let private = PrivateMemory::of(function);
    let dominators = Dominators::of(function);
    let is_new = |latch: Block| super::loop_property(latch, PARALLEL_ACCESSES).is_none();
    for (latch, _) in latches.into_iter().filter(|&(latch, _)| is_new(latch)) {
        let Some((_, blocks)) = dominators.natural_loop(latch) else { continue };
        let group = Metadata::distinct();
        let is_shared = |access: &Value| {
            access.is_plain_access() && access.accessed_pointer().is_some_and(|pointer| !private.may_hold(pointer))
        };
        for access in blocks.into_iter().flat_map(Block::instructions).filter(is_shared) {
            join_group(access, group);
        }
        super::set_loop_properties(latch, |all| all.push(Metadata::property(PARALLEL_ACCESSES, &[group])));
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

/// A function's own variables.
pub struct PrivateMemory {
    /// The pointers that are derived from their addresses.
    pointers: HashSet<Value>,
    /// If an address may be hidden in memory or in a callee, the pointers that were loaded before it could be.
    earlier_loads: Option<HashSet<Value>>,
}

impl PrivateMemory {
    pub fn of(function: Function) -> Self {
        let is_private = |value: &Value| {
            (value.is_alloca() && value.metadata(PER_THREAD).is_none())
                || value.callee_name().as_deref() == Some("__ferry_private_alloc")
        };
        let mut pending: Vec<_> = function.instructions().into_iter().filter(is_private).collect();
        let mut pointers: HashSet<_> = pending.iter().copied().collect();
        let mut escapes = HashSet::new();
        while let Some(pointer) = pending.pop() {
            for user in pointer.users() {
                let keeps_nothing = |callee: String| callee.starts_with("llvm.") || callee.starts_with("__ferry_");
                match user.opcode() {
                    Some(Opcode::LLVMGetElementPtr | Opcode::LLVMPHI | Opcode::LLVMSelect) => {
                        if pointers.insert(user) {
                            pending.push(user);
                        }
                    }
                    Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => {}
                    Some(Opcode::LLVMStore) if user.operand(0) != pointer => {}
                    _ if user.callee_name().is_some_and(keeps_nothing) && !user.ty().is_pointer() => {}
                    _ => _ = escapes.insert(user),
                }
            }
        }
        let earlier = function.entry().instructions().into_iter().take_while(|it| !escapes.contains(it));
        let earlier_loads = (!escapes.is_empty()).then(|| earlier.filter(|it| it.is_load()).collect());
        Self { pointers, earlier_loads }
    }

    pub fn may_hold(&self, pointer: Value) -> bool {
        let base = pointer.base_pointer();
        let may_be_hidden = |earlier: &HashSet<Value>| base.is_instruction() && !earlier.contains(&base);
        self.pointers.contains(&pointer) || self.earlier_loads.as_ref().is_some_and(may_be_hidden)
    }
}
