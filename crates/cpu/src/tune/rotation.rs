//! Undoes a saving that keeps loops from being vectorised.
//!
//! Where an iteration stores and then loads `u[j]`, and the next one starts by loading `u[j - 1]`, LLVM carries the value
//! over in a register. Its vectoriser cannot then move that load above the store. Loading it again costs a vector nothing.

use std::collections::HashMap;

use ferry_llvm::{Builder, Module, Opcode, Type, Value};

use super::shape::Shape;

pub fn reload(module: &Module, shape: &Shape) {
    for phi in shape.header.phis().into_iter().filter(|_| shape.stores()) {
        reload_phi(module, shape, phi);
    }
}

fn reload_phi(module: &Module, shape: &Shape, phi: Value) -> Option<()> {
    let may_write = |instruction: Value| match instruction.is_call() {
        true => instruction.effects().writes,
        false => instruction.is_store() || instruction.is_atomic(),
    };
    let is_current = |load: Value, block| {
        let is_there = load.is_load() && load.is_plain_access() && load.block() == block;
        is_there && !std::iter::successors(load.next(), |later| later.next()).any(may_write)
    };
    let (start, next) = (shape.start(phi)?, shape.next(phi)?);
    (is_current(start, shape.preheader) && is_current(next, shape.latch)).then_some(())?;
    // The first load must be the one that an iteration before the first would have made.
    let mut gap = Sum { module, shape, terms: HashMap::new(), constant: 0, stride: 0, budget: 64 };
    gap.add(next.operand(0), 1)?;
    gap.add(start.operand(0), -1)?;
    (gap.terms.values().all(|&factor| factor == 0) && gap.constant == gap.stride).then_some(())?;

    let address = Builder::before(phi).phi(Type::ptr(), &[(start.operand(0), shape.preheader)]);
    let builder = Builder::at_start(shape.header);
    address.add_incoming(builder.offset(address, Value::i64(gap.stride)), shape.latch);
    let load = builder.copy_with(next, &[address]);
    load.set_alignment(start.alignment().min(next.alignment()));
    phi.replace_with(load);
    Some(())
}

/// A 64-bit value in iteration `k`, as `Σ factor · term + constant + k · stride`. The terms come from outside the loop.
struct Sum<'a> {
    module: &'a Module,
    shape: &'a Shape,
    terms: HashMap<Value, i64>,
    constant: i64,
    stride: i64,
    /// How many more values may be looked at.
    budget: u32,
}

impl Sum<'_> {
    fn add(&mut self, value: Value, factor: i64) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        (value.ty() == Type::i64() || value.ty() == Type::ptr()).then_some(())?;
        match (value.opcode(), &value.operands()[..]) {
            _ if value.as_int().is_some() => {
                self.constant = self.constant.checked_add(factor.checked_mul(value.as_int()?)?)?
            }
            (Some(Opcode::LLVMAdd), &[left, right]) => self.add(left, factor).and(self.add(right, factor))?,
            (Some(Opcode::LLVMSub), &[left, right]) => {
                self.add(left, factor).and(self.add(right, factor.checked_neg()?))?
            }
            (Some(Opcode::LLVMGetElementPtr), &[base, index]) => {
                self.add(base, factor)?;
                self.add(index, factor.checked_mul(self.module.size_of(value.stepped_type()) as i64)?)?;
            }
            _ if !self.shape.defines(value) => {
                let term = self.terms.entry(value).or_default();
                *term = term.checked_add(factor)?;
            }
            (Some(Opcode::LLVMPHI), _) if value.block() == self.shape.header => {
                self.stride = self.stride.checked_add(factor.checked_mul(self.shape.step(value)?.as_int()?)?)?;
                self.add(self.shape.start(value)?, factor)?;
            }
            _ => return None,
        }
        Some(())
    }
}
