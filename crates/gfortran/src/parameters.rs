//! Flang expects a module's object to hold each named constant that needs memory, such as an array that is indexed.
//! gfortran's holds none, so they are taken from what Flang makes of the module's translation.

use ferry_llvm::{Linkage, Module};

/// The symbols of the constants of the Fortran module `name` that `code` uses.
pub fn used(code: &Module, name: &str) -> Vec<String> {
    let prefix = format!("_QM{name}EC");
    let declared = code.variables().into_iter().filter(|variable| variable.is_declaration() && variable.is_used());
    declared.map(|variable| variable.name()).filter(|symbol| symbol.starts_with(&prefix)).collect()
}

/// Gives `code` its own copy of each of `symbols`, and nothing else of the `translation`.
pub fn copy(code: &Module, symbols: &[String], translation: Module) -> Result<(), String> {
    for global in translation.globals().into_iter().filter(|global| !global.is_declaration()) {
        if symbols.contains(&global.name()) {
            global.set_linkage(Linkage::LLVMWeakODRLinkage);
        } else {
            global.internalize();
        }
    }
    code.link(translation)
}
