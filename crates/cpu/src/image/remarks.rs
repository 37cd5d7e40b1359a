//! What `-Rpass=offload` says of the CPU device's code.

use std::collections::HashMap;

use ferry_abi::parallel::LoopFlags;
use ferry_diag::Diagnostic;
use ferry_llvm::{Block, Module, Value};
use ferry_middle::flow::Dominators;
use ferry_middle::{DeviceCode, Program, kernel_site, parse_site};

use super::processor::Processor;
use crate::lower::{LOOP_NUMBER, LoweredLoop};
use crate::tune::across::ACROSS;
use crate::tune::{latches, loop_property, split};

pub fn kernels(code: &DeviceCode, program: &Program, processor: &Processor) -> Vec<Diagnostic> {
    let remark = |site: String| {
        let (location, directive) = parse_site(&site);
        Diagnostic::remark(format!("this `{directive}` can run on the CPU device ({})", processor.name)).at(location)
    };
    let launched = code.kernels.iter().zip(&program.kernels).filter(|(_, listed)| listed.host.is_some());
    launched.filter_map(|(&kernel, _)| kernel_site(kernel)).map(remark).collect()
}

/// Reads the optimised code.
pub fn loops(module: &Module, loops: &[LoweredLoop], teams: &[split::Outcome]) -> Vec<Diagnostic> {
    let outcomes = outcomes(module);
    let remark = |(number, lowered): (usize, &LoweredLoop)| {
        let spread = match (lowered.flags.contains(LoopFlags::TEAMS), lowered.flags.contains(LoopFlags::THREADS)) {
            (true, true) => "is spread over teams and their threads",
            (true, false) => "is spread over teams",
            (false, true) => "is spread over threads",
            (false, false) if lowered.serialised => "stays in one thread, since the loop around it fills the cores",
            (false, false) => "stays in one thread",
        };
        let vectors = match outcomes.get(&number) {
            None => "it was unrolled or folded away".to_owned(),
            Some(Vectors::None) => "it is not vectorised".to_owned(),
            Some(Vectors::Inside(lanes)) => format!("a loop inside it is vectorised with {lanes} lanes"),
            Some(Vectors::Plain(lanes)) => format!("it is vectorised with {lanes} lanes"),
            Some(Vectors::Across(lanes)) => format!("it is vectorised with {lanes} lanes, around the loops inside it"),
        };
        let message = format!("on the CPU device, the loop of this `{}` {spread}; {vectors}", lowered.directive);
        Diagnostic::remark(message).at(lowered.location.clone())
    };
    let of_team = |team: &split::Outcome| {
        let (location, directive) = parse_site(&team.site);
        let how = match team.loops.clone() {
            Ok(numbers) => {
                let left: Vec<_> = numbers.filter_map(|number| outcomes.get(&number)).collect();
                let vectorised = left.iter().filter(|&&&vectors| vectors != Vectors::None).count();
                format!("run as loops, split at its barriers; {vectorised} of {} are vectorised", left.len())
            }
            Err(obstacle) => format!("take turns on fibres, since {obstacle}"),
        };
        Diagnostic::remark(format!("on the CPU device, the threads of this `{directive}` {how}")).at(location)
    };
    loops.iter().enumerate().map(remark).chain(teams.iter().map(of_team)).collect()
}

/// Where a loop has vectors, and of how many lanes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Vectors {
    None,
    Inside(u64),
    Plain(u64),
    Across(u64),
}

/// For each numbered loop that is still a loop. LLVM may have made copies: the best of them speaks for it, leaving out
/// those for the case that an inner loop is empty.
fn outcomes(module: &Module) -> HashMap<usize, Vectors> {
    let mut best = HashMap::new();
    for function in module.definitions() {
        let dominators = std::cell::LazyCell::new(|| Dominators::of(function));
        for (latch, property) in latches(function, LOOP_NUMBER) {
            let Some(number) = property.operand(1).and_then(|number| number.as_value()?.as_int()) else { continue };
            let Some((_, blocks)) = dominators.natural_loop(latch) else { continue };
            let is_nest = blocks.iter().any(|&block| block != latch && dominators.natural_loop(block).is_some());
            let found = (is_nest, vectors_in(latch, &blocks).unwrap_or(Vectors::None));
            best.entry(number as usize).and_modify(|best| *best = found.max(*best)).or_insert(found);
        }
    }
    best.into_iter().map(|(number, (_, vectors))| (number, vectors)).collect()
}

fn vectors_in(latch: Block, blocks: &[Block]) -> Option<Vectors> {
    let lanes_of = |value: Value| {
        let ty = if value.is_store() { value.operand(0).ty() } else { value.ty() };
        ty.length().filter(|_| !ty.is_aggregate())
    };
    let lanes = blocks.iter().flat_map(|block| block.instructions()).filter_map(lanes_of).max()?;
    let is_vectorised = |latch: &Block| has_property(*latch, "llvm.loop.isvectorized");
    match has_property(latch, ACROSS) {
        true => Some(Vectors::Across(lanes)),
        false if is_vectorised(&latch) => Some(Vectors::Plain(lanes)),
        false => blocks.iter().any(is_vectorised).then_some(Vectors::Inside(lanes)),
    }
}

fn has_property(latch: Block, name: &str) -> bool {
    loop_property(latch, name).is_some()
}
