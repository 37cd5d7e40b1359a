//! Types. Their sizes depend on a data layout, so [`Module`](crate::Module) answers for those.

use std::fmt;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::context::context;
use crate::{TypeKind, array, filled, owned_text};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(crate) LLVMTypeRef);

impl Type {
    pub fn void() -> Self {
        Self(ffi!(LLVMVoidTypeInContext(context())))
    }

    pub fn int(bits: u32) -> Self {
        Self(ffi!(LLVMIntTypeInContext(context(), bits)))
    }

    pub fn i1() -> Self {
        Self::int(1)
    }

    pub fn i8() -> Self {
        Self::int(8)
    }

    pub fn i32() -> Self {
        Self::int(32)
    }

    pub fn i64() -> Self {
        Self::int(64)
    }

    pub fn f32() -> Self {
        Self(ffi!(LLVMFloatTypeInContext(context())))
    }

    pub fn f64() -> Self {
        Self(ffi!(LLVMDoubleTypeInContext(context())))
    }

    pub fn ptr() -> Self {
        Self::ptr_in(0)
    }

    pub fn ptr_in(address_space: u32) -> Self {
        Self(ffi!(LLVMPointerTypeInContext(context(), address_space)))
    }

    pub fn array(self, length: u64) -> Self {
        Self(ffi!(LLVMArrayType2(self.0, length)))
    }

    pub fn vector(self, lanes: u32) -> Self {
        Self(ffi!(LLVMVectorType(self.0, lanes)))
    }

    pub fn structure(fields: &[Type]) -> Self {
        Self(ffi!(LLVMStructTypeInContext(context(), array(fields), fields.len() as u32, 0)))
    }

    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Type]) -> Self {
        Self(ffi!(LLVMFunctionType(self.0, array(parameters), parameters.len() as u32, 0)))
    }

    pub fn variadic_function(self, parameters: &[Type]) -> Self {
        Self(ffi!(LLVMFunctionType(self.0, array(parameters), parameters.len() as u32, 1)))
    }

    pub fn kind(self) -> TypeKind {
        ffi!(LLVMGetTypeKind(self.0))
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_float(self) -> bool {
        use TypeKind::*;
        matches!(
            self.kind(),
            LLVMHalfTypeKind
                | LLVMBFloatTypeKind
                | LLVMFloatTypeKind
                | LLVMDoubleTypeKind
                | LLVMX86_FP80TypeKind
                | LLVMFP128TypeKind
        )
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::LLVMStructTypeKind | TypeKind::LLVMArrayTypeKind)
    }

    pub fn is_sized(self) -> bool {
        ffi!(LLVMTypeIsSized(self.0)) != 0
    }

    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMIntegerTypeKind).then(|| ffi!(LLVMGetIntTypeWidth(self.0)))
    }

    /// The number of elements of an array or vector.
    pub fn length(self) -> Option<u64> {
        match self.kind() {
            TypeKind::LLVMArrayTypeKind => Some(ffi!(LLVMGetArrayLength2(self.0))),
            TypeKind::LLVMVectorTypeKind => Some(ffi!(LLVMGetVectorSize(self.0)).into()),
            _ => None,
        }
    }

    /// A structure's fields, an array's or vector's element, or a function's result and then its parameters.
    pub fn parts(self) -> Vec<Type> {
        filled(ffi!(LLVMGetNumContainedTypes(self.0)), |into| ffi!(LLVMGetSubtypes(self.0, into)), Self)
    }

    pub fn result(self) -> Type {
        self.signature()[0]
    }

    pub fn parameters(self) -> Vec<Type> {
        self.signature().split_off(1)
    }

    pub fn is_variadic(self) -> bool {
        self.kind() == TypeKind::LLVMFunctionTypeKind && ffi!(LLVMIsFunctionVarArg(self.0)) != 0
    }

    fn signature(self) -> Vec<Type> {
        assert_eq!(self.kind(), TypeKind::LLVMFunctionTypeKind);
        self.parts()
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&owned_text(ffi!(LLVMPrintTypeToString(self.0))))
    }
}
