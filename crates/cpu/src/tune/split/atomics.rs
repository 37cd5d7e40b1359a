//! An atomic update of a team's own variable needs no bus lock while one system thread runs the whole team.

use std::collections::HashSet;

use ferry_llvm::{AtomicOp, Builder, IntPredicate, Opcode, Type, Value};

use super::{CANDIDATE, Team};

/// Whether an instruction is an atomic update that [`unlock`] can rewrite.
pub fn is_teams_own(team: &Team, update: Value) -> bool {
    if update.atomic_op().and_then(operation).is_none() || update.is_volatile() {
        return false;
    }
    let variable = update.operand(0).base_pointer();
    let is_live_in = variable.is_load() && team.is_known(variable) && variable.operand(0).base_pointer().is_argument();
    let listed = team.function.text_attribute(CANDIDATE).unwrap_or_default();
    let offsets: HashSet<i64> = listed.split(',').filter_map(|offset| offset.parse().ok()).collect();
    is_live_in && offset(variable.operand(0)).is_some_and(|offset| offsets.contains(&offset))
}

fn offset(field: Value) -> Option<i64> {
    if field.is_argument() {
        return Some(0);
    }
    let is_in_bytes = field.stepped_type() == Type::i8() && field.operand(0).is_argument();
    field.operand(1).as_int().filter(|_| is_in_bytes)
}

enum Operation {
    Binary(Opcode),
    /// Keeps the old value if it compares so with the new.
    Keep(IntPredicate),
}

fn operation(update: AtomicOp) -> Option<Operation> {
    use {AtomicOp::*, IntPredicate::*, Opcode::*, Operation::*};
    Some(match update {
        LLVMAtomicRMWBinOpAdd => Binary(LLVMAdd),
        LLVMAtomicRMWBinOpSub => Binary(LLVMSub),
        LLVMAtomicRMWBinOpAnd => Binary(LLVMAnd),
        LLVMAtomicRMWBinOpOr => Binary(LLVMOr),
        LLVMAtomicRMWBinOpXor => Binary(LLVMXor),
        LLVMAtomicRMWBinOpFAdd => Binary(LLVMFAdd),
        LLVMAtomicRMWBinOpFSub => Binary(LLVMFSub),
        LLVMAtomicRMWBinOpMax => Keep(LLVMIntSGT),
        LLVMAtomicRMWBinOpMin => Keep(LLVMIntSLT),
        LLVMAtomicRMWBinOpUMax => Keep(LLVMIntUGT),
        LLVMAtomicRMWBinOpUMin => Keep(LLVMIntULT),
        _ => return None,
    })
}

/// Makes the update plain where `is_alone` holds. The loop around it is then not independent.
pub fn unlock(update: Value, is_alone: Value) {
    let Some(operation) = update.atomic_op().and_then(operation) else { return };
    let (address, value) = (update.operand(0), update.operand(1));
    let old = Builder::insert_before(update, |builder| {
        let [mut plain, mut locked] = [(value, builder.block()); 2];
        let update_plainly = || {
            let old = builder.load(value.ty(), address);
            let new = match operation {
                Operation::Binary(opcode) => builder.binary(opcode, old, value),
                Operation::Keep(predicate) => builder.select(builder.compare(predicate, old, value), old, value),
            };
            builder.store(new, address);
            plain = (old, builder.block());
        };
        builder.if_else(is_alone, update_plainly, || locked = (builder.copy(update), builder.block()));
        builder.phi(value.ty(), &[plain, locked])
    });
    update.replace_with(old);
}
