//! Metadata nodes, and their attachment to instructions.

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use crate::context::context;
use crate::{Module, Value, array, filled, text_from};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Metadata(pub(crate) LLVMMetadataRef);

impl Metadata {
    pub(crate) fn new(raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub(crate) fn raw(metadata: Option<Self>) -> LLVMMetadataRef {
        metadata.map_or(std::ptr::null_mut(), |metadata| metadata.0)
    }

    pub(crate) fn wrapped(self) -> LLVMValueRef {
        ffi!(LLVMMetadataAsValue(context(), self.0))
    }

    pub fn text(text: &str) -> Self {
        Self(ffi!(LLVMMDStringInContext2(context(), text.as_ptr().cast(), text.len())))
    }

    pub fn value(value: Value) -> Self {
        Self(ffi!(LLVMValueAsMetadata(value.0)))
    }

    pub fn node(operands: &[Metadata]) -> Self {
        Self(ffi!(LLVMMDNodeInContext2(context(), array(operands), operands.len())))
    }

    /// `!{!"name", values...}`, as a loop's properties are written.
    pub fn property(name: &str, values: &[Metadata]) -> Self {
        Self::node(&[&[Self::text(name)], values].concat())
    }

    /// A new node whose first operand is itself, as loops and alias scopes are named.
    pub fn self_referring(rest: &[Metadata]) -> Self {
        let placeholder = Self(ffi!(LLVMTemporaryMDNode(context(), std::ptr::null_mut(), 0)));
        let node = Self::node(&[&[placeholder], rest].concat());
        ffi!(LLVMMetadataReplaceAllUsesWith(placeholder.0, node.0));
        node
    }

    /// A new, empty node that equals no other: an access group.
    pub fn distinct() -> Self {
        // Only the parser can make one. The node belongs to the context, so it outlives the module.
        let module = Module::parse("!group = !{!0}\n!0 = distinct !{}").expect("the text is valid");
        module.named_metadata("group")[0]
    }

    fn is_node(self) -> bool {
        use LLVMMetadataKind::*;
        !matches!(
            ffi!(LLVMGetMetadataKind(self.0)),
            LLVMMDStringMetadataKind | LLVMConstantAsMetadataMetadataKind | LLVMLocalAsMetadataMetadataKind
        )
    }

    /// A node's operands; nothing for any other metadata.
    pub fn operands(self) -> Vec<Option<Metadata>> {
        if !self.is_node() {
            return Vec::new();
        }
        let (node, wrap) = (self.wrapped(), |raw| Value::new(raw).map(Self::value));
        filled(ffi!(LLVMGetMDNodeNumOperands(node)), |into| ffi!(LLVMGetMDNodeOperands(node, into)), wrap)
    }

    pub fn operand(self, index: usize) -> Option<Metadata> {
        self.operands().get(index).copied()?
    }

    /// Changes the node itself, for all who refer to it.
    pub(crate) fn set_operand(self, index: usize, operand: Option<Metadata>) {
        assert!(index < self.operands().len());
        ffi!(LLVMReplaceMDNodeOperandWith(self.wrapped(), index as u32, Metadata::raw(operand)));
    }

    pub fn as_text(self) -> Option<String> {
        let text = Value::new(ffi!(LLVMIsAMDString(self.wrapped())))?;
        Some(text_from(|length| ffi!(LLVMGetMDString(text.0, length))))
    }

    /// The constant that this metadata wraps.
    pub fn as_value(self) -> Option<Value> {
        let wraps = matches!(ffi!(LLVMGetMetadataKind(self.0)), LLVMMetadataKind::LLVMConstantAsMetadataMetadataKind);
        wraps.then(|| Value(ffi!(LLVMGetOperand(self.wrapped(), 0))))
    }

    /// The operand of this node that is the [`property`](Self::property) called `name`.
    pub fn find_property(self, name: &str) -> Option<Metadata> {
        let key = Some(Self::text(name));
        self.operands().into_iter().flatten().find(|property| property.operand(0) == key)
    }
}

fn kind(name: &str) -> u32 {
    ffi!(LLVMGetMDKindIDInContext(context(), name.as_ptr().cast(), name.len() as u32))
}

impl Value {
    /// The node attached to this instruction, function or variable as `!name`.
    pub fn metadata(self, name: &str) -> Option<Metadata> {
        if self.is_instruction() {
            return Value::new(ffi!(LLVMGetMetadata(self.0, kind(name)))).map(Metadata::value);
        }
        assert!(self.is_global() && !self.is_alias());
        let mut count = 0;
        let all = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let index = (0..count as u32).find(|&index| ffi!(LLVMValueMetadataEntriesGetKind(all, index)) == kind(name));
        let found = index.map(|index| Metadata(ffi!(LLVMValueMetadataEntriesGetMetadata(all, index))));
        ffi!(LLVMDisposeValueMetadataEntries(all));
        found
    }

    pub fn set_metadata(self, name: &str, node: Option<Metadata>) {
        assert!(node.is_none_or(Metadata::is_node));
        if self.is_instruction() {
            ffi!(LLVMSetMetadata(self.0, kind(name), node.map_or(std::ptr::null_mut(), Metadata::wrapped)));
        } else {
            assert!(self.is_global() && !self.is_alias());
            ffi!(LLVMGlobalSetMetadata(self.0, kind(name), Metadata::raw(node)));
        }
    }
}
