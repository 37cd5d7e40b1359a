//! Source locations, and debug information for code that moves to another function.

use std::collections::HashMap;
use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use crate::context::context;
use crate::{Function, Metadata, Module, Value, text_from};

// The positions of operands that the C interface has no getter for.
const SUBPROGRAM_NAME: usize = 2;
const SUBPROGRAM_UNIT: usize = 5;
const SUBPROGRAM_RETAINED: usize = 7;
const IMPORTED_ENTITY: usize = 1;
const MODULE_NAME: usize = 2;
const BLOCK_SCOPE: usize = 1;

/// A place in the source, as the compiler was given its file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub directory: String,
    pub line: u32,
    pub column: u32,
}

pub(crate) fn location(line: u32, column: u32, scope: Metadata, inlined_at: Option<Metadata>) -> Metadata {
    Metadata(ffi!(LLVMDIBuilderCreateDebugLocation(context(), line, column, scope.0, Metadata::raw(inlined_at))))
}

impl Metadata {
    fn is_location(self) -> bool {
        matches!(ffi!(LLVMGetMetadataKind(self.0)), LLVMMetadataKind::LLVMDILocationMetadataKind)
    }

    fn is_subprogram(self) -> bool {
        matches!(ffi!(LLVMGetMetadataKind(self.0)), LLVMMetadataKind::LLVMDISubprogramMetadataKind)
    }
}

impl Value {
    /// An instruction's debug location.
    pub fn location(self) -> Option<Metadata> {
        Metadata::new(ffi!(LLVMInstructionGetDebugLoc(self.instruction())))
    }

    pub fn set_location(self, location: Option<Metadata>) {
        assert!(location.is_none_or(Metadata::is_location));
        ffi!(LLVMInstructionSetDebugLoc(self.instruction(), Metadata::raw(location)));
    }

    /// Where an instruction, function or variable was written, if the debug information says.
    pub fn source_line(self) -> Option<SourceLine> {
        let known = self.is_instruction() || self.is_variable() || self.as_function().is_some();
        let line = known.then(|| ffi!(LLVMGetDebugLocLine(self.0))).filter(|&line| line > 0)?;
        Some(SourceLine {
            file: text_from(|length| ffi!(LLVMGetDebugLocFilename(self.0, length))),
            directory: text_from(|length| ffi!(LLVMGetDebugLocDirectory(self.0, length))),
            line,
            column: ffi!(LLVMGetDebugLocColumn(self.0)),
        })
    }

    /// An instruction's line, and then those of the calls that it was inlined at.
    pub fn inlined_lines(self) -> Vec<SourceLine> {
        let chain = std::iter::successors(self.location(), |at| Metadata::new(ffi!(LLVMDILocationGetInlinedAt(at.0))));
        let line = |at: Metadata| {
            let file = Metadata::new(ffi!(LLVMDIScopeGetFile(LLVMDILocationGetScope(at.0))))?;
            Some(SourceLine {
                file: text_from(|length| ffi!(LLVMDIFileGetFilename(file.0, length))),
                directory: text_from(|length| ffi!(LLVMDIFileGetDirectory(file.0, length))),
                line: Some(ffi!(LLVMDILocationGetLine(at.0))).filter(|&line| line > 0)?,
                column: ffi!(LLVMDILocationGetColumn(at.0)),
            })
        };
        chain.filter_map(line).collect()
    }
}

impl Function {
    pub(crate) fn subprogram(self) -> Option<Metadata> {
        Metadata::new(ffi!(LLVMGetSubprogram(self.0.0)))
    }

    /// The function's name in the source, without its scope.
    pub fn source_name(self) -> Option<String> {
        self.subprogram()?.operand(SUBPROGRAM_NAME)?.as_text()
    }

    /// Puts the modules that a Fortran procedure uses in the order of their names.
    pub fn sort_imports(self) {
        let Some(subprogram) = self.subprogram() else { return };
        let Some(retained) = subprogram.operand(SUBPROGRAM_RETAINED) else { return };
        let mut nodes: Vec<_> = retained.operands().into_iter().flatten().collect();
        nodes.sort_by_key(|node| node.operand(IMPORTED_ENTITY)?.operand(MODULE_NAME)?.as_text());
        subprogram.set_operand(SUBPROGRAM_RETAINED, Some(Metadata::node(&nodes)));
    }

    /// A location in this function that belongs to no line.
    pub fn artificial_location(self) -> Option<Metadata> {
        self.subprogram().map(|scope| location(0, 0, scope, None))
    }
}

/// Gives a new function a subprogram of its own, and moves locations and scopes of an old function into it.
pub struct Rescoper {
    builder: LLVMDIBuilderRef,
    function: Function,
    subprogram: Metadata,
    /// The copy of each scope and loop that has been met.
    copies: HashMap<Metadata, Metadata>,
}

impl Drop for Rescoper {
    fn drop(&mut self) {
        ffi!(LLVMDisposeDIBuilder(self.builder));
    }
}

impl Rescoper {
    /// `None` if `old` has no debug information. The new function takes `old`'s name in the source, and starts at
    /// `line` of its file.
    pub fn new(module: &Module, old: Function, new: Function, line: u32) -> Option<Self> {
        Self::named(module, old, new, &old.source_name().unwrap_or_default(), line)
    }

    /// Likewise, with a name of its own.
    pub fn named(module: &Module, old: Function, new: Function, name: &str, line: u32) -> Option<Self> {
        let original = old.subprogram()?;
        let unit = original.operand(SUBPROGRAM_UNIT)?;
        let builder = ffi!(LLVMCreateDIBuilderDisallowUnresolved(module.0));
        let file = ffi!(LLVMDIScopeGetFile(original.0));
        let ty = ffi!(LLVMDIBuilderCreateSubroutineType(builder, file, null_mut(), 0, LLVMDIFlagZero));
        let (text, optimised) = (name.as_ptr().cast(), (!old.has_flag("optnone")).into());
        let subprogram = Metadata(ffi!(LLVMDIBuilderCreateFunction(
            builder,
            file,
            text,
            name.len(),
            text,
            0,
            file,
            line,
            ty,
            1,
            1,
            line,
            LLVMDIFlagZero,
            optimised
        )));
        ffi!(LLVMReplaceMDNodeOperandWith(subprogram.wrapped(), SUBPROGRAM_UNIT as u32, unit.0));
        ffi!(LLVMSetSubprogram(new.0.0, subprogram.0));
        Some(Self { builder, function: new, subprogram, copies: HashMap::new() })
    }

    /// Moves the locations of all the new function's instructions, those in loop metadata too.
    pub fn adopt_instructions(&mut self) {
        for instruction in self.function.instructions() {
            if let Some(old) = instruction.location() {
                instruction.set_location(Some(self.location(old)));
            }
            if let Some(old) = instruction.is_terminator().then(|| instruction.metadata("llvm.loop")).flatten() {
                instruction.set_metadata("llvm.loop", Some(self.loop_id(old)));
            }
        }
    }

    /// The place in the new function that matches a location in the old one.
    fn location(&mut self, old: Metadata) -> Metadata {
        assert!(old.is_location());
        let (line, column) = (ffi!(LLVMDILocationGetLine(old.0)), ffi!(LLVMDILocationGetColumn(old.0)));
        let scope = Metadata(ffi!(LLVMDILocationGetScope(old.0)));
        match Metadata::new(ffi!(LLVMDILocationGetInlinedAt(old.0))) {
            Some(caller) => location(line, column, scope, Some(self.location(caller))),
            None => location(line, column, self.scope(scope), None),
        }
    }

    /// The scope in the new function that matches one of the old.
    pub fn scope(&mut self, old: Metadata) -> Metadata {
        if old.is_subprogram() {
            return self.subprogram;
        }
        if let Some(&copy) = self.copies.get(&old) {
            return copy;
        }
        let parent = old.operand(BLOCK_SCOPE).map_or(self.subprogram, |parent| self.scope(parent));
        let file = ffi!(LLVMDIScopeGetFile(old.0));
        let copy = Metadata(match ffi!(LLVMGetMetadataKind(old.0)) {
            LLVMMetadataKind::LLVMDILexicalBlockFileMetadataKind => {
                ffi!(LLVMDIBuilderCreateLexicalBlockFile(self.builder, parent.0, file, 0))
            }
            _ => ffi!(LLVMDIBuilderCreateLexicalBlock(self.builder, parent.0, file, 0, 0)),
        });
        self.copies.insert(old, copy);
        copy
    }

    fn loop_id(&mut self, old: Metadata) -> Metadata {
        if let Some(&copy) = self.copies.get(&old) {
            return copy;
        }
        let operands = old.operands().into_iter().skip(1).flatten();
        let rest: Vec<_> = operands.map(|node| if node.is_location() { self.location(node) } else { node }).collect();
        let copy = Metadata::self_referring(&rest);
        self.copies.insert(old, copy);
        copy
    }
}
