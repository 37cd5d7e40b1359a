//! Source variables, as a debugger is told of them.

use std::cell::LazyCell;
use std::collections::HashMap;

use llvm_sys::LLVMDbgRecordKind::{LLVMDbgRecordDeclare, LLVMDbgRecordValue};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use crate::debug::location;
use crate::{Builder, Function, Metadata, Module, Value, array, linked};

// The positions of operands that the C interface has no getter for.
const VARIABLE_NAME: usize = 1;
const VARIABLE_TYPE: usize = 3;
const BASE_TYPE: usize = 5;
const ARRAY_DIMENSIONS: usize = 6;

const DW_OP_DEREF: u64 = 6;

/// A source variable that lives at the address `storage`.
#[derive(Clone)]
pub struct Declare {
    pub storage: Value,
    pub name: String,
    pub scope: Metadata,
    /// The hidden variables that hold an array's bounds, with their values: those that are computed, and the others.
    pub bounds: Vec<(Metadata, Value)>,
    constant_bounds: Vec<(Metadata, Value)>,
    holding: Holding,
    ty: Option<Metadata>,
    /// The original description, for its place in the source.
    pub(crate) variable: Metadata,
}

#[derive(Clone, Copy)]
enum Holding {
    /// `storage` is not an address but the variable's value.
    Value,
    Address,
    AddressOfAddress,
    /// The variable's address is this expression of `storage`.
    Expression(Metadata),
}

impl Declare {
    fn new(variable: Metadata, scope: Metadata, storage: Value, holding: Holding) -> Self {
        let name = variable.operand(VARIABLE_NAME).and_then(Metadata::as_text).unwrap_or_default();
        let ty = variable.operand(VARIABLE_TYPE);
        Self { storage, name, scope, bounds: Vec::new(), constant_bounds: Vec::new(), holding, ty, variable }
    }

    /// A local of the function of `address` that hides the global `variable`, and lives at that address.
    pub fn of_global(variable: Value, address: Value) -> Option<Self> {
        let description = variable.metadata("dbg")?.operand(0)?;
        Some(Self::new(description, address.function().subprogram()?, address, Holding::Address))
    }

    /// The variable called `name` that this one points to.
    pub fn pointee(self, name: &str) -> Option<Self> {
        let ty = self.ty?.operand(BASE_TYPE);
        Some(Self { name: name.to_owned(), ty, holding: Holding::AddressOfAddress, ..self })
    }

    /// The same variable, which never changes, known by a `value` that was loaded from it.
    pub fn as_value(&self, value: Value) -> Self {
        Self { storage: value, holding: Holding::Value, ..self.clone() }
    }

    /// Adds the variable to the debug information of `function`, which `storage` belongs to. Unoptimised code keeps
    /// track only of what is on the stack, so `spill` puts the rest there. Without it, some variables are left out.
    pub fn emit(&self, module: &Module, function: Function, spill: bool) {
        let writer = Writer { builder: ffi!(LLVMCreateDIBuilderDisallowUnresolved(module.0)), function, like: self };
        let (storage, holding) = match self.holding {
            Holding::Value if spill => (writer.spill(self.storage), Holding::Address),
            Holding::Address if spill && !self.storage.is_alloca() => {
                (writer.spill(self.storage), Holding::AddressOfAddress)
            }
            holding => (self.storage, holding),
        };
        let has_bounds = !self.bounds.is_empty() || !self.constant_bounds.is_empty();
        let expression = match holding {
            _ if has_bounds && !spill => return,
            Holding::Value => return,
            Holding::Address => expression(&mut []),
            Holding::AddressOfAddress => expression(&mut [DW_OP_DEREF]),
            Holding::Expression(expression) => expression,
        };
        let ty = self.ty.map(|ty| if has_bounds { writer.with_own_bounds(ty) } else { ty });
        writer.variable(&self.name, ty, storage, expression, LLVMDIFlagZero);
    }
}

fn expression(operations: &mut [u64]) -> Metadata {
    // An expression belongs to the context, so any module will do for making one.
    let module = Module::new("");
    let builder = ffi!(LLVMCreateDIBuilderDisallowUnresolved(module.0));
    let expression = Metadata(ffi!(LLVMDIBuilderCreateExpression(builder, operations.as_mut_ptr(), operations.len())));
    ffi!(LLVMDisposeDIBuilder(builder));
    expression
}

fn dimensions(ty: Metadata) -> Vec<Metadata> {
    let is_kind = |node: &Metadata, kind: LLVMMetadataKind| ffi!(LLVMGetMetadataKind(node.0)) as u32 == kind as u32;
    let list = ty.operand(ARRAY_DIMENSIONS).filter(|_| is_kind(&ty, LLVMMetadataKind::LLVMDICompositeTypeMetadataKind));
    let first = list.and_then(|list| list.operand(0));
    let is_array = first.is_some_and(|it| is_kind(&it, LLVMMetadataKind::LLVMDISubrangeMetadataKind));
    list.filter(|_| is_array).into_iter().flat_map(Metadata::operands).flatten().collect()
}

impl Function {
    /// The source variables that live in memory, but for those of inlined functions, in the order of the code.
    pub fn declares(self) -> Vec<Declare> {
        let records = self.instructions().into_iter().flat_map(|instruction| {
            linked(ffi!(LLVMGetFirstDbgRecord(instruction.0)), LLVMGetNextDbgRecord, |record| record)
        });
        let (mut declares, mut values) = (Vec::new(), HashMap::new());
        let empty = LazyCell::new(|| expression(&mut []));
        for record in records {
            let kind = ffi!(LLVMDbgRecordGetKind(record));
            let is_inlined = !ffi!(LLVMDILocationGetInlinedAt(LLVMDbgRecordGetDebugLoc(record))).is_null();
            if is_inlined || !matches!(kind, LLVMDbgRecordDeclare | LLVMDbgRecordValue) {
                continue;
            }
            let Some(storage) = Value::new(ffi!(LLVMDbgVariableRecordGetValue(record, 0))) else { continue };
            let variable = Metadata(ffi!(LLVMDbgVariableRecordGetVariable(record)));
            if matches!(kind, LLVMDbgRecordValue) {
                values.insert(variable, storage);
                continue;
            }
            let expression = Metadata(ffi!(LLVMDbgVariableRecordGetExpression(record)));
            let holding = if expression == *empty { Holding::Address } else { Holding::Expression(expression) };
            let mut declare =
                Declare::new(variable, Metadata(ffi!(LLVMDIVariableGetScope(variable.0))), storage, holding);
            let limits = declare.ty.into_iter().flat_map(dimensions).flat_map(Metadata::operands).flatten();
            let bounds = limits.filter_map(|limit| Some((limit, *values.get(&limit)?)));
            (declare.constant_bounds, declare.bounds) = bounds.partition(|(_, value)| value.is_constant());
            declares.push(declare);
        }
        declares
    }
}

/// Describes variables that have the scope and the place in the source of `like`.
struct Writer<'a> {
    builder: LLVMDIBuilderRef,
    function: Function,
    like: &'a Declare,
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeDIBuilder(self.builder));
    }
}

impl Writer<'_> {
    fn spill(&self, value: Value) -> Value {
        let slot = self.function.add_local(value.ty());
        Builder::after(if value.is_instruction() { value } else { slot }).store(value, slot);
        slot
    }

    fn variable(&self, name: &str, ty: Option<Metadata>, at: Value, how: Metadata, flags: LLVMDIFlags) -> Metadata {
        let (old, scope, ty) = (self.like.variable.0, self.like.scope, Metadata::raw(ty));
        let (file, line) = (ffi!(LLVMDIVariableGetFile(old)), ffi!(LLVMDIVariableGetLine(old)));
        let (text, length) = (name.as_ptr().cast(), name.len());
        let new =
            ffi!(LLVMDIBuilderCreateAutoVariable(self.builder, scope.0, text, length, file, line, ty, 0, flags, 0));
        let next = if at.is_instruction() { at.next() } else { self.function.entry().first() };
        if let Some(next) = next.filter(|next| !next.is_phi()) {
            let place = location(line, 0, scope, None);
            ffi!(LLVMDIBuilderInsertDeclareRecordBefore(self.builder, at.0, new, how.0, place.0, next.0));
        }
        Metadata(new)
    }

    /// A copy of an array type whose bounds are hidden variables of this function.
    fn with_own_bounds(&self, ty: Metadata) -> Metadata {
        let mut number = 0..;
        let mut own = |limit: Metadata| {
            let &(_, value) =
                self.like.bounds.iter().chain(&self.like.constant_bounds).find(|(variable, _)| *variable == limit)?;
            let name = format!(".{}.{}", self.like.name, number.next()?);
            let (ty, slot) = (limit.operand(VARIABLE_TYPE), self.spill(value));
            Some(self.variable(&name, ty, slot, expression(&mut []), LLVMDIFlagArtificial))
        };
        let copy = |dimension: Metadata| {
            // The C interface makes only constant ranges. No other type has this one, so it can be changed.
            let new = Metadata(ffi!(LLVMDIBuilderGetOrCreateSubrange(self.builder, i64::MIN, i64::MIN)));
            for (index, limit) in dimension.operands().into_iter().enumerate() {
                new.set_operand(index, limit.map(|limit| own(limit).unwrap_or(limit)));
            }
            new
        };
        let ranges: Vec<_> = dimensions(ty).into_iter().map(copy).collect();
        let element = Metadata::raw(ty.operand(BASE_TYPE));
        Metadata(ffi!(LLVMDIBuilderCreateArrayType(self.builder, 0, 0, element, array(&ranges), ranges.len() as u32)))
    }
}
