//! Replacing a global by a value that is computed at run time.

use ferry_llvm::{Builder, Function, Opcode, Value};

/// Rewrites the operands of `instruction` that mention a global for which `replacement` has an answer. Constant
/// expressions and aggregates around it become instructions. A replacement must dominate the instruction.
pub fn substitute(instruction: Value, replacement: &mut impl FnMut(Value) -> Option<Value>) {
    for (index, operand) in instruction.operands().into_iter().enumerate() {
        let at = || if instruction.is_phi() { instruction.incoming()[index].1.terminator() } else { Some(instruction) };
        if let Some(new) = rebuild(operand, &at, replacement) {
            instruction.set_operand(index, new);
        }
    }
}

fn rebuild(
    value: Value,
    at: &impl Fn() -> Option<Value>,
    replacement: &mut impl FnMut(Value) -> Option<Value>,
) -> Option<Value> {
    if value.is_global() || !value.is_constant() {
        return replacement(value);
    }
    let old = value.operands();
    let new: Vec<_> = old.iter().map(|&operand| rebuild(operand, at, replacement)).collect();
    if new.iter().all(Option::is_none) {
        return None;
    }
    let parts: Vec<_> = new.into_iter().zip(old).map(|(new, old)| new.unwrap_or(old)).collect();
    let builder = Builder::before(at()?);
    Some(match (value.opcode(), parts.as_slice()) {
        (Some(Opcode::LLVMGetElementPtr), [base, indices @ ..]) => {
            builder.address(value.stepped_type(), *base, indices)
        }
        (Some(cast), &[operand]) => builder.cast(cast, operand, value.ty()),
        (Some(operation), &[left, right]) => builder.binary(operation, left, right),
        _ => parts.iter().enumerate().fold(value.ty().poison(), |all, (at, &part)| builder.insert_value(all, part, at)),
    })
}

/// In `function`, replaces each global that `chosen` accepts by what `address` computes once, on entry.
pub fn compute_on_entry(
    function: Function,
    chosen: impl Fn(Value) -> bool,
    mut address: impl FnMut(&Builder, Value) -> Value,
) {
    let mut computed = std::collections::HashMap::new();
    let mut replacement = |global: Value| {
        let compute = || address(&Builder::at_start(function.entry()), global);
        (global.is_global() && chosen(global)).then(|| *computed.entry(global).or_insert_with(compute))
    };
    function.instructions().into_iter().for_each(|instruction| substitute(instruction, &mut replacement));
}
