//! What `-Rpass=offload` says of the CPU device's code.

use std::collections::HashMap;

use ferry_abi::parallel::LoopFlags;
use ferry_diag::Diagnostic;
use ferry_llvm::{Block, Module, Value};
use ferry_middle::flow::Dominators;
use ferry_middle::{DeviceCode, Program, kernel_site, parse_site};

use super::processor::Processor;
use crate::lower::{LOOP_NUMBER, LoweredLoop};
use crate::tune::latches;

pub fn kernels(code: &DeviceCode, program: &Program, processor: &Processor) -> Vec<Diagnostic> {
    let remark = |site: String| {
        let (location, directive) = parse_site(&site);
        Diagnostic::remark(format!("this `{directive}` can run on the CPU device ({})", processor.name)).at(location)
    };
    let launched = code.kernels.iter().zip(&program.kernels).filter(|(_, listed)| listed.host.is_some());
    launched.filter_map(|(&kernel, _)| kernel_site(kernel)).map(remark).collect()
}

/// Reads the optimised code.
pub fn loops(module: &Module, loops: &[LoweredLoop]) -> Vec<Diagnostic> {
    let lanes = widest_vectors(module);
    let remark = |(number, lowered): (usize, &LoweredLoop)| {
        let spread = match (lowered.flags.contains(LoopFlags::TEAMS), lowered.flags.contains(LoopFlags::THREADS)) {
            (true, true) => "is spread over teams and their threads",
            (true, false) => "is spread over teams",
            (false, true) => "is spread over threads",
            (false, false) if lowered.serialised => "stays in one thread, since the loop around it fills the cores",
            (false, false) => "stays in one thread",
        };
        let vectors = match lanes.get(&number) {
            None => "; it was unrolled or folded away".to_owned(),
            Some(1) => "; it is not vectorised".to_owned(),
            Some(lanes) => format!("; it is vectorised with {lanes} lanes"),
        };
        let message = format!("on the CPU device, the loop of this `{}` {spread}{vectors}", lowered.directive);
        Diagnostic::remark(message).at(lowered.location.clone())
    };
    loops.iter().enumerate().map(remark).collect()
}

/// For each numbered loop that is still a loop, the most lanes of any value in it.
fn widest_vectors(module: &Module) -> HashMap<usize, u64> {
    let lanes_of = |value: Value| {
        let ty = if value.is_store() { value.operand(0).ty() } else { value.ty() };
        ty.length().filter(|_| !ty.is_aggregate())
    };
    let mut widest = HashMap::new();
    for function in module.definitions() {
        let dominators = std::cell::LazyCell::new(|| Dominators::of(function));
        for (latch, property) in latches(function, LOOP_NUMBER) {
            let Some(number) = property.operand(1).and_then(|number| number.as_value()?.as_int()) else { continue };
            let blocks = dominators.natural_loop(latch).map(|(_, blocks)| blocks).unwrap_or_default();
            let lanes = widest.entry(number as usize).or_insert(1);
            *lanes = blocks.into_iter().flat_map(Block::instructions).filter_map(lanes_of).fold(*lanes, u64::max);
        }
    }
    widest
}
