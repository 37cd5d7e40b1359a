//! Removes what Flang adds to a function's frame but the code does not need, and that a kernel could not take along.

use ferry_llvm::{Builder, Function, Module, Opcode, Place, Type, Value};

pub fn simplify(module: &Module) {
    for function in module.definitions() {
        drop_idle_stack_marks(function);
        unshare_constant_descriptors(function);
    }
    drop_idle_host_links(module);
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

/// If one internal procedure uses its host's variables, Flang passes their addresses to all.
fn drop_idle_host_links(module: &Module) {
    let link = |function: Function| {
        let index = function.parameters().len().checked_sub(1)?;
        function.attribute(Place::Parameter(index), "nest").map(|_| (function, index))
    };
    let mut linked: Vec<_> = module.definitions().into_iter().filter_map(link).collect();
    while let Some(at) = linked.iter().position(|&(function, index)| !function.parameters()[index].is_used()) {
        let (function, index) = linked.swap_remove(at);
        function.calls().into_iter().for_each(|call| call.set_operand(index, Value::null()));
    }
}
