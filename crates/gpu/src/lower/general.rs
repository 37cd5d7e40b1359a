//! General mode: thread 0 runs the kernel, and the others wait to be given a parallel region's number.
//!
//! ```text
//! if (thread == 0) { ...; fork(7); body7(); join(); ...; dismiss(); }
//! else while (region = await()) { switch (region) { case 7: body7(); } join(); }
//! ```
//!
//! A region's captures pass through shared memory, right after the runtime's own part. The same code runs a nested
//! region, in either mode, on the thread that meets it.

use ferry_llvm::{Builder, Function, Opcode, Value};
use ferry_middle::{Construct, Environment, Region};

use super::memory::{self, SHARED_ALIGNMENT, SharedMemory};
use crate::analysis::{Calls, Usage, as_parallel, is_parallel};
use crate::library::{THREAD, Unit};

/// Gives each region's body a number other than 0.
#[derive(Default)]
pub struct Numbers(Vec<Function>);

impl Numbers {
    fn of(&mut self, region: &Region) -> i32 {
        if !self.0.contains(&region.body) {
            self.0.push(region.body);
        }
        self.0.iter().position(|&body| body == region.body).map_or(0, |index| index as i32 + 1)
    }
}

/// Shares the kernel's variables and adds the workers' loop. [`lower_regions`] does the rest.
pub fn lower(unit: &Unit, calls: &Calls, kernel: Function, shared: &mut SharedMemory, numbers: &mut Numbers) {
    let run_by_main = calls.reached(&[kernel], |instruction| !is_parallel(instruction));
    let regions = run_by_main.into_iter().flat_map(Function::instructions).filter_map(as_parallel);
    let mut cases: Vec<_> = regions.map(|region| (numbers.of(&region), Environment::of(&region))).collect();
    cases.sort_by_key(|&(number, _)| number);
    cases.dedup_by_key(|&mut (number, _)| number);
    let widest = cases.iter().map(|(_, environment)| unit.module.size_of(environment.ty)).max();
    let captures = shared.reserve(widest.unwrap_or(0), SHARED_ALIGNMENT);
    assert_eq!(captures, unit.team_bytes());

    let mut placed = memory::variables(kernel);
    placed.retain(|&variable| {
        let usage = Usage::of(variable);
        usage.escapes || usage.forked || memory::is_large(&unit.module, variable)
    });
    shared.place(unit, kernel, placed);
    for exit in kernel.instructions().into_iter().filter(|instruction| instruction.is(Opcode::LLVMRet)) {
        unit.call(&Builder::before(exit), "__ferry_gpu_dismiss_workers", &[]);
    }

    let head = kernel.entry();
    let main = head.split_at(head.instructions()[0]);
    let [waiting, joining, done] = [(); 3].map(|()| kernel.append_block());
    let builder = Builder::at_end(head);
    builder.branch_if(builder.equal(unit.call(&builder, THREAD, &[]), Value::i32(0)), main, waiting);
    let case = |(number, environment): &(i32, Environment)| {
        let block = waiting.new_after();
        builder.go_to(block);
        environment.call_body(&builder, unit.shared(&builder, captures));
        builder.branch(joining);
        (i64::from(*number), block)
    };
    let cases: Vec<_> = cases.iter().map(case).collect();
    builder.go_to(waiting);
    builder.switch(unit.call(&builder, "__ferry_gpu_await_region", &[]), done, &cases);
    builder.go_to(joining);
    unit.call(&builder, "__ferry_gpu_join", &[]);
    builder.branch(waiting);
    builder.go_to(done);
    builder.ret(None);
}

/// Lowers every parallel region that SPMD mode has not.
pub fn lower_regions(unit: &Unit, numbers: &mut Numbers) {
    let instructions = unit.module.definitions().into_iter().flat_map(Function::instructions);
    for region in instructions.filter_map(as_parallel).collect::<Vec<_>>() {
        let Construct::Parallel(parallel) = region.construct else { continue };
        let saved = region.call.function().add_local(unit.context_type());
        Builder::replace(region.call, |builder| {
            builder.if_then(builder.is_not_zero(unit.call(builder, "__ferry_gpu_has_workers", &[])), || {
                Environment::of(&region).store(builder, unit.shared(builder, unit.team_bytes()));
            });
            unit.call(builder, "__ferry_gpu_fork", &[saved, parallel.threads, Value::i32(numbers.of(&region))]);
            region.call_body(builder, &[]);
            unit.call(builder, "__ferry_gpu_unfork", &[saved]);
        });
    }
}
