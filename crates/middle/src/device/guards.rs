//! Removing the code that a device cannot reach, before what is left is judged.
//!
//! ```text
//! static bool on(acc_device_t type) { return acc_on_device(type); }
//! bool at_home = on(acc_device_host);
//! if (at_home) log_to_file(x);              =>   nothing
//! ```
//!
//! Only functions that lead to something which the device lacks are changed. The others stay as they were compiled,
//! for the optimiser or the debugger.

use std::collections::HashSet;

use ferry_llvm::{Function, Module, Value};

use crate::{Region, references};

/// How many wrappers and regions may lie between a question and the branch on its answer.
const ROUNDS: usize = 8;
/// The most unoptimised instructions in a function that is inlined in order to learn its result.
const SMALL: usize = 200;

/// Folds constants, through variables, small functions and regions, into the branches around each instruction that
/// `is_refused` accepts. Whatever no other image or table can call must be local to the module.
pub fn fold_guards(module: &Module, is_refused: impl Fn(Value) -> bool) -> Result<(), String> {
    for _ in 0..ROUNDS {
        let leading = functions_leading_to(module, &is_refused);
        if leading.is_empty() {
            break;
        }
        let functions: Vec<_> = module.definitions().into_iter().filter(|it| leading.contains(it)).collect();
        let names: Vec<_> = functions.iter().map(|function| function.name()).collect();
        for call in functions.into_iter().flat_map(Function::instructions) {
            // A function that leads there stays a function, so that a message can show the chain of calls.
            if call.callee().is_some_and(|callee| !leading.contains(&callee) && is_small(callee)) {
                call.remove_flag("noinline");
                call.add_flag("alwaysinline");
            }
        }
        module.run_passes("always-inline", None)?;
        let functions: Vec<_> = names.iter().filter_map(|name| module.function(name)).collect();
        propagate_constants(module, &functions)?;
        module.run_passes("globaldce", None)?;
    }
    Ok(())
}

fn is_small(function: Function) -> bool {
    !function.is_declaration() && function.instructions().len() <= SMALL && Region::within(function).is_empty()
}

/// The functions that hold a refused instruction, and those that mention one of these.
fn functions_leading_to(module: &Module, is_refused: &impl Fn(Value) -> bool) -> HashSet<Function> {
    let (holding, others): (Vec<_>, Vec<_>) =
        module.definitions().into_iter().partition(|function| function.instructions().into_iter().any(is_refused));
    let mut found: HashSet<_> = holding.into_iter().collect();
    if found.is_empty() {
        return found;
    }
    let mentioned = |function: Function| -> Vec<_> {
        references(*function).into_iter().filter_map(|(used, _)| used.as_function()).collect()
    };
    let others: Vec<_> = others.into_iter().map(|function| (function, mentioned(function))).collect();
    loop {
        let known = found.len();
        for (function, used) in &others {
            if used.iter().any(|used| found.contains(used)) {
                found.insert(*function);
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

fn propagate_constants(module: &Module, functions: &[Function]) -> Result<(), String> {
    let unoptimised: Vec<_> = functions.iter().filter(|function| function.has_flag("optnone")).collect();
    for function in functions {
        function.remove_flag("optnone");
        function.run_passes("sroa,sccp", None)?;
        function.remove_unreachable_blocks();
        Region::within(*function).iter().for_each(pass_constant_live_ins);
    }
    module.run_passes("ipsccp", None)?;
    unoptimised.into_iter().for_each(|function| function.add_flag("optnone"));
    Ok(())
}

fn pass_constant_live_ins(region: &Region) {
    if region.body.users().len() > 1 {
        return;
    }
    for (&value, parameter) in region.live_ins.iter().zip(region.live_parameters()) {
        if value.as_int().is_some() {
            parameter.replace_uses_with(value);
        }
    }
}
