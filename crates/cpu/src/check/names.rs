//! Gives the checker the names and lines that no clause has: those of a call such as `acc_copyin`, and those of the
//! pointers that a kernel is given.

use ferry_diag::Location;
use ferry_llvm::{Builder, Module, Opcode, Value};
use ferry_middle::{display_name, location};

use super::{after_return, call};

/// Parts of the names of the routines that map, allocate or copy.
const VERBS: [&str; 9] = ["copy", "cpy", "create", "alloc", "free", "delete", "update", "map_data", "associate"];

/// The name of the array that the value is the start of, or of the pointer variable that it was read from.
fn variable(value: Value) -> Option<String> {
    let starts_array = value.is(Opcode::LLVMGetElementPtr) && value.operands()[1..].iter().all(|index| index.is_zero());
    let holder = if value.is_load() || starts_array { value.operand(0) } else { value };
    let name = Some(holder).filter(|holder| holder.is_alloca() || holder.is_variable())?.name();
    Some(display_name(name.strip_suffix(".addr").unwrap_or(&name))).filter(|name| !name.is_empty())
}

/// Flang keeps no names, so this reads the call's first argument in the source, if that is a plain variable.
fn first_argument(at: &Location, routine: &str) -> Option<String> {
    let text = std::fs::read(&at.file).ok()?;
    let line = String::from_utf8_lossy(text.split(|&byte| byte == b'\n').nth(at.line as usize - 1)?).to_lowercase();
    let arguments = line.split_once("call ")?.1.trim_start().strip_prefix(routine)?.trim_start().strip_prefix('(')?;
    let first = arguments.split([',', ')']).next()?.trim();
    first.chars().all(|c| c.is_alphanumeric() || "_%".contains(c)).then(|| first.to_owned())
}

/// Variables must still be in memory.
pub fn mark(module: &Module) {
    for argument in module.calls_of("__ferry_op_arg_address") {
        let pointer = argument.operand(1);
        if let Some(name) = variable(pointer).filter(|_| pointer.is_load()) {
            call(module, &Builder::before(argument), "pointer", &[module.add_text(&name), pointer]);
        }
    }
    for routine in module.functions().into_iter().filter(|function| function.is_declaration()) {
        let symbol = routine.name();
        let start = symbol.find("acc_").or(symbol.find("omp_target_")).filter(|_| symbol.starts_with("__ferry_"));
        let Some(name) = start.map(|at| &symbol[at..]).filter(|it| VERBS.iter().any(|verb| it.contains(verb))) else {
            continue;
        };
        for site in routine.calls() {
            let Some((at, after)) = location(site).zip(after_return(site)) else { continue };
            let data = match name.contains("alloc") {
                true => site.users().into_iter().find(|user| user.is_store()).map(|store| store.operand(1)),
                false => site.arguments().first().copied(),
            };
            let data = data.and_then(variable).or_else(|| first_argument(&at, name));
            let data = data.map_or(Value::null(), |name| module.add_text(&name));
            let text = module.add_text(&format!("{}:{}:0: {name}", at.file, at.line));
            call(module, &Builder::before(site), "routine", &[text, data]);
            call(module, &after, "routine", &[Value::null(); 2]);
        }
    }
}
