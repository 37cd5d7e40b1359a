//! Cuts an internal procedure's link to its host's variables where it uses none, so that a kernel can call it.
//!
//! If one internal procedure uses any, Flang passes the addresses of them all to every one, which unpacks them on entry.

use std::collections::HashMap;

use ferry_llvm::{Function, Module, Opcode, Place, Value};

fn link_position(function: Function) -> Option<usize> {
    (0..function.parameters().len()).find(|&at| function.attribute(Place::Parameter(at), "nest").is_some())
}

/// The position of the link in each procedure that at most passes it on to others like it, by name.
fn idle_links(module: &Module) -> Result<HashMap<String, usize>, String> {
    let linked = |function: Function| Some((function.name(), link_position(function)?));
    let mut idle: HashMap<_, _> = module.definitions().into_iter().filter_map(linked).collect();
    if idle.is_empty() {
        return Ok(idle);
    }
    let trial = module.clone();
    trial.definitions().into_iter().filter(|it| !idle.contains_key(&it.name())).for_each(Function::delete_body);
    trial.run_passes("function(sroa,early-cse,instsimplify,dse,adce)", None)?;
    let is_used = |name: &str, idle: &HashMap<String, usize>| {
        let passes_on = |user: Value| user.callee_name().is_some_and(|callee| idle.contains_key(&callee));
        trial.function(name).is_some_and(|it| !it.parameters()[idle[name]].users().into_iter().all(passes_on))
    };
    while let Some(name) = idle.keys().find(|name| is_used(name, &idle)).cloned() {
        idle.remove(&name);
    }
    Ok(idle)
}

pub fn drop_idle_links(module: &Module) -> Result<(), String> {
    let idle = idle_links(module)?;
    for (function, at) in module.definitions().into_iter().filter_map(|it| Some((it, *idle.get(&it.name())?))) {
        let link = function.parameters()[at];
        if let Some(field) = link.users().into_iter().find(|user| user.is(Opcode::LLVMGetElementPtr)) {
            link.replace_uses_with(module.add_constant("ferry.no.host", field.stepped_type().zero()));
        }
        function.calls().into_iter().for_each(|call| call.set_operand(at, Value::null()));
    }
    Ok(())
}
