//! Puts the blame for an access in a system header, such as one in `std::max` or `std::fill`, on the user's line.
//!
//! The headers' small functions are inlined first, and a location then leads outwards to the user's own file. Before a
//! call of a larger one, such as `std::sort`, the thread notes its line.

use std::collections::HashMap;

use ferry_llvm::{Function, Module, SourceLine, Value};
use ferry_middle::Region;

use super::Passed;

/// The most instructions that such a function may have, with those that are inlined into it.
const LARGEST: usize = 400;

fn is_system(at: &SourceLine) -> bool {
    let path = std::path::Path::new(&at.directory).join(&at.file);
    ["/usr/include", "/usr/lib"].iter().any(|folder| path.starts_with(folder)) || at.file.contains("/include/c++/")
}

/// The line that a report gives for the instruction.
pub fn blamed_line(instruction: Value) -> Option<SourceLine> {
    let lines = instruction.inlined_lines();
    let own = lines.iter().find(|at| !is_system(at)).or(lines.first()).cloned();
    own.or_else(|| instruction.function().source_line())
}

/// Whether no line of the user's can be blamed for the instruction.
pub fn is_in_header(instruction: Value) -> bool {
    blamed_line(instruction).is_some_and(|at| is_system(&at))
}

/// Whether the instruction is the user's call of a function of the headers.
pub fn enters_header(instruction: Value) -> bool {
    let callee = instruction.callee().filter(|callee| !callee.is_declaration());
    callee.and_then(|callee| callee.source_line()).is_some_and(|at| is_system(&at)) && !is_in_header(instruction)
}

/// Its size once its own callees are inlined, if it is to be inlined.
fn inlined_size(function: Function, known: &mut HashMap<Function, Option<usize>>) -> Option<usize> {
    if let Some(&size) = known.get(&function) {
        return size;
    }
    // A recursive call stays a call.
    known.insert(function, None);
    function.source_line().filter(|at| !function.is_declaration() && is_system(at))?;
    let size = function.instructions().into_iter().try_fold(0, |size, instruction| {
        let own = instruction.callee().and_then(|callee| inlined_size(callee, known)).unwrap_or(1);
        Some(size + own).filter(|&size| size <= LARGEST && Region::of(instruction).is_none())
    });
    known.insert(function, size);
    size
}

pub fn inline(module: &Module) -> Passed {
    let mut known = HashMap::new();
    let (small, others): (Vec<_>, Vec<_>) =
        module.definitions().into_iter().partition(|&function| inlined_size(function, &mut known).is_some());
    if small.is_empty() {
        return Ok(());
    }
    small.into_iter().for_each(Function::always_inline);
    // A function with a region in it cannot be inlined before that is lowered.
    let held: Vec<_> = others.into_iter().filter(|function| function.has_flag("alwaysinline")).collect();
    held.iter().for_each(|function| function.remove_flag("alwaysinline"));
    let names: Vec<_> = held.iter().map(|function| function.name()).collect();
    module.run_passes("always-inline,function(sroa<preserve-cfg>)", None)?;
    names.iter().filter_map(|name| module.function(name)).for_each(|function| function.add_flag("alwaysinline"));
    Ok(())
}
