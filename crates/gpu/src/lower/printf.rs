//! `printf(format, a, b)` becomes CUDA's `vprintf(format, &(struct { A; B; }){a, b})`.

use ferry_llvm::{Builder, Module, Type, Value};

use crate::library::PRINT;

/// The functions, each with the position of its format.
const PRINTERS: [(&str, usize); 2] = [("printf", 0), ("__printf_chk", 1)];

/// Where the format is, if the instruction calls `printf`.
pub fn format_position(instruction: Value) -> Option<usize> {
    let name = instruction.callee().filter(|callee| callee.is_declaration())?.name();
    let &(_, position) = PRINTERS.iter().find(|(printer, _)| *printer == name)?;
    instruction.arguments().get(position).is_some_and(|format| format.ty().is_pointer()).then_some(position)
}

pub fn lower(module: &Module) {
    for call in PRINTERS.iter().flat_map(|(name, _)| module.calls_of(name)) {
        let Some(position) = format_position(call) else { continue };
        let (builder, values) = (Builder::before(call), call.arguments().split_off(position + 1));
        let layout = Type::structure(&values.iter().map(|value| value.ty()).collect::<Vec<_>>());
        let buffer = if values.is_empty() { Value::null() } else { call.function().add_local(layout) };
        if buffer.is_alloca() {
            buffer.set_alignment(module.align_of(layout).max(8));
        }
        for (index, value) in values.into_iter().enumerate() {
            builder.store(value, builder.field(layout, buffer, index));
        }
        call.replace_with(module.call(&builder, PRINT, Type::i32(), &[call.operand(position), buffer]));
    }
}
