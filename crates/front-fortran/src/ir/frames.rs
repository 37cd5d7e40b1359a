//! Removes what Flang adds to a function's frame but the code does not need, and that a kernel could not take along.

use ferry_llvm::{Builder, Function, Module, Opcode, Type, Value};

pub fn simplify(module: &Module) {
    for function in module.definitions() {
        give_sizes_to_types(function);
        drop_idle_stack_marks(function);
        unshare_constant_descriptors(function);
    }
}

/// A temporary such as that of `'a' // b` is a count of bytes, and the middle end gives a region only single objects.
fn give_sizes_to_types(function: Function) {
    for slot in function.entry().instructions().into_iter().filter(|it| it.is_alloca()) {
        if let Some(count) = slot.operand(0).as_int().filter(|&count| count != 1) {
            let array = Builder::before(slot).alloca(slot.allocated_type().array(count.max(0) as u64));
            array.set_alignment(slot.alignment());
            slot.replace_with(array);
        }
    }
}

/// Flang builds a constant descriptor, such as that of `null()`, once for all its uses, in a kernel or not.
fn unshare_constant_descriptors(function: Function) {
    let is_descriptor = |ty: Type| {
        ty.length().is_none() && ty.parts().starts_with(&[Type::ptr(), Type::i64(), Type::i32(), Type::i8()])
    };
    for slot in
        function.entry().instructions().into_iter().filter(|it| it.is_alloca() && is_descriptor(it.allocated_type()))
    {
        let (stores, readers): (Vec<_>, Vec<_>) = slot.users().into_iter().partition(|user| user.is(Opcode::LLVMStore));
        let &[store] = &stores[..] else { continue };
        let value = store.operand(0);
        let overwrites =
            |it: &Value| it.callee_name().is_some_and(|name| name.starts_with("llvm.mem")) && it.operand(0) == slot;
        if value.is_instruction() || readers.iter().any(|reader| !reader.is_call() || overwrites(reader)) {
            continue;
        }
        for reader in readers.into_iter().filter(|reader| reader.block() != store.block()) {
            let own = function.add_local(slot.allocated_type());
            Builder::before(reader).store(value, own);
            reader.map_operands(|operand| (operand == slot).then_some(own));
        }
    }
}

/// Every `block` saves and restores the stack pointer, though few allocate anything between.
fn drop_idle_stack_marks(function: Function) {
    let instructions = function.instructions();
    let is_dynamic =
        |it: &Value| it.is_alloca() && (it.block() != function.entry() || it.operand(0).as_int().is_none());
    let dynamic: Vec<_> = (0..instructions.len()).filter(|&at| is_dynamic(&instructions[at])).collect();
    let position: std::collections::HashMap<_, _> = instructions.iter().enumerate().map(|(at, &it)| (it, at)).collect();
    let is_save = |(_, it): &(usize, &Value)| it.callee_name().is_some_and(|name| name.starts_with("llvm.stacksave"));
    let saves: Vec<_> = instructions.iter().enumerate().filter(is_save).collect();
    for (start, &save) in saves {
        let restores = save.users();
        let end = restores.iter().map(|restore| position[restore]).max().unwrap_or(start);
        if !dynamic.iter().any(|at| (start..end).contains(at)) && restores.iter().all(|it| it.is_call()) {
            restores.into_iter().chain([save]).for_each(Value::erase);
        }
    }
}
