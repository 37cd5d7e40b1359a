//! Loops in the one form that widening handles: entered from a preheader, and left only from the latch.

use std::collections::{HashMap, HashSet};

use ferry_llvm::{Block, Builder, FastMath, IntPredicate, Opcode, Type, Value};
use ferry_middle::flow::Dominators;

pub struct Shape {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// Only the latch leads here, and every later use of the loop's values goes through a phi here.
    pub exit: Block,
    /// Each comes after the blocks that lead to it, apart from back edges.
    pub blocks: Vec<Block>,
    /// The latch's condition, and the value of it that repeats the loop.
    pub condition: Value,
    pub repeats_if: bool,
}

impl Shape {
    pub fn of(dominators: &Dominators, latch: Block) -> Option<Self> {
        let (header, blocks) = dominators.natural_loop(latch)?;
        let other = |pair: Vec<Block>, one| <[Block; 2]>::try_from(pair).ok()?.into_iter().find(|&block| block != one);
        let (preheader, exit) = (other(header.predecessors(), latch)?, other(latch.successors(), header)?);
        let inside: HashSet<_> = blocks.iter().collect();
        let stays = |block: &Block| *block == latch || block.successors().iter().all(|next| inside.contains(next));
        let is_simple = preheader.successors() == [header] && exit.predecessors() == [latch] && !inside.contains(&exit);
        (is_simple && blocks.iter().all(stays)).then_some(())?;
        let (condition, repeats_if) = (latch.condition()?, latch.successors()[0] == header);
        Some(Self { preheader, header, latch, exit, blocks, condition, repeats_if })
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
        self.blocks.iter().flat_map(|block| block.instructions()).any(Value::is_store)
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
        let test = (self.condition.int_predicate()?, self.repeats_if);
        matches!(test, (LLVMIntNE | LLVMIntULT | LLVMIntSLT, true) | (LLVMIntEQ, false)).then_some(())?;
        let (counted, end) = (self.condition.operand(0), self.condition.operand(1));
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
        self.header.phis().into_iter().filter(|&phi| self.step(phi).is_none() && !is_reduction(phi)).collect()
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
                    (runs_once && super::values::is_pure(instruction)).then_some(())?;
                    carried.insert(instruction);
                    slice.push(instruction);
                }
            }
        }
        Some(slice)
    }
}
