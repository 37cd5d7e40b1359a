//! Writes out the usual case of the checks that are left in loops.
//!
//! ```text
//! access(place, p, 8)    →    window = place.window; offset = p - window.begin
//!                             if (offset is outside || window.states && a state at offset is not quiet)
//!                               access(place, p, 8)
//!
//! race_iteration(i)      →    if (races()) race_iteration(i)
//! ```

use std::mem::offset_of;

use ferry_abi::check::{AccessFlags, GRANULE, PREFIX, Place, Window};
use ferry_llvm::{Attribute, Builder, Function, IntPredicate, Metadata, Module, Opcode, Ordering, Type, Value};

use super::{ACCESS, OWN, flags_of, hook, loops, races};

pub fn expand(module: &Module, function: Function) {
    let repeated = loops::repeated_blocks(function);
    let blocks = function.blocks().into_iter().filter(|block| repeated.contains(block));
    let calls: Vec<_> = blocks.flat_map(|block| block.instructions()).filter_map(|it| Some((it, hook(it)?))).collect();
    for (call, name) in calls {
        if name.starts_with(races::PREFIX) {
            Builder::replace(call, |builder| builder.if_then(checks_races(module, builder), || _ = builder.copy(call)));
        } else if name == ACCESS
            && let Some((flags, bytes @ (1 | 2 | 4 | 8 | 16))) = flags_of(call).zip(call.operand(2).as_int())
        {
            Builder::replace(call, |builder| access(builder, call, flags, bytes));
        }
    }
}

/// The optimiser may ask once for all.
pub fn checks_races(module: &Module, builder: &Builder) -> Value {
    let races = module.declare(&format!("{PREFIX}races"), Type::i32().function(&[]));
    races.add_attribute(ferry_llvm::Place::Function, Attribute::no_memory());
    ["willreturn", "speculatable"].into_iter().for_each(|flag| races.add_flag(flag));
    builder.is_not_zero(builder.call(races, &[]))
}

fn access(builder: &Builder, call: Value, flags: AccessFlags, bytes: i64) {
    let field = |ty: Type, structure: Value, offset: usize| {
        let value = builder.load(ty, builder.offset(structure, Value::i64(offset as i64)));
        value.set_ordering(Ordering::LLVMAtomicOrderingMonotonic);
        value.set_metadata(OWN, Some(Metadata::node(&[])));
        value
    };
    let in_window = builder.block().new_after();
    let [in_region, is_quiet, slow, done] = [(); 4].map(|()| in_window.new_after());
    let place = call.operand(0);

    let window = field(Type::ptr(), place, offset_of!(Place, window));
    let address = builder.cast(Opcode::LLVMPtrToInt, call.operand(1), Type::i64());
    let offset = builder.sub(builder.freeze(address), field(Type::i64(), window, offset_of!(Window, begin)));
    let last = builder.sub(field(Type::i64(), window, offset_of!(Window, bytes)), Value::i64(bytes));
    let margins = builder.or(offset, builder.sub(last, offset));
    builder.branch_if(builder.compare(IntPredicate::LLVMIntSLT, margins, Value::i64(0)), slow, in_window);

    builder.go_to(in_window);
    let states = field(Type::ptr(), window, offset_of!(Window, states));
    builder.branch_if(builder.is_not_zero(states), in_region, done);

    builder.go_to(in_region);
    let ty = Type::i8().vector(bytes as u32);
    let all = |value: u8| {
        builder.cast(
            Opcode::LLVMBitCast,
            builder.splat(Type::i8().constant(value.into()), bytes as u32),
            Type::int(8 * bytes as u32),
        )
    };
    let own = builder.load(ty, builder.offset(states, offset));
    own.set_alignment(1);
    let (own, writes) =
        (builder.cast(Opcode::LLVMBitCast, own, Type::int(8 * bytes as u32)), flags.contains(AccessFlags::WRITES));
    let (mask, expected) = flags.side().quiet_state(writes);
    builder.branch_if(builder.equal(builder.and(own, all(mask)), all(expected)), is_quiet, slow);

    builder.go_to(is_quiet);
    if writes {
        let (number, writers) = (Type::int(16), field(Type::ptr(), window, offset_of!(Window, writers)));
        let first = builder.address(number, writers, &[builder.udiv(offset, Value::i64(GRANULE as i64))]);
        let granules = (bytes as u32).div_ceil(GRANULE as u32);
        let own = field(number, place, offset_of!(Place, number));
        let record = || builder.store(builder.splat(own, granules), first).set_alignment(2);
        match flags.contains(AccessFlags::ATOMIC) {
            // Other threads update the same element, and would take the cache line from each other.
            true => builder.if_then(builder.not(builder.equal(builder.load(number, first), own)), record),
            false => record(),
        }
    }
    builder.branch(done);

    builder.go_to(slow);
    builder.copy(call).add_flag("cold");
    builder.branch(done);
    builder.go_to(done);
}
