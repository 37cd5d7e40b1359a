//! Control flow across lanes. Branches become masks, and an inner loop repeats while any lane needs it.

use std::collections::HashSet;

use ferry_llvm::{Block, Opcode, Type, Value};

use super::Widener;
use super::values::Lanes;
use crate::tune::is_pure;
use crate::tune::shape::Shape;

/// The lanes that are running: all of those in `each`, if `common` holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mask {
    common: Value,
    each: Option<Value>,
}

impl Mask {
    pub fn all() -> Self {
        Self { common: Value::bool(true), each: None }
    }

    pub fn is_common(self) -> bool {
        self.each.is_none()
    }

    pub fn of(each: Value) -> Self {
        Self { each: Some(each), ..Self::all() }
    }
}

impl<'a> Widener<'a> {
    /// One iteration of a loop, whose header's phis are already known.
    pub(super) fn run_blocks(&mut self, shape: &Shape, running: Mask) -> Option<()> {
        let mut nested: HashSet<Block> = HashSet::new();
        for &block in &shape.blocks {
            if nested.contains(&block) {
                continue;
            }
            if let Some(inner) = self.inner.get(&block).filter(|_| block != shape.header) {
                self.run_loop(inner)?;
                nested.extend(&inner.blocks);
                continue;
            }
            let takes_all = shape.only_exit().is_some() && self.dominators.dominates(block, shape.latch);
            let mask = if takes_all || block == shape.header { running } else { self.arrivals(block)? };
            for instruction in block.instructions() {
                if instruction.is_terminator() {
                    self.leave(block, mask)?;
                } else if !self.lanes.contains_key(&instruction) && !self.serial.contains(&instruction) {
                    self.builder.set_location(instruction.location());
                    match instruction.is_phi() {
                        true if block == shape.header => {}
                        true => _ = self.blend(instruction).map(|lanes| self.lanes.insert(instruction, lanes))?,
                        false => self.run_instruction(instruction, mask)?,
                    }
                }
            }
        }
        Some(())
    }

    fn leave(&mut self, block: Block, mask: Mask) -> Option<()> {
        block.terminator().filter(|end| end.is(Opcode::LLVMBr))?;
        let condition = block.condition().map_or(Some(Lanes::Same(Value::bool(true))), |value| self.get(value))?;
        self.is_irregular |= !self.open.is_empty() && !matches!(condition, Lanes::Same(_));
        for (target, taken_if) in block.successors().into_iter().zip([true, false]) {
            let narrowed = self.narrow(mask, condition, taken_if);
            self.edges.insert((block, target), narrowed).is_none().then_some(())?;
        }
        Some(())
    }

    fn narrow(&self, mask: Mask, condition: Lanes, wanted: bool) -> Mask {
        let builder = &self.builder;
        // A lane that is not running may hold poison.
        let settle = |test: Value| if test.is_constant() { test } else { builder.freeze(test) };
        let settled = |test| if wanted { settle(test) } else { builder.not(settle(test)) };
        match condition {
            Lanes::Same(test) => Mask { common: builder.and(mask.common, settled(test)), ..mask },
            _ => {
                let test = settled(self.vector(condition));
                Mask { each: Some(mask.each.map_or(test, |each| builder.and(each, test))), ..mask }
            }
        }
    }

    fn arrivals(&self, block: Block) -> Option<Mask> {
        let edges = block.predecessors().into_iter().map(|from| self.edges.get(&(from, block)).copied());
        edges.collect::<Option<Vec<_>>>()?.into_iter().reduce(|left, right| match left.each == right.each {
            true => Mask { common: self.builder.or(left.common, right.common), ..left },
            false => Mask::of(self.builder.or(self.bits(left), self.bits(right))),
        })
    }

    /// A phi after a branch takes, in each lane, the value of the edge that the lane took.
    fn blend(&self, phi: Value) -> Option<Lanes> {
        let arrival = |(value, from)| Some((self.get(value)?, *self.edges.get(&(from, phi.block()))?));
        let arrivals: Vec<_> = phi.incoming().into_iter().map(arrival).collect::<Option<_>>()?;
        let (&(first, first_mask), others) = arrivals.split_first()?;
        others.iter().try_fold(first, |so_far, &(lanes, mask)| match (lanes, so_far) {
            (Lanes::Same(new), Lanes::Same(old)) if arrivals.iter().all(|(_, m)| m.each == first_mask.each) => {
                Some(Lanes::Same(self.builder.select(mask.common, new, old)))
            }
            _ => {
                self.vector_type(phi.ty())?;
                Some(Lanes::Each(self.builder.select(self.bits(mask), self.vector(lanes), self.vector(so_far))))
            }
        })
    }

    /// The mask as one vector.
    pub(super) fn bits(&self, mask: Mask) -> Value {
        let common = self.builder.splat(mask.common, self.width);
        mask.each.map_or(common, |each| self.builder.and(common, each))
    }

    fn any(&self, mask: Mask) -> Value {
        let as_number = |each| self.builder.cast(Opcode::LLVMBitCast, each, Type::int(self.width));
        mask.each.map_or(mask.common, |each| self.builder.and(mask.common, self.builder.is_not_zero(as_number(each))))
    }

    /// Runs `build` only if some lane is running. Otherwise its results are zeroes.
    pub(super) fn guarded(
        &mut self,
        mask: Mask,
        build: impl FnOnce(&mut Self) -> Option<Vec<Value>>,
    ) -> Option<Vec<Value>> {
        if mask == Mask::all() {
            return build(self);
        }
        let before = self.builder.block();
        let inside = before.new_after();
        let after = inside.new_after();
        self.builder.branch_if(self.any(mask), inside, after);
        self.builder.go_to(inside);
        let results = build(self)?;
        let last = self.builder.branch(after).block();
        self.builder.go_to(after);
        let join = |result: Value| self.builder.phi(result.ty(), &[(result.ty().zero(), before), (result, last)]);
        Some(results.into_iter().map(join).collect())
    }

    fn run_loop(&mut self, shape: &'a Shape) -> Option<()> {
        let entering = *self.edges.get(&(shape.preheader, shape.header))?;
        let mut values = self.guarded(entering, |this| this.repeat(shape, entering.each))?.into_iter();
        for (original, result) in shape.results().into_iter().zip(&mut values) {
            let lanes = if result.ty() == original.ty() { Lanes::Same(result) } else { Lanes::Each(result) };
            self.lanes.insert(original, lanes);
        }
        for (&edge, taken) in shape.exits.iter().zip(values.map(Mask::of).chain([entering])) {
            self.edges.insert(edge, taken);
        }
        Some(())
    }

    /// Emits an inner loop. Returns its results, and then, unless it has only one exit, the lanes that took each.
    fn repeat(&mut self, shape: &'a Shape, entering: Option<Value>) -> Option<Vec<Value>> {
        let (phis, results) = (shape.header.phis(), shape.results());
        let exits = if shape.only_exit().is_some() { &[][..] } else { &shape.exits };
        let diverges = shape.only_exit().is_none() || !self.will_be_same(shape, shape.latch.condition()?);
        self.is_irregular |= diverges;
        let starts: Vec<_> = phis.iter().map(|&phi| self.loop_start(shape, phi)).collect::<Option<_>>()?;
        let mut initial: Vec<_> = starts.iter().map(|start| start.representative()).collect();
        if diverges {
            // Then come each result as its lane left it, the lanes that took each exit, and the lanes still running.
            for result in &results {
                initial.push(self.vector_type(result.ty())?.zero());
            }
            initial.extend(exits.iter().map(|_| Type::i1().vector(self.width).zero()));
            initial.push(self.bits(Mask { each: entering, ..Mask::all() }));
        }
        let before = self.builder.block();
        let header = before.new_after();
        self.open.push((shape, self.builder.branch(header)));
        self.builder.go_to(header);
        let carried: Vec<_> = initial.iter().map(|&value| self.builder.phi(value.ty(), &[(value, before)])).collect();
        for ((&phi, start), &value) in phis.iter().zip(&starts).zip(&carried) {
            self.lanes.insert(phi, start.represented_by(value));
        }
        let running = Mask { each: if diverges { carried.last().copied() } else { entering }, ..Mask::all() };
        self.run_blocks(shape, running)?;
        self.open.pop();

        let mut next = Vec::new();
        for (&phi, start) in phis.iter().zip(&starts) {
            let lanes = self.get(shape.next(phi)?)?;
            next.push(if matches!(start, Lanes::Each(_)) { self.vector(lanes) } else { self.lane(lanes, 0) });
        }
        let mut values = Vec::new();
        for (index, &result) in results.iter().enumerate() {
            values.push(match self.get(result)? {
                lanes if diverges => {
                    self.builder.select(running.each?, self.vector(lanes), carried[phis.len() + index])
                }
                Lanes::Same(value) => value,
                lanes => self.vector(lanes),
            });
        }
        for (edge, &earlier) in exits.iter().zip(carried.iter().skip(phis.len() + results.len())) {
            values.push(self.builder.or(earlier, self.bits(*self.edges.get(edge)?)));
        }
        let again = *self.edges.get(&(shape.latch, shape.header))?;
        if diverges {
            next.extend(&values);
            next.push(self.bits(again));
        } else if again.each != entering {
            return None;
        }
        let latch = self.builder.block();
        carried.iter().zip(next).for_each(|(phi, next)| phi.add_incoming(next, latch));
        let after = latch.new_after();
        self.builder.branch_if(if diverges { self.any(again) } else { again.common }, header, after);
        self.builder.go_to(after);
        Some(values)
    }

    /// The first value of an inner loop's phi, in a form that its later values have too.
    fn loop_start(&self, shape: &Shape, phi: Value) -> Option<Lanes> {
        let start = self.get(shape.start(phi)?)?;
        let steps_evenly = matches!(shape.step(phi).and_then(|step| self.get(step)), Some(Lanes::Same(_)));
        Some(match start {
            Lanes::Same(_) if steps_evenly => start,
            Lanes::Linear { first, stride, exact } if steps_evenly => {
                Lanes::Linear { first, stride, exact: exact && shape.next(phi)?.has_no_signed_wrap() }
            }
            _ => self.vector_type(phi.ty()).map(|_| Lanes::Each(self.vector(start)))?,
        })
    }

    /// Whether a value of a loop that is about to be emitted will be the same in every lane.
    fn will_be_same(&self, shape: &Shape, value: Value) -> bool {
        let is_same = |value: Option<Value>| matches!(value.and_then(|value| self.get(value)), Some(Lanes::Same(_)));
        let (mut pending, mut seen) = (vec![value], HashSet::new());
        while let Some(value) = pending.pop() {
            let may_be = match (shape.defines(value), value.is_phi()) {
                (false, _) => is_same(Some(value)),
                (true, true) => {
                    value.block() == shape.header && is_same(shape.step(value)) && is_same(shape.start(value))
                }
                (true, false) => {
                    pending.extend(value.operands().into_iter().filter(|&operand| seen.insert(operand)));
                    is_pure(value) || value.is_load()
                }
            };
            if !may_be {
                return false;
            }
        }
        true
    }
}
