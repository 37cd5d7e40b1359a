//! An exception may not leave a region. One that tries ends in `std::terminate`, which says what was thrown.

use ferry_llvm::{Block, Builder, Function, Module, Opcode, Type, Value};
use ferry_middle::kernel_site;

const PERSONALITY: &str = "__gxx_personality_v0";

pub fn terminate_at_regions(module: &Module) {
    // Only a file that already needs the C++ library may be given calls into it.
    let needs_library = |name: String| name == PERSONALITY || name == "__cxa_throw" || name.starts_with("_ZSt");
    if !module.functions().into_iter().any(|function| function.is_declaration() && needs_library(function.name())) {
        return;
    }
    let personality = *module.declare(PERSONALITY, Type::i32().variadic_function(&[]));
    for body in module.definitions().into_iter().filter(|&function| kernel_site(function).is_some()) {
        let calls: Vec<_> = body.instructions().into_iter().filter(|&call| may_throw(call)).collect();
        if !calls.is_empty() && body.personality().is_none_or(|own| own == personality) {
            body.set_personality(Some(personality));
            let handler = terminating_handler(module, body);
            // Last first, so that no instruction changes block twice.
            calls.into_iter().rev().for_each(|call| call.unwind_to(handler));
        }
    }
}

fn may_throw(call: Value) -> bool {
    let is_quiet = |callee: Function| {
        callee.has_flag("nounwind") || callee.is_intrinsic() || callee.name().starts_with("__ferry_")
    };
    let is_plain_call = call.is(Opcode::LLVMCall) && !call.called_value().is_some_and(Value::is_inline_asm);
    is_plain_call && !call.has_flag("nounwind") && !call.callee().is_some_and(is_quiet)
}

fn terminating_handler(module: &Module, body: Function) -> Block {
    let builder = Builder::at_end(body.append_block());
    module.call(&builder, "__cxa_begin_catch", Type::ptr(), &[builder.extract(builder.catch_all(), 0)]);
    module.call(&builder, "_ZSt9terminatev", Type::void(), &[]);
    builder.unreachable().block()
}
