//! Moves the local variables that cannot stay on a thread's stack: to the block's shared memory, or else to the heap.
//!
//! No thread can reach another's stack, and a stack is small and of fixed size.

use ferry_abi::gpu::MAX_SHARED_BYTES;
use ferry_llvm::{Builder, Function, Module, Opcode, Type, Value};

use crate::analysis::{Calls, Usage, as_parallel, calls_any, is_parallel, synchronises};
use crate::library::Unit;

/// The driver sets aside the largest frame for every thread that the card can hold.
const MAX_STACK_VARIABLE_BYTES: u64 = 32 * 1024;
/// The alignment of shared memory's start.
pub const SHARED_ALIGNMENT: u32 = 64;
/// Kept free for the pointer that a [`Frame`] adds, and for the value that SPMD mode broadcasts.
const RESERVED_BYTES: u64 = 512;

pub fn variables(function: Function) -> Vec<Value> {
    function.instructions().into_iter().filter(|instruction| instruction.is_alloca()).collect()
}

/// The size of a variable whose length is constant.
fn bytes(module: &Module, variable: Value) -> u64 {
    module.size_of(variable.allocated_type()).saturating_mul(variable.operand(0).as_int().unwrap_or(0) as u64)
}

/// Gathers a function's variables at its start, where the optimiser looks for them. All have a fixed size.
pub fn gather(function: Function) {
    for variable in variables(function).into_iter().rev() {
        if function.entry().first() != Some(variable) {
            Builder::at_start(function.entry()).take(variable);
        }
    }
}

fn relocate(variable: Value, address: Value) {
    variable.users().into_iter().filter(|&user| calls_any(user, &["llvm.lifetime."])).for_each(Value::erase);
    variable.replace_with(address);
}

/// A function's list of variables on the heap, which is freed when it returns.
struct Frame<'a> {
    unit: &'a Unit,
    top: Value,
    /// The instruction after which the list may be used.
    ready: Value,
}

impl<'a> Frame<'a> {
    fn new(unit: &'a Unit, function: Function) -> Self {
        let top = function.add_local(Type::ptr());
        let frame = Self { unit, top, ready: Builder::after(top).store(Value::null(), top) };
        for exit in function.instructions().into_iter().filter(|instruction| instruction.is(Opcode::LLVMRet)) {
            frame.pop(&Builder::before(exit), Value::null());
        }
        frame
    }

    fn push(&self, builder: &Builder, variable: Value) {
        let element = Value::i64(self.unit.module.size_of(variable.allocated_type()) as i64);
        let bytes = builder.mul(builder.resize(variable.operand(0), Type::i64(), false), element);
        let alignment = Value::i64(variable.alignment().into());
        relocate(variable, self.unit.call(builder, "__ferry_gpu_push", &[self.top, bytes, alignment]));
    }

    fn pop(&self, builder: &Builder, kept: Value) {
        self.unit.call(builder, "__ferry_gpu_pop", &[self.top, kept]);
    }
}

/// Moves variable-length arrays and the memory of `alloca` to the heap.
pub fn move_variable_lengths(unit: &Unit, function: Function) {
    // An array of constant length can keep one place however often its block is entered. Memory from `alloca`, which
    // has the type of bytes, cannot.
    let is_fixed = |variable: &Value| {
        variable.operand(0).is_constant()
            && (variable.block() == function.entry() || variable.allocated_type() != Type::i8())
    };
    let varying: Vec<_> = variables(function).into_iter().filter(|variable| !is_fixed(variable)).collect();
    let frame = (!varying.is_empty()).then(|| Frame::new(unit, function));
    for instruction in function.instructions() {
        let builder = || Builder::before(instruction);
        if calls_any(instruction, &["llvm.stacksave"]) {
            instruction
                .replace_with(frame.as_ref().map_or(Value::null(), |frame| builder().load(Type::ptr(), frame.top)));
        } else if calls_any(instruction, &["llvm.stackrestore"]) {
            frame.iter().for_each(|frame| frame.pop(&builder(), instruction.operand(0)));
            instruction.erase();
        } else if let Some(frame) = frame.as_ref().filter(|_| varying.contains(&instruction)) {
            frame.push(&builder(), instruction);
        }
    }
    gather(function);
}

/// Moves variables of fixed size to the heap. Returns the variable that this adds.
fn move_to_heap(unit: &Unit, function: Function, moved: &[Value]) -> Option<Value> {
    let frame = (!moved.is_empty()).then(|| Frame::new(unit, function))?;
    moved.iter().for_each(|&variable| frame.push(&Builder::after(frame.ready), variable));
    Some(frame.top)
}

pub fn is_large(module: &Module, variable: Value) -> bool {
    bytes(module, variable) > MAX_STACK_VARIABLE_BYTES
}

/// In every function but the kernels, moves to the heap what is large and what another thread may use.
pub fn move_from_routines(unit: &Unit, kernels: &[Function]) {
    let calls = Calls::of(&unit.module);
    let (forking, synchronising) = (calls.reaching(is_parallel), calls.reaching(synchronises));
    let outside_regions = calls.reached(kernels, |instruction| !is_parallel(instruction));
    let regions = outside_regions.iter().flat_map(|function| function.instructions()).filter_map(as_parallel);
    let inside_regions = calls.reached(&regions.map(|region| region.body).collect::<Vec<_>>(), |_| true);
    for function in unit.module.definitions().into_iter().filter(|function| !kernels.contains(function)) {
        // Another thread can use a variable only while its function runs, and only after meeting its thread.
        let has_workers = forking.contains(&function) && outside_regions.contains(&function);
        let has_peers = synchronising.contains(&function) && inside_regions.contains(&function);
        let is_shared = |variable| {
            let usage = Usage::of(variable);
            usage.escapes || has_workers && usage.forked
        };
        let mut moved = variables(function);
        moved.retain(|&variable| is_large(&unit.module, variable) || (has_workers || has_peers) && is_shared(variable));
        move_to_heap(unit, function, &moved);
    }
}

/// One kernel's shared memory, handed out from the start.
pub struct SharedMemory {
    pub bytes: u64,
}

impl SharedMemory {
    /// Returns the offset of the new room.
    pub fn reserve(&mut self, bytes: u64, alignment: u32) -> u64 {
        let offset = self.bytes.next_multiple_of(alignment.into());
        self.bytes = offset + bytes;
        offset
    }

    /// Gives each of the kernel's variables one home for the whole team. The smallest get shared memory, and those that
    /// do not fit go to the heap.
    pub fn place(&mut self, unit: &Unit, kernel: Function, mut placed: Vec<Value>) {
        let module = &unit.module;
        placed.sort_by_key(|&variable| bytes(module, variable));
        let mut left_over = Vec::new();
        for variable in placed {
            let end = self.bytes.saturating_add(bytes(module, variable)).saturating_add(RESERVED_BYTES);
            if end <= MAX_SHARED_BYTES.into() && variable.alignment() <= SHARED_ALIGNMENT {
                self.place_one(unit, variable);
            } else {
                left_over.push(variable);
            }
        }
        if let Some(top) = move_to_heap(unit, kernel, &left_over) {
            self.place_one(unit, top);
        }
    }

    fn place_one(&mut self, unit: &Unit, variable: Value) {
        let offset = self.reserve(bytes(&unit.module, variable), variable.alignment());
        relocate(variable, unit.shared(&Builder::at_start(variable.function().entry()), offset));
    }
}
