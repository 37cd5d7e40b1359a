//! Finding the code that gives a device variable its first value at run time, so that each device runs it too.

use ferry_llvm::{Builder, Function, Module, Place, Type, Value};

use crate::{Reach, companion};

/// Clang makes one such function for each variable with a dynamic initialiser.
const INITIALIZER: &str = "__cxx_global_var_init";

/// The initialisers of the variables that `wanted` accepts, in the order in which the host runs them.
pub fn find(module: &Module, wanted: impl Fn(Value) -> bool) -> Vec<Function> {
    let list = module.variable("llvm.global_ctors").and_then(Value::initializer);
    let mut constructors = list.map(Value::elements).unwrap_or_default();
    constructors.sort_by_key(|entry| entry.operand(0).as_int());
    let is_caller = |global: Value| global.name().starts_with("_GLOBAL__");
    let called = constructors.iter().flat_map(|entry| Reach::through([entry.operand(1)], is_caller).globals);
    let initializers = called.filter(|global| global.name().starts_with(INITIALIZER)).filter_map(Value::as_function);
    initializers.filter(|initializer| initializer.instructions().into_iter().flat_map(written).any(&wanted)).collect()
}

/// The variables that an initialiser's instruction fills in.
fn written(instruction: Value) -> Vec<Value> {
    let pointers = if instruction.is_store() {
        vec![instruction.operand(1)]
    } else if instruction.is_phi() {
        // A loop constructs an array's elements.
        instruction.operands()
    } else if instruction.callee().is_some_and(fills_first_argument) {
        vec![instruction.operand(0)]
    } else {
        Vec::new()
    };
    pointers.into_iter().map(Value::base_pointer).filter(|pointer| pointer.is_variable()).collect()
}

fn fills_first_argument(callee: Function) -> bool {
    let name = callee.name();
    let is_constructor = name.starts_with("_ZN") && ["C1E", "C2E", "C1I", "C2I"].iter().any(|tag| name.contains(tag));
    is_constructor || name.starts_with("llvm.mem") || callee.attribute(Place::Parameter(0), "sret").is_some()
}

/// A kernel with no arguments that calls `initializers` in turn.
pub fn kernel(module: &Module, name: &str, initializers: &[Function]) -> Function {
    let kernel = companion(module, initializers[0], name, &[Type::ptr()]);
    let at = initializers[0].instructions().into_iter().find_map(crate::location).unwrap_or_default();
    kernel.set_text_attribute(crate::source::SITE, &format!("{}:{}:1: initialiser", at.file, at.line));
    ferry_llvm::Rescoper::new(module, initializers[0], kernel, at.line);
    let builder = Builder::at_end(kernel.append_block());
    for &initializer in initializers {
        initializer.set_section("");
        builder.call(initializer, &[]);
    }
    builder.ret(None);
    kernel
}
