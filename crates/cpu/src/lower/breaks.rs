//! Keeps a function of thousands of directives from becoming one basic block, on which LLVM's register allocator takes
//! time in proportion to the square of its length.

use ferry_llvm::{Builder, Module, Type, Value};

/// A directive makes about eight.
const RUNTIME_CALLS_IN_A_BLOCK: usize = 400;

/// Puts in branches that are never taken, and that the optimiser cannot remove.
pub fn insert(module: &Module) {
    let is_runtime_call = |call: &Value| call.callee_name().is_some_and(|name| name.starts_with("__ferry_"));
    for function in module.definitions() {
        let calls = function.instructions().into_iter().filter(is_runtime_call);
        for call in calls.step_by(RUNTIME_CALLS_IN_A_BLOCK).skip(1) {
            let slot = function.add_local(Type::i32());
            Builder::insert_before(call, |builder| {
                builder.store(Value::i32(0), slot);
                let zero = builder.load(Type::i32(), slot);
                zero.set_volatile();
                builder
                    .if_then(builder.is_not_zero(zero), || _ = builder.call(module.intrinsic("llvm.trap", &[]), &[]));
            });
        }
    }
}
