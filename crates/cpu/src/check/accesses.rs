//! Checks on loads, stores, atomic updates and block copies.

use std::collections::HashSet;

use ferry_abi::check::AccessFlags;
use ferry_llvm::{Builder, Opcode, Type, Value};

use super::{Emitter, Side, call};

/// Whether it is a local variable whose address nothing else can learn.
pub fn is_hidden(local: Value) -> bool {
    fn is_only_accessed(pointer: Value) -> bool {
        pointer.users().into_iter().all(|user| match user.opcode() {
            Some(Opcode::LLVMLoad) => true,
            Some(Opcode::LLVMStore) => user.operand(0) != pointer,
            Some(Opcode::LLVMGetElementPtr) => is_only_accessed(user),
            _ => user.callee().is_some_and(|callee| callee.is_intrinsic()),
        })
    }
    local.is_alloca() && is_only_accessed(local)
}

/// Whether the load only keeps the neighbours of bits that are being set: `*p = *p & mask | bits`.
fn sets_bit_field(load: Value) -> bool {
    let only_user = |value: Value| Some(value.users()).filter(|users| users.len() == 1).map(|users| users[0]);
    let is_logic = |value: &Value| value.is(Opcode::LLVMAnd) || value.is(Opcode::LLVMOr);
    let masked = only_user(load).filter(|masked| masked.is(Opcode::LLVMAnd));
    let end = std::iter::successors(masked, |&value| only_user(value)).take(3).find(|value| !is_logic(value));
    end.is_some_and(|end| end.is_store() && end.operand(1) == load.operand(0))
}

impl Emitter<'_> {
    pub(super) fn accesses(&mut self, instruction: Value, hidden: &HashSet<Value>) {
        let operand = |index| instruction.operand(index);
        let module = self.module;
        let size_of = |value: Value| Value::i64(module.size_of(value.ty()) as i64);
        let mut check = |verb, pointer, bytes, flags| self.access(instruction, hidden, verb, pointer, bytes, flags);
        let when = |condition: bool, flags| if condition { flags } else { AccessFlags::empty() };
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) => {
                let moves = when(sets_bit_field(instruction), AccessFlags::MOVES);
                check(
                    "read",
                    operand(0),
                    size_of(instruction),
                    moves | when(instruction.is_atomic(), AccessFlags::ORDERED),
                );
            }
            Some(Opcode::LLVMStore) => {
                let ordered = instruction.is_atomic() || operand(0).is_constant();
                check("write", operand(1), size_of(operand(0)), when(ordered, AccessFlags::ORDERED));
            }
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
                let exchanges = instruction.atomic_op() == Some(ferry_llvm::AtomicOp::LLVMAtomicRMWBinOpXchg);
                check(
                    "read",
                    operand(0),
                    size_of(operand(1)),
                    AccessFlags::ORDERED | when(exchanges, AccessFlags::MOVES),
                );
                check("write", operand(0), size_of(operand(1)), AccessFlags::ORDERED);
            }
            _ => {
                let name = instruction.callee_name().unwrap_or_default();
                // `llvm.memcpy.p0.p0.i64` and the C function take the same first arguments.
                match name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()).unwrap_or(&name) {
                    "memcpy" | "memmove" if instruction.arguments().len() >= 3 => {
                        check("read", operand(1), operand(2), AccessFlags::MOVES);
                        check("write", operand(0), operand(2), AccessFlags::empty());
                    }
                    "memset" if instruction.arguments().len() >= 3 => {
                        check("write", operand(0), operand(2), AccessFlags::ORDERED);
                    }
                    "__ferry_op_arg_value" | "__ferry_op_arg_copy" => {
                        check("read", operand(1), operand(2), AccessFlags::MOVES);
                    }
                    _ => {}
                }
            }
        }
    }

    fn access(
        &mut self,
        instruction: Value,
        hidden: &HashSet<Value>,
        verb: &str,
        pointer: Value,
        bytes: Value,
        flags: AccessFlags,
    ) {
        let base = pointer.base_pointer();
        let is_constant = base.is_variable() && base.is_read_only();
        // A kernel's own variable matters only to the threads that share it, and they see it as a parameter.
        let is_own = hidden.contains(&base) || self.side == Side::Device && base.is_alloca();
        if is_constant || is_own || pointer.ty() != Type::ptr() || bytes.ty().int_bits().is_none() {
            return;
        }
        let is_field = pointer.is(Opcode::LLVMGetElementPtr) && pointer.operand_count() > 2;
        let own_size = bytes.as_int().filter(|_| !is_field).map(|bytes| bytes as u64);
        let element = self.element_size(pointer).or(own_size).unwrap_or(0);
        let (place, builder) = (self.place(instruction, element, flags), Builder::before(instruction));
        let side = if self.side == Side::Host { "host" } else { "device" };
        call(
            self.module,
            &builder,
            &format!("{side}_{verb}"),
            &[place, pointer, builder.resize(bytes, Type::i64(), false)],
        );
    }

    /// The size of an element of the outermost array that `pointer` indexes.
    fn element_size(&self, pointer: Value) -> Option<u64> {
        if !pointer.is(Opcode::LLVMGetElementPtr) {
            return None;
        }
        self.element_size(pointer.operand(0)).or_else(|| {
            let stepped = pointer.stepped_type();
            let element = std::iter::successors(Some(stepped), |ty| ty.length().map(|_| ty.parts()[0])).last()?;
            // An offset in bytes says nothing, and neither does a structure's field.
            let indexes = stepped.length().is_some() || pointer.operand_count() == 2 && stepped != Type::i8();
            indexes.then(|| self.module.size_of(element))
        })
    }
}
