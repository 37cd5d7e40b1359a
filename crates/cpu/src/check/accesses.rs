//! Checks on loads, stores, atomic updates and block copies.

use std::collections::HashMap;

use ferry_abi::check::{AccessFlags, Side};
use ferry_llvm::{AtomicOp, Builder, Module, Opcode, Type, Value};
use ferry_middle::{Construct, Region};

use super::{ACCESS, Emitter, flags_of, hook, path, unobtrusive_call};

/// A constant block copy of up to this size is taken for the assignment of one value.
const LARGEST_VALUE: i64 = 256;

/// Whether the call maps what the pointer variable at `address` points to, and not the variable.
fn is_only_attached(call: Value, address: Value) -> bool {
    call.callee_name().is_some_and(|name| name == "__ferry_op_map")
        && call.arguments().split_last().is_some_and(|(_, others)| !others.contains(&address))
}

/// Whether it is a local variable whose address nothing else can learn.
pub fn is_hidden(local: Value) -> bool {
    fn is_only_accessed(pointer: Value) -> bool {
        pointer.users().into_iter().all(|user| match user.opcode() {
            Some(Opcode::LLVMLoad | Opcode::LLVMICmp) => true,
            Some(Opcode::LLVMStore) => user.operand(0) != pointer,
            Some(Opcode::LLVMGetElementPtr) => is_only_accessed(user),
            _ => {
                user.callee().is_some_and(|callee| callee.is_intrinsic())
                    || hook(user).is_some_and(|name| name != "race_share" && name != "item")
                    || user.callee_name().is_some_and(|name| name == "__ferry_op_arg_value")
                    || is_only_attached(user, pointer)
            }
        })
    }
    local.is_alloca() && is_only_accessed(local)
}

/// What the pointer is derived from, followed out of the bodies that the calling thread runs itself.
pub fn through_loops(pointer: Value, function: ferry_llvm::Function) -> Value {
    let value = pointer.base_pointer();
    let own = Region::around(function).filter(|it| matches!(it.construct, Construct::Loop(_) | Construct::Reduce(_)));
    let outer = own.filter(|_| value.is_argument()).and_then(|region| {
        let position = region.live_parameters().iter().position(|&parameter| parameter == value)?;
        Some(through_loops(region.live_ins[position], region.call.function()))
    });
    outer.unwrap_or(value)
}

/// Drops the checks on the local variables that need none, and tells whether there were any.
pub fn drop_private(module: &Module) -> bool {
    let (mut known, mut any) = (HashMap::new(), false);
    for (name, position) in [(ACCESS, 1), ("local", 1), ("local_end", 0)] {
        for call in module.calls_of(&format!("{}{name}", ferry_abi::check::PREFIX)) {
            let local = call.operand(position).base_pointer();
            let is_device = name == ACCESS && flags_of(call).is_some_and(|flags| flags.side() == Side::Device);
            let is_shared = || local.users().into_iter().any(|user| hook(user).is_some_and(|it| it == "race_share"));
            let is_private = || if is_device { !is_shared() } else { is_hidden(local) };
            if local.is_alloca() && *known.entry(local).or_insert_with(is_private) {
                call.erase();
                any = true;
            }
        }
    }
    any
}

/// Whether the load only keeps the neighbours of bits that are being set: `*p = *p & mask | bits`.
fn sets_bit_field(load: Value) -> bool {
    let only_user = |value: Value| Some(value.users()).filter(|users| users.len() == 1).map(|users| users[0]);
    let is_logic = |value: &Value| value.is(Opcode::LLVMAnd) || value.is(Opcode::LLVMOr);
    let masked = only_user(load).filter(|masked| masked.is(Opcode::LLVMAnd));
    let end = std::iter::successors(masked, |&value| only_user(value)).take(3).find(|value| !is_logic(value));
    end.is_some_and(|end| end.is_store() && end.operand(1) == load.operand(0))
}

/// Whether all threads that compute the value get the same: a constant, or what a routine says of the whole region.
fn is_agreed(value: Value, depth: usize) -> bool {
    use Opcode::*;
    const QUERIES: [&str; 6] =
        ["get_num_", "get_max_", "is_initial_device", "get_device_num", "thread_limit", "on_device"];
    match value.opcode() {
        _ if value.is_constant() => true,
        Some(LLVMCall) => value.callee_name().is_some_and(|name| {
            ["omp_", "acc_"].iter().any(|it| name.contains(it)) && QUERIES.iter().any(|query| name.contains(query))
        }),
        Some(LLVMZExt | LLVMSExt | LLVMTrunc | LLVMSIToFP | LLVMICmp | LLVMXor | LLVMAdd | LLVMSub | LLVMMul) => {
            depth > 0 && value.operands().into_iter().all(|operand| is_agreed(operand, depth - 1))
        }
        _ => false,
    }
}

impl Emitter<'_> {
    pub(super) fn accesses(&mut self, instruction: Value) {
        use AccessFlags as Flags;
        let (module, operand) = (self.module, |index| instruction.operand(index));
        let size_of = |value: Value| {
            // These types have padding, which is neither read nor written.
            let is_long_double = value.ty().kind() == ferry_llvm::TypeKind::LLVMX86_FP80TypeKind;
            let odd_bytes = value.ty().int_bits().map(|bits| bits.div_ceil(8).into()).or(is_long_double.then_some(10));
            Value::i64(odd_bytes.unwrap_or_else(|| module.size_of(value.ty())) as i64)
        };
        let mut check =
            |pointer, bytes, flags| self.access(&Builder::before(instruction), instruction, pointer, bytes, flags);
        let when = |condition: bool, flags| if condition { flags } else { Flags::empty() };
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) => {
                let moves = when(sets_bit_field(instruction) || instruction.ty().is_aggregate(), Flags::MOVES);
                check(operand(0), size_of(instruction), moves | when(instruction.is_atomic(), Flags::ATOMIC));
            }
            Some(Opcode::LLVMStore) => {
                let guards =
                    when(instruction.is_atomic(), Flags::ATOMIC) | when(is_agreed(operand(0), 4), Flags::AGREED);
                check(operand(1), size_of(operand(0)), Flags::WRITES | guards);
            }
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
                let exchanges = instruction.atomic_op() == Some(AtomicOp::LLVMAtomicRMWBinOpXchg);
                check(operand(0), size_of(operand(1)), Flags::ATOMIC | when(exchanges, Flags::MOVES));
                check(operand(0), size_of(operand(1)), Flags::ATOMIC | Flags::WRITES);
            }
            _ => {
                let name = instruction.callee_name().unwrap_or_default();
                // `llvm.memcpy.p0.p0.i64` and the C function take the same first arguments.
                match name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()).unwrap_or(&name) {
                    "memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk" if instruction.arguments().len() >= 3 => {
                        let is_element = operand(1).is(Opcode::LLVMGetElementPtr)
                            && operand(2).as_int().is_some_and(|bytes| {
                                bytes <= LARGEST_VALUE && path::is_structure(module, operand(1), bytes as u64)
                            });
                        check(operand(1), operand(2), when(!is_element, Flags::MOVES));
                        check(operand(0), operand(2), Flags::WRITES);
                    }
                    "memset" | "__memset_chk" if instruction.arguments().len() >= 3 => {
                        check(operand(0), operand(2), Flags::WRITES | Flags::AGREED);
                    }
                    "__ferry_op_arg_value" | "__ferry_op_arg_copy" => check(operand(1), operand(2), Flags::MOVES),
                    _ => {}
                }
            }
        }
    }

    /// `origin` is the instruction that makes the access.
    pub(super) fn access(
        &mut self,
        builder: &Builder,
        origin: Value,
        pointer: Value,
        bytes: Value,
        flags: AccessFlags,
    ) {
        let base = through_loops(pointer, origin.function());
        let is_constant = base.is_variable() && base.is_read_only();
        // A kernel's own variable mostly matters only to the threads that share it, and they see it as a parameter.
        let is_private = base.is_alloca()
            && *self.private.entry(base).or_insert_with(|| self.side == Side::Device || is_hidden(base));
        if is_constant || is_private || pointer.ty() != Type::ptr() || bytes.ty().int_bits().is_none() {
            return;
        }
        let own_size = bytes.as_int().filter(|_| origin.accessed_pointer().is_some());
        let place = self.place(origin, flags, path::of(self.module, pointer, own_size));
        unobtrusive_call(self.module, builder, ACCESS, &[place, pointer, builder.resize(bytes, Type::i64(), false)]);
    }
}
