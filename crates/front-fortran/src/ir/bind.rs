//! OpenACC's `bind`: in some copies of the code, a call goes to another procedure.

use ferry_llvm::{Builder, Module, Opcode, Type, Value};

/// Whether this copy of the code has its bit in `copies`.
pub fn is_any_copy(module: &Module, builder: &Builder, copies: u32) -> Value {
    let copy = module.call(builder, "__ferry_mark_copy", Type::i32(), &[]);
    let bit = builder.binary(Opcode::LLVMShl, Type::i32().constant(1), copy);
    builder.is_not_zero(builder.binary(Opcode::LLVMAnd, bit, Type::i32().constant(copies.into())))
}

/// Each of `bindings` is a procedure's name in IR, that of the other one, and a bit for each copy that calls the other.
/// A quoted name may be that of an external procedure, less its underscore.
pub fn redirect(module: &Module, bindings: &[(String, String, u32)]) {
    // Once a call has a choice of procedures, it is no longer found by name.
    let calls: Vec<_> = bindings.iter().map(|(own, ..)| module.calls_of(own)).collect();
    for ((_, bound, copies), calls) in bindings.iter().zip(calls) {
        for call in calls {
            let target = module.function(bound).or_else(|| module.function(&format!("{}_", bound.to_lowercase())));
            let target = target.unwrap_or_else(|| module.declare(bound, call.called_type()));
            let builder = Builder::before(call);
            let is_bound = is_any_copy(module, &builder, *copies);
            call.called_value().into_iter().for_each(|own| call.set_callee(builder.select(is_bound, *target, own)));
        }
    }
}
