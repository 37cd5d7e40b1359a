//! `-fsanitize=offload`: adds the calls of [`ferry_abi::check`] to outlined, unoptimised code.
//!
//! ```text
//! store double %x, ptr %p    →    call void @__ferry_check_device_write(ptr @place, ptr %p, i64 8)
//!                                 store double %x, ptr %p
//! ```

mod accesses;
mod objects;
mod races;

use std::collections::HashMap;

use ferry_abi::check::AccessFlags;
use ferry_llvm::{Builder, Function, Module, Type, Value};
use ferry_middle::{Result, internal_error, location};

/// The checker starts before any constructor of the program's own.
const START_PRIORITY: i32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Host,
    Device,
}

pub fn host(module: &Module) -> Result<()> {
    instrument(module, Side::Host)?;
    let start = module.declare("__ferry_check_start", Type::void().function(&[]));
    module.extend_list("llvm.global_ctors", &[Value::structure(&[Value::i32(START_PRIORITY), *start, Value::null()])]);
    Ok(())
}

pub fn device(module: &Module) -> Result<()> {
    instrument(module, Side::Device)?;
    races::mark(module);
    Ok(())
}

fn instrument(module: &Module, side: Side) -> Result<()> {
    // Variables that live in registers need no check.
    module.run_passes("function(sroa<preserve-cfg>)", None).map_err(internal_error)?;
    let mut emitter = Emitter { module, side, texts: HashMap::new() };
    for function in module.definitions().into_iter().filter(|function| !function.has_flag("naked")) {
        emitter.function(function);
    }
    Ok(())
}

struct Emitter<'a> {
    module: &'a Module,
    side: Side,
    texts: HashMap<String, Value>,
}

impl Emitter<'_> {
    fn function(&mut self, function: Function) {
        let instructions = function.instructions();
        // The calls that are added would make every variable seem to escape.
        let hidden = instructions.iter().copied().filter(|&local| accesses::is_hidden(local)).collect();
        let objects = objects::mappable_locals(&instructions);
        for instruction in instructions {
            self.accesses(instruction, &hidden);
            self.objects(instruction, &objects);
        }
    }

    /// A [`ferry_abi::check::Place`] for the instruction.
    fn place(&mut self, instruction: Value, element: u64, flags: AccessFlags) -> Value {
        let at = location(instruction).or_else(|| location(*instruction.function()));
        let text = at.map_or("<unknown>".to_owned(), |at| format!("{}:{}", at.file, at.line));
        let text = *self.texts.entry(text).or_insert_with_key(|text| self.module.add_text(text));
        let [flags, number] = [flags.bits().into(), 0].map(|field| Type::int(16).constant(field));
        let contents = Value::structure(&[text, Value::i32(element.try_into().unwrap_or(0)), flags, number]);
        let place = self.module.add_variable("ferry.place", contents.ty());
        place.set_initializer(contents);
        place.internalize();

        place
    }
}

/// Calls `__ferry_check_NAME`.
fn call(module: &Module, builder: &Builder, name: &str, arguments: &[Value]) {
    module.call(builder, &format!("__ferry_check_{name}"), Type::void(), arguments).add_flag("nounwind");
}

/// A builder for what follows a call once it has returned, if there is such a place.
fn after_return(call: Value) -> Option<Builder> {
    if !call.is_terminator() {
        return Some(Builder::after(call));
    }
    let next = *call.block().successors().first()?;
    (next.predecessors().len() == 1).then(|| Builder::at_start(next))
}
