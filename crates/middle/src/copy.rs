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

/// The words of C text that start as the standards' names do.
fn standard_names(text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let starts = ["omp_", "acc_"].into_iter().flat_map(|start| text.match_indices(start));
    let starts = starts.filter(move |&(at, _)| text[..at].chars().next_back().is_none_or(is_gap));
    starts.filter_map(move |(at, _)| text[at..].split(is_gap).next())
}

fn routines() -> HashSet<&'static str> {
    const HEADERS: [&str; 2] = [include_str!("../../../include/omp.h"), include_str!("../../../include/openacc.h")];
    HEADERS.into_iter().flat_map(standard_names).collect()
}

/// Whether preprocessed C text declares one of the routines without the headers, so that only [`crate::split`] can
/// give it its symbol.
pub fn declares_own_routines(text: &str) -> bool {
    let routines = routines();
    !text.contains("\"__ferry_\"") && standard_names(text).any(|name| routines.contains(name))
}

/// Renames the routines of `omp.h` and `openacc.h` that a program declares for itself, as those headers do, so that
/// they never meet another runtime's.
pub(crate) fn rename_routines(module: &Module) {
    let routines = routines();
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
