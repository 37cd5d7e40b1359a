//! Hands conversions between floating point and integers of more than 64 bits to the runtime. The back end would ask
//! for a library that does not exist.

use ferry_llvm::{Builder, Function, Opcode, Type, Value};

use crate::library::Unit;

/// The widest integer that can be converted.
pub const MAX_BITS: u32 = 128;

/// The width of the integer, if the instruction converts between one and floating point.
pub fn converted_bits(instruction: Value) -> Option<u32> {
    match instruction.opcode()? {
        Opcode::LLVMSIToFP | Opcode::LLVMUIToFP => instruction.operand(0).ty().int_bits(),
        Opcode::LLVMFPToSI | Opcode::LLVMFPToUI => instruction.ty().int_bits(),
        _ => None,
    }
}

pub fn lower(unit: &Unit) {
    let instructions = unit.module.definitions().into_iter().flat_map(Function::instructions);
    for conversion in instructions.filter(|&instruction| converted_bits(instruction) > Some(64)) {
        let (builder, value, ty) = (Builder::before(conversion), conversion.operand(0), conversion.ty());
        let cast = |opcode, value: Value, to| if value.ty() == to { value } else { builder.cast(opcode, value, to) };
        conversion.replace_with(if ty.is_float() {
            let signed = conversion.is(Opcode::LLVMSIToFP);
            let name = if ty == Type::f32() { "__ferry_gpu_wide_to_float" } else { "__ferry_gpu_wide_to_double" };
            let arguments = [builder.resize(value, Type::int(MAX_BITS), signed), Value::i32(signed.into())];
            cast(Opcode::LLVMFPTrunc, unit.call(&builder, name, &arguments), ty)
        } else {
            let value = cast(Opcode::LLVMFPExt, value, Type::f64());
            builder.resize(unit.call(&builder, "__ferry_gpu_double_to_wide", &[value]), ty, false)
        });
    }
}
