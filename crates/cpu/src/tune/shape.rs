//! Loops in the form that `loop-simplify` and `lcssa` leave: entered from a preheader, and repeated from one latch.

use std::collections::{HashMap, HashSet};

use ferry_llvm::{Block, Builder, FastMath, IntPredicate, Opcode, Type, Value};
use ferry_middle::flow::Dominators;

pub struct Shape {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// Each comes after the blocks that lead to it, apart from back edges.
    pub blocks: Vec<Block>,
    /// The edges that leave the loop. Every later use of its values goes through a phi at the end of one.
    pub exits: Vec<(Block, Block)>,
}

impl Shape {
    pub fn of(dominators: &Dominators, latch: Block) -> Option<Self> {
        let (header, blocks) = dominators.natural_loop(latch)?;
        let preheader =
            <[Block; 2]>::try_from(header.predecessors()).ok()?.into_iter().find(|&block| block != latch)?;
        let inside: HashSet<_> = blocks.iter().collect();
        let edges = blocks.iter().flat_map(|&from| from.successors().into_iter().map(move |to| (from, to)));
        let exits = edges.filter(|(_, to)| !inside.contains(to)).collect();
        (preheader.successors() == [header]).then_some(Self { preheader, header, latch, blocks, exits })
    }

    /// Where the loop ends, if only its latch leaves it and nothing else leads there.
    pub fn only_exit(&self) -> Option<Block> {
        let [(from, to)] = self.exits[..] else { return None };
        (from == self.latch && to.predecessors() == [from]).then_some(to)
    }

    pub fn instructions(&self) -> Vec<Value> {
        self.blocks.iter().flat_map(|block| block.instructions()).collect()
    }

    /// The loop's values that are used after it.
    pub fn results(&self) -> Vec<Value> {
        let phis = self.exits.iter().flat_map(|(_, to)| to.phis());
        let mut seen = HashSet::new();
        phis.flat_map(Value::operands).filter(|&value| self.defines(value) && seen.insert(value)).collect()
    }

    /// Computes before the loop what `value` is in the first iteration.
    pub fn first_value(&self, builder: &Builder, value: Value) -> Option<Value> {
        if !self.defines(value) {
            return Some(value);
        } else if value.is_phi() {
            return self.start(value).filter(|_| value.block() == self.header);
        }
        super::is_pure(value).then_some(())?;
        let operands = value.operands().into_iter().map(|operand| self.first_value(builder, operand));
        Some(builder.copy_with(value, &operands.collect::<Option<Vec<_>>>()?))
    }

    /// The loops at any depth inside this one, by header.
    pub fn inner_loops(&self, dominators: &Dominators) -> Option<HashMap<Block, Shape>> {
        let latches =
            self.blocks.iter().filter(|&&block| block != self.latch && dominators.natural_loop(block).is_some());
        latches.map(|&latch| Self::of(dominators, latch).map(|shape| (shape.header, shape))).collect()
    }

    pub fn defines(&self, value: Value) -> bool {
        value.is_instruction() && self.blocks.contains(&value.block())
    }

    pub fn stores(&self) -> bool {
        self.instructions().into_iter().any(Value::is_store)
    }

    /// A header phi's first value.
    pub fn start(&self, phi: Value) -> Option<Value> {
        phi.incoming().into_iter().find(|&(_, from)| from != self.latch).map(|(value, _)| value)
    }

    /// A header phi's value in the next iteration.
    pub fn next(&self, phi: Value) -> Option<Value> {
        phi.incoming().into_iter().find(|&(_, from)| from == self.latch).map(|(value, _)| value)
    }

    /// What each iteration adds to a header phi, if that is always the same; in bytes for a pointer.
    pub fn step(&self, phi: Value) -> Option<Value> {
        let next = self.next(phi)?;
        let step = match (next.opcode()?, &next.operands()[..]) {
            (Opcode::LLVMAdd, &[left, right]) if right == phi => left,
            (Opcode::LLVMAdd, &[left, right]) if left == phi => right,
            (Opcode::LLVMGetElementPtr, &[base, bytes]) if base == phi && next.stepped_type() == Type::i8() => bytes,
            _ => return None,
        };
        (!self.defines(step)).then_some(step)
    }

    /// The number of iterations of a loop that counts up by one, computed before it.
    pub fn trips(&self, builder: &Builder) -> Option<Value> {
        use IntPredicate::*;
        let condition = self.latch.condition()?;
        let test = (condition.int_predicate()?, self.latch.successors()[0] == self.header);
        matches!(test, (LLVMIntNE | LLVMIntULT | LLVMIntSLT, true) | (LLVMIntEQ, false)).then_some(())?;
        let (counted, end) = (condition.operand(0), condition.operand(1));
        let counter = self.header.phis().into_iter().find(|&phi| self.next(phi) == Some(counted))?;
        (self.step(counter)?.as_int() == Some(1) && !self.defines(end)).then_some(())?;
        Some(builder.sub(end, self.start(counter)?))
    }

    /// The values that pass from one iteration to the next in a way that keeps LLVM from vectorising this loop.
    pub fn ordered_recurrences(&self) -> Vec<Value> {
        let is_reduction = |phi: Value| {
            let mut updates = phi.users().into_iter().filter(|&user| self.defines(user));
            updates.all(|update| match update.opcode() {
                Some(Opcode::LLVMPHI | Opcode::LLVMSelect) => true,
                Some(Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMAnd | Opcode::LLVMOr | Opcode::LLVMXor) => true,
                _ if phi.ty().is_float() => update.fast_math().contains(FastMath::REASSOCIATE),
                _ => update.is_call(),
            })
        };
        // A number that one iteration loads and the next one uses is no obstacle.
        let is_reloaded = |phi: Value| phi.ty().is_float() && self.next(phi).is_some_and(Value::is_load);
        let is_ordered = |&phi: &Value| {
            self.step(phi).is_none() && (self.only_exit().is_none() || !is_reduction(phi)) && !is_reloaded(phi)
        };
        let in_memory =
            self.instructions().into_iter().filter(|store| store.is_store() && !self.defines(store.operand(1)));
        self.header.phis().into_iter().filter(is_ordered).chain(in_memory.map(|store| store.operand(0))).collect()
    }

    /// The instructions, in order, that depend on an earlier iteration other than through an induction variable. `None`
    /// unless they are plain arithmetic that every iteration does once.
    pub fn serial_slice(&self, dominators: &Dominators, inner: &HashMap<Block, Shape>) -> Option<Vec<Value>> {
        let mut carried: HashSet<_> = self.header.phis().into_iter().filter(|&phi| self.step(phi).is_none()).collect();
        let mut slice = Vec::new();
        for &block in &self.blocks {
            let instructions = block.instructions().into_iter().filter(|value| block != self.header || !value.is_phi());
            for instruction in instructions {
                if instruction.operands().iter().any(|operand| carried.contains(operand)) {
                    let is_nested = inner.values().any(|shape| shape.defines(instruction));
                    let runs_once = dominators.dominates(block, self.latch) && !is_nested;
                    (runs_once && super::is_pure(instruction)).then_some(())?;
                    carried.insert(instruction);
                    slice.push(instruction);
                }
            }
        }
        Some(slice)
    }
}
