//! Settling what depends on which copy of the code this is, and naming the standards' routines as Ferry's own.

use std::collections::HashSet;

use ferry_abi::parallel::CodeCopy;
use ferry_llvm::{Module, Value};

/// Makes `__ferry_mark_copy` a constant, and deletes the branches that it rules out, even in unoptimised functions.
pub fn fold_copy(module: &Module, copy: CodeCopy) -> Result<(), String> {
    let mut answers = vec![("__ferry_mark_copy", copy as i32)];
    if copy != CodeCopy::Host {
        answers.push(("__ferry_omp_is_initial_device", 0));
    }
    let mut changed = HashSet::new();
    for (name, answer) in answers {
        for call in module.calls_of(name) {
            changed.insert(call.function());
            call.without_unwind().replace_with(Value::i32(answer));
        }
    }
    for function in module.definitions().into_iter().filter(|function| changed.contains(function)) {
        function.run_passes("sccp", None)?;
        function.remove_unreachable_blocks();
    }
    Ok(())
}

/// Renames the routines of `omp.h` and `openacc.h` that a program declares for itself, as those headers do, so that
/// they never meet another runtime's.
pub(crate) fn rename_routines(module: &Module) {
    const HEADERS: [&str; 2] = [include_str!("../../../include/omp.h"), include_str!("../../../include/openacc.h")];
    let words = HEADERS.iter().flat_map(|header| header.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let routines: HashSet<_> = words.filter(|word| word.starts_with("omp_") || word.starts_with("acc_")).collect();
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let symbol = function.name();
        // Fortran adds an underscore in a call with no interface, and passes every argument by reference.
        let routine = symbol.strip_suffix('_').unwrap_or(&symbol);
        if routines.contains(routine) {
            let is_as_in_c = routine == symbol || routine.ends_with("_lock") || function.parameters().is_empty();
            let name = if is_as_in_c { format!("__ferry_{routine}") } else { format!("__ferry_fortran_{symbol}") };
            match module.function(&name) {
                Some(renamed) => function.replace_with(*renamed),
                None => function.set_name(&name),
            }
        }
    }
}
