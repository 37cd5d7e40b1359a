//! Calls through host addresses: of functions declared `indirect`, and of the vtables in mapped objects.

use ferry_llvm::{Attribute, Builder, Function, Module, Opcode, Place, Type, Value};

use super::bindings;

/// `ptr (ptr)`: the device's address for a host function's or vtable's, and any other address unchanged. A back end
/// defines it.
pub const TRANSLATE: &str = "__ferry_translate";

fn is_indirect_call(instruction: Value) -> bool {
    instruction.called_value().is_some_and(|callee| callee.is_instruction() || callee.is_argument())
}

/// The load of an object's vtable pointer, if `instruction` reads a virtual function or a virtual base's offset.
fn vtable_pointer(instruction: Value) -> Option<Value> {
    let slot = instruction.is_load().then(|| instruction.operand(0))?;
    let table = slot.is(Opcode::LLVMGetElementPtr).then(|| slot.operand(0)).filter(|table| table.is_load())?;
    let object = table.operand(0);
    let calls_it = |call: &Value| {
        call.called_value() == Some(instruction) && call.arguments().iter().take(2).any(|&this| this == object)
    };
    let offsets_it = |user: &Value| user.is(Opcode::LLVMGetElementPtr) && user.operand(0) == object;
    let is_before_table = slot.operand(1).as_int().is_some_and(|offset| offset < 0);
    let users = instruction.users();
    (users.iter().any(calls_it) || is_before_table && users.iter().any(offsets_it)).then_some(table)
}

pub fn uses_vtables(function: Function) -> bool {
    function.instructions().into_iter().any(|it| vtable_pointer(it).is_some() || bindings::needs_dynamic_type(it))
}

/// Passes each vtable pointer, and each other pointer that is called, through [`TRANSLATE`].
pub fn translate_addresses(module: &Module) {
    let translate = module.declare(TRANSLATE, Type::ptr().function(&[Type::ptr()]));
    translate.add_attribute(Place::Function, Attribute::no_memory());
    translate.add_flag("willreturn");
    let through = |user: Value, index: usize| {
        user.set_operand(index, Builder::before(user).call(translate, &[user.operand(index)]));
    };
    let instructions: Vec<_> = module.definitions().into_iter().flat_map(Function::instructions).collect();
    let is_virtual = |call: &Value| {
        call.called_value().and_then(vtable_pointer).is_some() || bindings::dispatched_slot(*call).is_some()
    };
    for &call in instructions.iter().filter(|&&call| is_indirect_call(call) && !is_virtual(&call)) {
        through(call, call.operand_count() - 1);
    }
    bindings::translate_types(module, &instructions, translate);
    for load in instructions.into_iter().filter(|&load| vtable_pointer(load).is_some()) {
        through(load.operand(0), 0);
    }
}
