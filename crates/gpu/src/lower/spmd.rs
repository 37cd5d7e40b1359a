//! SPMD mode: every thread of a block runs the whole kernel, so none is ever told what to do.
//!
//! Between parallel regions all threads compute the same values. What has an effect is guarded, so that only thread 0
//! does it, and its result is passed on through shared memory. A barrier goes between any two steps where one thread
//! could overtake another's access:
//!
//! ```text
//! sum = 0;                              if (thread == 0) shared.sum = 0;
//! parallel { ...reduce into sum }  =>   barrier; if (thread < size) { ...reduce into shared.sum }
//! y[row] = sum;                         barrier; s = shared.sum; barrier; if (thread == 0) y[row] = s;
//! ```

use std::collections::HashMap;

use bitflags::bitflags;
use ferry_llvm::{Block, Builder, Function, Opcode, Type, Value};
use ferry_middle::flow::{Dominators, closure};
use ferry_middle::{Construct, Region};

use super::memory::{self, SHARED_ALIGNMENT, SharedMemory};
use super::teams::ENTER_TEAM;
use crate::analysis::{Calls, Usage, as_parallel, as_transfer, calls_any, changes_context, is_annotation, is_parallel};
use crate::analysis::{meets_team, origins, synchronises};
use crate::library::{BARRIER, THREAD, Unit};
use crate::remarks::Obstacle;

bitflags! {
    /// Who touches memory that the team shares.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Access: u8 {
        /// Every thread reads it.
        const READ = 1;
        /// Only thread 0 does.
        const GUARDED = 1 << 1;
        /// Any thread may write it.
        const PARALLEL = 1 << 2;
    }
}

/// The kernel's variables of which each thread can have its own copy, and those that the team must share.
fn partition_variables(unit: &Unit, calls: &Calls, kernel: Function) -> (Vec<Value>, Vec<Value>) {
    let unsynchronised = !calls.instructions(kernel).into_iter().any(synchronises);
    memory::variables(kernel).into_iter().partition(|&variable| {
        let usage = Usage::of(variable);
        // Every thread repeats the writes that are not made elsewhere.
        let is_own = !usage.written_elsewhere || unsynchronised && !usage.contended && is_read_by_one_region(variable);
        is_own && !usage.escapes && !memory::is_large(&unit.module, variable)
    })
}

/// Whether all that reads a scalar is one parallel region, once per team. With no synchronisation, only a race could
/// carry its value from one thread to another. Typically it is an inner loop's counter that nobody made private.
fn is_read_by_one_region(variable: Value) -> bool {
    let mut users = variable.users();
    users.retain(|&user| !is_annotation(user) && !user.is_store());
    let [region] = users[..] else { return false };
    let starts_team = |block: Block| block.instructions().into_iter().any(|step| calls_any(step, &[ENTER_TEAM]));
    let onward = |block: Block| block.successors().into_iter().filter(|&next| !starts_team(next)).collect::<Vec<_>>();
    is_parallel(region) && !closure(onward(region.block()), onward).contains(&region.block())
}

/// Whether the instruction does more than compute a value or write the variables that `is_own` accepts.
pub fn has_effect(instruction: Value, is_own: impl Fn(Value) -> bool) -> bool {
    access(instruction, is_own) == Access::GUARDED
}

fn access(instruction: Value, is_own: impl Fn(Value) -> bool) -> Access {
    let is_private = |pointer: Value| is_own(pointer.base_pointer());
    let read = |pointer: Value| {
        let unchanging = origins(pointer).into_iter().all(|origin| is_own(origin) || origin.is_read_only());
        if unchanging { Access::empty() } else { Access::READ }
    };
    if let Some(pointer) = instruction.accessed_pointer() {
        return match instruction.is_load() {
            _ if is_private(pointer) => Access::empty(),
            true if instruction.is_plain_access() => read(pointer),
            _ => Access::GUARDED,
        };
    }
    if let Some((to, from)) = as_transfer(instruction) {
        return if is_private(to) { from.map_or(Access::empty(), read) } else { Access::GUARDED };
    }
    if !instruction.is_call() {
        return if instruction.is(Opcode::LLVMFence) { Access::GUARDED } else { Access::empty() };
    }
    let effects = instruction.effects();
    if is_annotation(instruction) || calls_any(instruction, &[ENTER_TEAM]) {
        Access::empty()
    } else if Region::of(instruction).is_some() {
        Access::PARALLEL
    } else if instruction.callee().is_some_and(|callee| callee.is_declaration() && callee.has_flag("noreturn")) {
        // The runtime lets one thread end the kernel, and holds the others.
        Access::READ
    } else if effects.writes || effects.writes_hidden {
        Access::GUARDED
    } else if effects.reads {
        Access::READ
    } else {
        Access::empty()
    }
}

/// Why the kernel is better, or only, run in general mode.
pub fn obstacle(unit: &Unit, calls: &Calls, kernel: Function) -> Option<Obstacle> {
    let found = |reason, at| Some(Obstacle::new(reason, at));
    for at in kernel.instructions().into_iter().filter(|&instruction| !is_parallel(instruction)) {
        let callees = calls.reached(&calls.targets(at), |_| true);
        let run: Vec<_> = callees.into_iter().flat_map(Function::instructions).chain([at]).collect();
        if run.iter().copied().any(is_parallel) {
            return found("a parallel region is reached by recursion or through a pointer", at);
        }
        if run.into_iter().any(changes_context) {
            return found("the main thread makes a task or sets a control variable", at);
        }
    }

    let (own, _) = partition_variables(unit, calls, kernel);
    let dominators = Dominators::of(kernel);
    for (_, blocks) in dominators.order.iter().filter_map(|&latch| dominators.natural_loop(latch)) {
        let inside: Vec<_> = blocks.into_iter().flat_map(Block::instructions).collect();
        let effect = inside.iter().find(|&&instruction| has_effect(instruction, |base| own.contains(&base)));
        if let Some(&at) = effect.filter(|_| !inside.iter().copied().any(is_parallel)) {
            return found("the main thread has a loop of its own that writes memory", at);
        }
    }
    None
}

/// Returns how many instructions are guarded.
pub fn lower(unit: &Unit, calls: &Calls, kernel: Function, shared: &mut SharedMemory) -> usize {
    shared.place(unit, kernel, partition_variables(unit, calls, kernel).1);

    // Every variable that is left is each thread's own.
    let classify = |instruction| (instruction, access(instruction, Value::is_alloca));
    let mut steps: HashMap<_, _> = kernel.instructions().into_iter().map(classify).collect();
    let guarded: Vec<_> = kernel.instructions().into_iter().filter(|step| steps[step] == Access::GUARDED).collect();

    let results = || guarded.iter().copied().filter(|step| step.is_used());
    let widest = results().map(|step| unit.module.size_of(step.ty())).max();
    let slot = widest.map(|bytes| shared.reserve(bytes, SHARED_ALIGNMENT));
    // The stores that publish results, each of which goes in its producer's guard.
    let mut published = HashMap::new();
    for step in results() {
        let builder = Builder::after(step);
        let address = unit.shared(&Builder::before(step), slot.expect("there is a result"));
        let received = builder.load(step.ty(), address);
        step.replace_uses_with(received);
        published.insert(step, Builder::before(received).store(step, address));
        steps.insert(received, Access::READ);
    }

    let joins = |region: &Region| calls.instructions(region.body).into_iter().any(meets_team);
    let regions: Vec<_> = kernel.instructions().into_iter().filter_map(as_parallel).collect();
    let joined: Vec<_> = regions.iter().filter(|region| joins(region)).map(|region| region.call).collect();
    for step in needing_barriers(kernel, &steps, &joined) {
        unit.call(&Builder::before(step), BARRIER, &[Value::i32(0)]);
    }
    for &step in &guarded {
        guard(unit, step, published.get(&step).copied());
    }
    for region in &regions {
        lower_region(unit, region, joined.contains(&region.call));
    }
    guarded.len()
}

/// The steps that may follow a conflicting one with no barrier between. The regions in `joined` end with one.
fn needing_barriers(kernel: Function, steps: &HashMap<Value, Access>, joined: &[Value]) -> Vec<Value> {
    let order = Dominators::of(kernel).order;
    // What may be unfinished in some thread at the end of each block. These only grow.
    let mut at_end: HashMap<Block, Access> = HashMap::new();
    loop {
        let (mut needing, mut changed) = (Vec::new(), false);
        for &block in &order {
            let mut pending: Access =
                block.predecessors().iter().filter_map(|from| at_end.get(from).copied()).collect();
            for step in block.instructions() {
                let Some(&access) = steps.get(&step).filter(|access| !access.is_empty()) else { continue };
                if !pending.difference(access.difference(Access::PARALLEL)).is_empty() {
                    needing.push(step);
                }
                pending = if joined.contains(&step) { Access::empty() } else { access };
            }
            changed |= at_end.insert(block, pending) != Some(pending);
        }
        if !changed {
            return needing;
        }
    }
}

fn guard(unit: &Unit, step: Value, publish: Option<Value>) {
    let placeholder = Builder::before(step).freeze(Type::i1().zero());
    Builder::replace(placeholder, |builder| {
        let is_main = builder.equal(unit.call(builder, THREAD, &[]), Value::i32(0));
        builder.if_then(is_main, || [step].into_iter().chain(publish).for_each(|moved| builder.take(moved)));
    });
}

fn lower_region(unit: &Unit, region: &Region, joined: bool) {
    // Publishing a result may have changed the operands.
    let region = Region::of(region.call).expect("it is still a region");
    let Construct::Parallel(parallel) = region.construct else { return };
    region.body.always_inline();
    let saved = region.call.function().add_local(unit.context_type());
    Builder::replace(region.call, |builder| {
        let takes_part = unit.call(builder, "__ferry_gpu_spmd_enter", &[saved, parallel.threads]);
        builder.if_then(builder.is_not_zero(takes_part), || {
            region.call_body(builder, &[]);
        });
        unit.call(builder, "__ferry_gpu_spmd_leave", &[saved]);
        if joined {
            unit.call(builder, "__ferry_gpu_join", &[]);
        }
    });
}
