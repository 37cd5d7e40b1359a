//! The files that a module mentions. Its bytes must not depend on the folder that it was built in.

use std::collections::HashSet;

use ferry_llvm::{Function, Module, Value};

use crate::{Result, internal_error, parse_site};

/// What Flang starts the name of a character constant with. The text follows, in hexadecimal or as a digest.
const FORTRAN_TEXT: &str = "_QQclX";

/// How to rename a file.
pub type Rename<'a> = &'a (dyn Fn(&str) -> String + Sync);

/// For a module from Flang. Applies `in_messages` to the sites of directives and to the file names in the messages of
/// Fortran's runtime, and `in_debug_information` to the rest.
pub fn rename_files(bitcode: &[u8], in_messages: Rename, in_debug_information: Rename) -> Result<Vec<u8>> {
    ferry_llvm::in_new_context(|| {
        let module = Module::parse(bitcode).map_err(internal_error)?;
        let files = module.rename_files(in_debug_information);
        for variable in module.variables().into_iter().filter(|variable| variable.is_read_only()) {
            let Some(text) = variable.as_text() else { continue };
            let is_file = if variable.name().starts_with(FORTRAN_TEXT) {
                // The program's own constants have no NUL, and their lengths are part of the code.
                files.contains(&text) && variable.value_type().length() == Some(text.len() as u64 + 1)
            } else {
                parse_site(&text).0.is_some() && variable.users().into_iter().any(is_ferrys_call)
            };
            if let Some(new) = is_file.then(|| in_messages(&text)).filter(|new| *new != text) {
                variable.leave_comdat();
                variable.replace_with(module.add_text(&new));
            }
        }
        // Flang lists them in another order on each run.
        module.definitions().into_iter().for_each(Function::sort_imports);
        Ok(module.to_bitcode())
    })
}

fn is_ferrys_call(user: Value) -> bool {
    user.is_instruction() && user.callee_name().is_some_and(|name| name.starts_with("__ferry_"))
}

/// Removes the paths that Clang writes whatever the prefix maps say: those in annotations, and the module's own name,
/// which is returned.
pub(crate) fn take_unmapped(module: &Module) -> String {
    const ANNOTATION_FILE: usize = 2;
    let list = module.variable("llvm.global.annotations").and_then(Value::initializer).map(Value::elements);
    let files = list.into_iter().flatten().filter_map(|entry| entry.elements().get(ANNOTATION_FILE).copied());
    let files: HashSet<_> = files.filter(|file| file.is_variable()).collect();
    files.into_iter().for_each(|file| file.replace_with(Value::null()));
    let name = module.source_name();
    module.set_source_name("");
    name
}
