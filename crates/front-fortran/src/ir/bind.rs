//! OpenACC's `bind`: in every copy of the code but the host's, a call goes to another procedure.

use ferry_llvm::{Builder, Module, Type};

/// `own` and `bound` are names in IR. A quoted name may be that of an external procedure, less its underscore.
pub fn redirect(module: &Module, own: &str, bound: &str) {
    for call in module.calls_of(own) {
        let target = module.function(bound).or_else(|| module.function(&format!("{}_", bound.to_lowercase())));
        let target = target.unwrap_or_else(|| module.declare(bound, call.called_type()));
        let builder = Builder::before(call);
        let is_device = builder.is_not_zero(module.call(&builder, "__ferry_mark_copy", Type::i32(), &[]));
        call.called_value().into_iter().for_each(|own| call.set_callee(builder.select(is_device, *target, own)));
    }
}
