//! A function's loops, once LLVM has given each a single latch.

use std::collections::HashSet;

use ferry_llvm::{Block, Function, Value};
use ferry_middle::flow::Dominators;

pub struct Loop {
    pub header: Block,
    pub latch: Block,
    /// Each follows those that lead to it, but for the edges that repeat a loop.
    pub blocks: Vec<Block>,
    members: HashSet<Block>,
}

impl Loop {
    /// Outer loops come before their inner ones.
    pub fn all(function: Function) -> Vec<Loop> {
        let dominators = Dominators::of(function);
        let natural = |&latch: &Block| {
            let (header, blocks) = dominators.natural_loop(latch)?;
            Some(Loop { header, latch, members: blocks.iter().copied().collect(), blocks })
        };
        let mut loops: Vec<_> = dominators.order.iter().filter_map(natural).collect();
        loops.sort_by_key(|found| std::cmp::Reverse(found.blocks.len()));
        loops
    }

    pub fn holds(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    /// Whether the value is computed outside the loop.
    pub fn is_invariant(&self, value: Value) -> bool {
        !value.is_instruction() || !self.holds(value.block())
    }

    /// The block that leads only to the header, if nothing else but the latch does.
    pub fn preheader(&self) -> Option<Block> {
        let mut others = self.header.predecessors();
        others.retain(|&block| block != self.latch);
        let &[only] = &others[..] else { return None };
        Some(only).filter(|only| {
            !self.holds(*only) && only.successors().len() == 1 && only.terminator().is_some_and(|it| !it.is_call())
        })
    }

    /// The blocks that it leaves to, each once.
    pub fn exits(&self) -> Vec<Block> {
        let mut seen = HashSet::new();
        self.blocks
            .iter()
            .flat_map(|block| block.successors())
            .filter(|&to| !self.holds(to) && seen.insert(to))
            .collect()
    }

    pub fn leaves_only_at_latch(&self) -> bool {
        self.blocks.iter().all(|&block| block == self.latch || block.successors().into_iter().all(|to| self.holds(to)))
    }

    /// Whether its values reach other code only through the phis of its exits.
    pub fn keeps_its_values(&self) -> bool {
        let is_exit = |user: Value, value| {
            user.is_phi() && user.incoming().into_iter().all(|(other, from)| other != value || self.holds(from))
        };
        let mut values = self.blocks.iter().flat_map(|block| block.instructions());
        values.all(|value| value.users().into_iter().all(|user| self.holds(user.block()) || is_exit(user, value)))
    }
}
