//! Functions: their parameters, blocks, calls and copies.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;

use llvm_sys::core::*;

use crate::context::context;
use crate::{Block, Builder, Linkage, Module, Rescoper, Type, UNNAMED, Value, filled, linked};

/// A [`Value`] that is known to be a function. `*function` is that value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function(pub(crate) Value);

impl Deref for Function {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Function {
    pub fn parameters(self) -> Vec<Value> {
        filled(ffi!(LLVMCountParams(self.0.0)), |into| ffi!(LLVMGetParams(self.0.0, into)), Value)
    }

    pub fn blocks(self) -> Vec<Block> {
        linked(ffi!(LLVMGetFirstBasicBlock(self.0.0)), LLVMGetNextBasicBlock, Block)
    }

    pub fn instructions(self) -> Vec<Value> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    pub fn entry(self) -> Block {
        assert!(!self.is_declaration());
        Block(ffi!(LLVMGetEntryBasicBlock(self.0.0)))
    }

    pub fn append_block(self) -> Block {
        Block(ffi!(LLVMAppendBasicBlockInContext(context(), self.0.0, UNNAMED)))
    }

    /// A stack slot in the entry block.
    pub fn add_local(self, ty: Type) -> Value {
        Builder::at_start(self.entry()).alloca(ty)
    }

    pub fn is_intrinsic(self) -> bool {
        ffi!(LLVMGetIntrinsicID(self.0.0)) != 0
    }

    /// The instructions that call this function directly, oldest first.
    pub fn calls(self) -> Vec<Value> {
        let mut seen = HashSet::new();
        self.users().into_iter().rev().filter(|&user| user.callee() == Some(self) && seen.insert(user)).collect()
    }

    pub fn personality(self) -> Option<Value> {
        (ffi!(LLVMHasPersonalityFn(self.0.0)) != 0).then(|| Value(ffi!(LLVMGetPersonalityFn(self.0.0))))
    }

    pub fn set_personality(self, personality: Option<Value>) {
        ffi!(LLVMSetPersonalityFn(self.0.0, personality.map_or(std::ptr::null_mut(), |value| value.0)));
    }

    /// Asks for the function to be inlined everywhere, at every optimisation level.
    pub fn always_inline(self) {
        ["optnone", "noinline"].into_iter().for_each(|flag| self.remove_flag(flag));
        self.add_flag("alwaysinline");
    }

    pub fn remove_unreachable_blocks(self) {
        let mut reached = HashSet::from([self.entry()]);
        let mut pending = vec![self.entry()];
        while let Some(block) = pending.pop() {
            pending.extend(block.successors().into_iter().filter(|&next| reached.insert(next)));
        }
        Block::erase_all(&self.blocks().into_iter().filter(|block| !reached.contains(block)).collect::<Vec<_>>());
    }

    /// Turns a definition into a declaration.
    pub fn delete_body(self) {
        Block::erase_all(&self.blocks());
        self.set_personality(None);
        self.leave_comdat();
        self.set_linkage(Linkage::LLVMExternalLinkage);
        ffi!(LLVMGlobalClearMetadata(self.0.0));
    }

    /// An internal copy of this definition, with debug information of its own.
    pub fn duplicate(self, module: &Module, name: &str) -> Function {
        let copy = module.add_function(name, self.value_type());
        copy.internalize();
        copy.copy_attributes(*self, self.parameters().len());
        copy.set_calling_convention(self.calling_convention());
        copy.set_personality(self.personality());

        let mut copies: HashMap<_, _> = self.parameters().into_iter().zip(copy.parameters()).collect();
        let blocks: HashMap<_, _> = self.blocks().into_iter().map(|block| (block, copy.append_block())).collect();
        copies.extend(blocks.iter().map(|(old, new)| (old.as_value(), new.as_value())));
        for block in self.blocks() {
            let builder = Builder::at_end(blocks[&block]);
            for old in block.instructions() {
                let new = if old.is_phi() {
                    let incoming: Vec<_> = old.incoming().iter().map(|(value, from)| (*value, blocks[from])).collect();
                    builder.phi(old.ty(), &incoming)
                } else {
                    builder.copy(old)
                };
                copies.insert(old, new);
            }
        }
        copy.instructions().into_iter().for_each(|new| new.map_operands(|old| copies.get(&old).copied()));

        if let Some(mut rescoper) = Rescoper::new(module, self, copy, self.source_line().map_or(0, |at| at.line)) {
            rescoper.adopt_instructions();
            for declare in self.declares() {
                if let Some(&storage) = copies.get(&declare.storage) {
                    rescoper.declare(&declare, storage);
                }
            }
        }
        copy
    }
}
