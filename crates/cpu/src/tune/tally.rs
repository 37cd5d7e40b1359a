//! Lets a thread add up its atomic increments privately, and pass them on when its part of a parallel loop ends.
//!
//! ```text
//! for (i...) atomic bins[key[i]] += 1;
//! ```
//! A relaxed integer addition whose result is unused may wait, as long as its thread does nothing that could tell: no
//! other atomic operation, no call, and no access to the same element. The thread tallies the first elements of the
//! array, its *window*. An addition past the window stays atomic, and a plain access within it closes it from there on.

use ferry_llvm::{AtomicOp, Builder, Module, Opcode, Ordering, Type, Value};

use super::shape::Shape;

/// The most that a tally takes of the stack.
const MOST_BYTES: u64 = 1 << 16;
/// A window has an element for at most every this many iterations, so that clearing and reading it pay off.
const ITERATIONS_EACH: i64 = 2;

fn may_wait(instruction: Value) -> bool {
    matches!(instruction.atomic_op(), Some(AtomicOp::LLVMAtomicRMWBinOpAdd | AtomicOp::LLVMAtomicRMWBinOpSub))
        && instruction.ordering() == Some(Ordering::LLVMAtomicOrderingMonotonic)
        && matches!(instruction.ty().int_bits(), Some(32 | 64))
        && !instruction.is_used()
        && !instruction.is_volatile()
}

/// The checker freezes addresses.
fn array_of(addition: Value) -> Value {
    let address = addition.operand(0);
    if address.is(Opcode::LLVMFreeze) { address.operand(0) } else { address }.base_pointer()
}

struct Tally<'a> {
    module: &'a Module,
    /// The array's first element, and its type.
    array: Value,
    element: Type,
    sums: Value,
    /// The variable that holds the window's size in bytes.
    window: Value,
}

pub fn defer_additions(module: &Module, shape: &Shape) -> Option<()> {
    let (additions, others): (Vec<_>, Vec<_>) = shape.instructions().into_iter().partition(|&value| may_wait(value));
    let (array, element) = (array_of(*additions.first()?), additions[0].ty());
    let is_harmless =
        |&other: &Value| other.is_plain_access() || other.is_phi() || other.is(Opcode::LLVMBr) || super::is_pure(other);
    (others.iter().all(|other| is_harmless(other) || crate::check::is_own(*other)) && !shape.defines(array))
        .then_some(())?;
    let (exit, function, size) = (shape.only_exit()?, shape.header.function(), module.size_of(element));

    let builder = Builder::before(shape.preheader.terminator()?);
    let trips = builder.resize(shape.trips(&builder)?, Type::i64(), false);
    let elements =
        builder.unsigned_min(builder.udiv(trips, Value::i64(ITERATIONS_EACH)), Value::i64((MOST_BYTES / size) as i64));
    let bytes = builder.mul(elements, Value::i64(size as i64));
    let [sums, window] = [element.array(MOST_BYTES / size), Type::i64()].map(|ty| function.add_local(ty));
    let tally = Tally { module, array, element, sums, window };
    builder.store(bytes, window);
    builder.call(
        module.intrinsic("llvm.memset", &[Type::ptr(), Type::i64()]),
        &[sums, Type::i8().zero(), bytes, Value::bool(false)],
    );

    let is_tallied = |addition: &Value| array_of(*addition) == array && addition.ty() == element;
    additions.into_iter().filter(is_tallied).for_each(|addition| tally.add(addition));
    others.into_iter().filter(|other| other.is_plain_access()).for_each(|access| tally.guard(access));
    let last = exit.instructions().into_iter().find(|first| !first.is_phi())?;
    Builder::insert_before(last, |builder| tally.close_from(builder, Value::i64(0)));
    Some(())
}

impl Tally<'_> {
    fn offset_of(&self, builder: &Builder, pointer: Value) -> Value {
        let number = |pointer| builder.cast(Opcode::LLVMPtrToInt, pointer, Type::i64());
        builder.sub(number(pointer), number(self.array))
    }

    fn is_open_at(&self, builder: &Builder, offset: Value) -> Value {
        builder.below(offset, builder.load(Type::i64(), self.window))
    }

    fn add(&self, addition: Value) {
        let is_added = addition.atomic_op() == Some(AtomicOp::LLVMAtomicRMWBinOpAdd);
        Builder::replace(addition, |builder| {
            let offset = self.offset_of(builder, addition.operand(0));
            // The array may be a field that lies at any offset from the start of a packed object.
            let askew = builder.and(offset, Value::i64(self.module.size_of(self.element) as i64 - 1));
            let fits = builder.and(self.is_open_at(builder, offset), builder.not(builder.is_not_zero(askew)));
            let tally = || {
                let (sum, opcode) =
                    (builder.offset(self.sums, offset), if is_added { Opcode::LLVMAdd } else { Opcode::LLVMSub });
                builder.store(builder.binary(opcode, builder.load(self.element, sum), addition.operand(1)), sum);
            };
            builder.if_else(fits, tally, || _ = builder.copy(addition));
        });
    }

    /// Closes the window from where a plain access touches it.
    fn guard(&self, access: Value) {
        let Some(pointer) = access.accessed_pointer().filter(|pointer| pointer.ty() == Type::ptr()) else { return };
        let ty = if access.is_store() { access.operand(0).ty() } else { access.ty() };
        let reach = Value::i64(self.module.size_of(ty) as i64 - 1);
        Builder::insert_before(access, |builder| {
            let first = self.offset_of(builder, pointer);
            let (last, window) = (builder.add(first, reach), builder.load(Type::i64(), self.window));
            builder.if_then(builder.below(last, builder.add(window, reach)), || {
                let start = builder.select(builder.below(last, reach), Value::i64(0), first);
                self.close_from(builder, builder.and(start, Value::i64(-(self.module.size_of(self.element) as i64))));
            });
        });
    }

    /// Passes on the sums from `start`, an offset within the window, and ends the window there.
    fn close_from(&self, builder: &Builder, start: Value) {
        let (end, size) =
            (builder.load(Type::i64(), self.window), Value::i64(self.module.size_of(self.element) as i64));
        builder.counted_loop(start, end, size, |offset| {
            let sum = builder.load(self.element, builder.offset(self.sums, offset));
            // Only an element that was added to is known to exist.
            builder.if_then(builder.is_not_zero(sum), || {
                let target = builder.any_address(Type::i8(), self.array, &[offset]);
                builder.atomic_update(
                    AtomicOp::LLVMAtomicRMWBinOpAdd,
                    target,
                    sum,
                    Ordering::LLVMAtomicOrderingMonotonic,
                );
            });
        });
        builder.store(start, self.window);
    }
}
