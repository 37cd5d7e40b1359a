//! Stores past the caches in a vector loop whose data is far too large for them.
//!
//! An ordinary store first reads its cache line from memory, which for a triad is a quarter of the traffic. The loop
//! gets a copy with non-temporal stores, which is chosen at run time by the nest's size and the stores' alignment.

use std::collections::{HashMap, HashSet};

use ferry_llvm::{Builder, Metadata, Module, Opcode, Type, Value};
use ferry_middle::flow::Dominators;

use super::shape::Shape;

/// The property of a loop that all teams share in long ranges.
pub const SPREAD: &str = "ferry.spread";

/// A processor gathers only a few lines of such stores at once.
const MOST_ARRAYS: usize = 4;
/// Below this, the size of the cache is not even asked for.
const FEWEST_BYTES: i64 = 16 << 20;
/// No thread has this much of a cache to itself, however large the processor's caches are together.
const MOST_CACHE_EACH: i64 = 32 << 20;
/// glibc's `_SC_LEVEL3_CACHE_SIZE`.
const LAST_CACHE_SIZE: i32 = 194;

pub fn stream(module: &Module, dominators: &Dominators, shape: &Shape) -> Option<()> {
    let exit = shape.only_exit().filter(|_| shape.header == shape.latch)?;
    super::loop_property(shape.latch, SPREAD).and(super::loop_property(shape.latch, "llvm.loop.isvectorized"))?;
    let instructions = shape.instructions();
    // Three interleaved vectors are padded to the size of four, but the next store does not skip the padding.
    let is_whole =
        |ty: Type| ty.length().is_some_and(u64::is_power_of_two) && matches!(module.size_of(ty), 16 | 32 | 64);
    let is_vector = |access: &Value| access.is_plain_access() && is_whole(accessed_type(*access));
    let accesses: Vec<_> = instructions.iter().copied().filter(is_vector).collect();
    let is_loaded = |store: &Value| instructions.iter().any(|load| load.is_load() && array(*load) == array(*store));
    let stores: Vec<_> = accesses.iter().copied().filter(|access| access.is_store() && !is_loaded(access)).collect();
    (1..=MOST_ARRAYS).contains(&stores.iter().map(|&store| array(store)).collect::<HashSet<_>>().len()).then_some(())?;

    let mut above = std::iter::successors(Some(shape.preheader), |&block| dominators.parent(block));
    let is_start = |call: &Value| call.callee_name().as_deref() == Some("__ferry_loop_start");
    let start = above.find_map(|block| block.instructions().into_iter().rfind(is_start))?;
    let element = |access| Some((array(access), module.size_of(*accessed_type(access).parts().first()?)));
    let elements: HashMap<_, _> = accesses.into_iter().map(element).collect::<Option<_>>()?;

    let entry = shape.preheader.terminator()?;
    let builder = Builder::before(entry);
    let in_bytes = |iterations| builder.mul(iterations, Value::i64(elements.values().sum::<u64>() as i64));
    let bytes = in_bytes(*start.arguments().last()?);
    let own_bytes = in_bytes(builder.sub(builder.extract(start, 1), builder.extract(start, 0)));
    let mut may_stream = builder.below(Value::i64(FEWEST_BYTES), bytes);
    for &store in &stores {
        let address = builder.cast(Opcode::LLVMPtrToInt, shape.first_value(&builder, store.operand(1))?, Type::i64());
        let askew = builder.and(address, Value::i64(module.size_of(accessed_type(store)) as i64 - 1));
        may_stream = builder.and(may_stream, builder.not(builder.is_not_zero(askew)));
    }
    let asking = shape.preheader.new_after();
    let body = asking.new_after();
    let after = body.new_after();
    builder.branch_if(may_stream, asking, shape.header);
    entry.erase();

    builder.go_to(asking);
    let cache = module.call(&builder, "sysconf", Type::i64(), &[Value::i32(LAST_CACHE_SIZE)]);
    let overflows = builder.below(builder.add(cache, cache), bytes);
    builder.branch_if(builder.or(overflows, builder.below(Value::i64(MOST_CACHE_EACH), own_bytes)), body, shape.header);

    builder.go_to(body);
    let mut copies = HashMap::from([(shape.header.as_value(), body.as_value()), (exit.as_value(), after.as_value())]);
    for &original in &instructions {
        let copy = match original.is_phi() {
            true => builder.phi(original.ty(), &[(shape.start(original)?, asking)]),
            false => builder.copy(original),
        };
        copy.map_operands(|operand| copies.get(&operand).copied());
        copies.insert(original, copy);
    }
    let copy_of = |value: Value| copies.get(&value).copied().unwrap_or(value);
    for phi in shape.header.phis() {
        copy_of(phi).add_incoming(copy_of(shape.next(phi)?), body);
        phi.add_incoming(shape.start(phi)?, asking);
    }
    for store in stores.into_iter().map(copy_of) {
        store.set_alignment(module.size_of(accessed_type(store)) as u32);
        store.set_metadata("nontemporal", Some(Metadata::node(&[Metadata::value(Value::i32(1))])));
    }
    // Without the fence, no later release would cover these stores.
    builder.go_to(after);
    builder.call(module.intrinsic("llvm.x86.sse.sfence", &[]), &[]);
    builder.branch(exit);
    exit.phis().into_iter().for_each(|phi| phi.add_incoming(copy_of(phi.operand(0)), after));
    Some(())
}

fn accessed_type(access: Value) -> Type {
    if access.is_store() { access.operand(0).ty() } else { access.ty() }
}

fn array(access: Value) -> Option<Value> {
    access.accessed_pointer().map(Value::base_pointer)
}
