//! `kernel(const u64 *slots)` becomes `kernel(slot0, slot1, ...)`, as a GPU's driver passes them. A slot that is read
//! as an address becomes a pointer, which tells the back end that it points to global memory.

use ferry_llvm::{Builder, Function, Module, Opcode, Rescoper, Type, Value};
use ferry_middle::kernel_slots;

pub fn take_slots_as_parameters(module: &Module, body: Function) {
    let mut types = vec![Type::i64(); kernel_slots(body) as usize];
    for load in body.instructions().into_iter().filter(|load| load.is_load() && is_address(*load)) {
        if let Some(ty) =
            slot_number(module, load.operand(0), body.parameters()[0]).and_then(|slot| types.get_mut(slot))
        {
            *ty = Type::ptr();
        }
    }

    let name = body.name();
    body.set_name(&format!("{name}.body"));
    body.internalize();
    let kernel = module.add_function(&name, Type::void().function(&types));
    kernel.copy_attributes(*body, 0);
    ["noinline", "alwaysinline"].into_iter().for_each(|flag| kernel.remove_flag(flag));
    body.always_inline();
    Rescoper::new(module, body, kernel, body.source_line().map_or(0, |at| at.line));

    let builder = Builder::at_end(kernel.append_block());
    let slots = builder.alloca(Type::i64().array(types.len() as u64));
    for (slot, parameter) in kernel.parameters().into_iter().enumerate() {
        builder.store(parameter, builder.address(Type::i64(), slots, &[Value::i64(slot as i64)]));
    }
    builder.call(body, &[slots]);
    builder.ret(None);
}

fn is_address(value: Value) -> bool {
    value.ty().is_pointer() || value.users().into_iter().any(|user| user.is(Opcode::LLVMIntToPtr))
}

fn slot_number(module: &Module, address: Value, slots: Value) -> Option<usize> {
    match address.operands()[..] {
        _ if address == slots => Some(0),
        [base, index] if base == slots => {
            Some(index.as_int()? as usize * module.size_of(address.stepped_type()) as usize / 8)
        }
        _ => None,
    }
}
