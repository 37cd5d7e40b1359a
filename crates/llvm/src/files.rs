//! The names of source files in a module.

use std::collections::HashSet;
use std::path::Path;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;

use crate::{Metadata, Module, text_from};

// The positions of a file's operands.
const NAME: usize = 0;
const DIRECTORY: usize = 1;

impl Module {
    pub fn source_name(&self) -> String {
        text_from(|length| ffi!(LLVMGetSourceFileName(self.0, length)))
    }

    pub fn set_source_name(&self, name: &str) {
        ffi!(LLVMSetSourceFileName(self.0, name.as_ptr().cast(), name.len()));
    }

    /// Renames each file in the debug information, and returns their former paths.
    pub fn rename_files(&self, rename: &dyn Fn(&str) -> String) -> HashSet<String> {
        let mut paths = HashSet::new();
        for file in self.files() {
            let [name, directory] = [NAME, DIRECTORY].map(|at| file.operand(at).and_then(Metadata::as_text));
            let path = Path::new(&directory.unwrap_or_default()).join(name.unwrap_or_default());
            let path = path.to_string_lossy().into_owned();
            let renamed = rename(&path);
            if renamed != path {
                let (directory, name) = renamed.rsplit_once('/').unwrap_or((".", &renamed));
                file.set_operand(NAME, Some(Metadata::text(name)));
                file.set_operand(DIRECTORY, Some(Metadata::text(directory)));
            }
            paths.insert(path);
        }
        paths
    }

    fn files(&self) -> Vec<Metadata> {
        let mut pending = self.named_metadata("llvm.dbg.cu");
        pending.extend(self.globals().into_iter().filter(|it| !it.is_alias()).filter_map(|it| it.metadata("dbg")));
        for function in self.definitions() {
            pending.extend(function.instructions().into_iter().filter_map(|instruction| instruction.location()));
            pending.extend(function.declares().into_iter().map(|declare| declare.variable));
        }
        let (mut seen, mut files) = (HashSet::new(), Vec::new());
        while let Some(node) = pending.pop() {
            match ffi!(LLVMGetMetadataKind(node.0)) {
                _ if !seen.insert(node) => {}
                LLVMMetadataKind::LLVMDIFileMetadataKind => files.push(node),
                _ => pending.extend(node.operands().into_iter().flatten()),
            }
        }
        files
    }
}
