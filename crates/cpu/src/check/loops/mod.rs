//! Checks all the accesses of a loop nest before it starts, so that it can run in a copy that has no checks.
//!
//! ```text
//! for (i = 0; i < n; i++)         if (sweeps({place, &a[0], 8, {8, n}}))
//!   access(place, &a[i], 8),   →    for (i = 0; i < n; i++) a[i] = 0;
//!   a[i] = 0;                     else
//!                                   the loop as it was
//! ```
//!
//! The outermost loop whose accesses are all known in advance gets such a copy. So does an innermost loop with some
//! known reads; its copy keeps the other checks. The loop as it was is then searched for inner ones.

mod affine;
mod nest;
mod sweeps;

use std::collections::{HashMap, HashSet};

use ferry_llvm::{Block, Builder, Function, Module, Value};

use self::nest::Loop;

/// Larger loops are not copied.
const MOST_INSTRUCTIONS: usize = 4000;

pub fn repeated_blocks(function: Function) -> HashSet<Block> {
    Loop::all(function).into_iter().flat_map(|found| found.blocks).collect()
}

pub fn check_ahead(module: &Module, function: Function) -> Result<(), String> {
    function.run_passes("loop-simplify,lcssa", None)?;
    // Inner loops are copied after outer ones, which leaves their own blocks as they are.
    let loops = Loop::all(function);
    for (position, outer) in loops.iter().enumerate() {
        let nest: Vec<_> = loops[position..].iter().filter(|inner| outer.holds(inner.header)).collect();
        let size: usize = outer.blocks.iter().map(|block| block.instructions().len()).sum();
        let Some(entry) = outer.preheader().and_then(Block::terminator).filter(|_| size <= MOST_INSTRUCTIONS) else {
            continue;
        };
        // A loop that leaves several levels at once may hand its values to code that an earlier copy also reaches.
        if !outer.keeps_its_values() {
            continue;
        }
        if let Some((passes, needless)) = sweeps::ask(module, &nest, entry) {
            let header = copy(outer, &needless);
            Builder::before(entry).branch_if(passes, header, outer.header);
            entry.erase();
        }
    }
    // This removes what was computed for loops that got no copy.
    function.run_passes("adce,simplifycfg,early-cse,loop-mssa(licm)", None)
}

/// Copies the loop without the `needless` calls, and gives the copy's header. It leaves to the same blocks.
fn copy(original: &Loop, needless: &HashSet<Value>) -> Block {
    let function = original.header.function();
    let blocks: HashMap<_, _> = original.blocks.iter().map(|&block| (block, function.append_block())).collect();
    let mut copies: HashMap<_, _> = blocks.iter().map(|(old, new)| (old.as_value(), new.as_value())).collect();
    let instructions =
        || original.blocks.iter().flat_map(|block| block.instructions()).filter(|it| !needless.contains(it));
    for instruction in instructions() {
        let builder = Builder::at_end(blocks[&instruction.block()]);
        let copy = if instruction.is_phi() { builder.phi(instruction.ty(), &[]) } else { builder.copy(instruction) };
        copies.insert(instruction, copy);
    }
    let renamed = |value: Value| copies.get(&value).copied().unwrap_or(value);
    for instruction in instructions() {
        let copy = copies[&instruction];
        if instruction.is_phi() {
            for (value, from) in instruction.incoming() {
                copy.add_incoming(renamed(value), blocks.get(&from).copied().unwrap_or(from));
            }
        } else {
            copy.map_operands(|operand| copies.get(&operand).copied());
        }
    }
    for phi in original.exits().into_iter().flat_map(Block::phis) {
        for (value, from) in phi.incoming() {
            blocks.get(&from).into_iter().for_each(|&from| phi.add_incoming(renamed(value), from));
        }
    }
    blocks[&original.header]
}
