//! Runs several iterations of a parallel loop in the lanes of one vector, as a GPU does, where the loop inside it must
//! keep its order. Each lane does exactly what its iteration would have done.
//!
//! ```text
//! for (i...) { s = 0; for (j...) s += f(x[i], y[j]); out[i] = s; }
//! ```
//! gets a copy in front of it, in which `x[i]`, `s` and `out[i]` are vectors and `j` and `y[j]` are not. The original
//! loop runs the iterations that are left over.
//!
//! This needs independent iterations. Either the program promises that, or it left the schedule to Ferry and the loop
//! really has several threads: then any two iterations might have run at the same time. They may still share memory
//! that belongs to their thread, so in that case each may store only to its own elements.

mod control;
mod memory;
mod shape;
mod values;

use std::collections::{HashMap, HashSet};

use ferry_abi::parallel::LoopFlags;
use ferry_llvm::{Block, Builder, Function, Metadata, Module, Type, Value};
use ferry_middle::flow::Dominators;

use self::control::Mask;
use self::shape::Shape;
use self::values::Lanes;
use super::independence::{INDEPENDENT, private_pointers};
use super::math::VectorUnit;
use crate::lower::LOOP_NUMBER;

/// The property of a loop with no schedule; its value is the levels that share it.
pub const UNSCHEDULED: &str = "ferry.unscheduled";
/// The property of the loops that this module makes.
pub const ACROSS: &str = "ferry.across";

/// An operation that goes lane by lane must have this many true vector operations to pay for it.
const SLOW_COST: usize = 6;

pub fn vectorise(module: &Module, unit: &VectorUnit) -> Result<(), String> {
    for function in module.definitions().into_iter().filter(|function| !function.has_flag("optnone")) {
        let candidates = |function| [INDEPENDENT, UNSCHEDULED].map(|name| super::latches(function, name)).concat();
        if candidates(function).is_empty() {
            continue;
        }
        function.run_passes("loop-simplify,lcssa", None)?;
        for (latch, _) in candidates(function) {
            if vectorise_loop(module, unit, function, latch).is_none() {
                function.remove_unreachable_blocks();
            }
        }
    }
    Ok(())
}

/// Builds the vector loop out of reach, and links it in only if every instruction could be widened.
fn vectorise_loop(module: &Module, unit: &VectorUnit, function: Function, latch: Block) -> Option<()> {
    let dominators = Dominators::of(function);
    let outer = Shape::of(&dominators, latch)?;
    let inner = outer.inner_loops(&dominators)?;
    let ordered = inner.values().flat_map(|shape| shape.ordered_recurrences());
    let widest = ordered.map(|phi| module.size_of(phi.ty()).max(4)).max()?;
    let id = latch.terminator()?.metadata("llvm.loop")?;
    let is_promised = id.find_property(INDEPENDENT).is_some();

    let entry = outer.preheader.new_after();
    let mut widener = Widener {
        module,
        unit,
        builder: Builder::at_end(entry),
        width: Some((unit.bits / 8 / widest) as u32).filter(|&width| width > 1)?,
        inside: outer.blocks.iter().copied().collect(),
        serial: outer.serial_slice(&dominators, &inner)?,
        private: if is_promised { private_pointers(function) } else { None },
        dominators: &dominators,
        inner: &inner,
        lanes: HashMap::new(),
        edges: HashMap::new(),
        own_stores: Vec::new(),
        open: Vec::new(),
        fast: 0,
        slow: 0,
    };
    let allowed = if is_promised { Value::bool(true) } else { has_several_threads(module, &widener.builder, id)? };
    let number = id.find_property(LOOP_NUMBER)?;
    widener.build(&outer, allowed, Metadata::self_referring(&[number, Metadata::property(ACROSS, &[])]))?;
    outer.preheader.terminator()?.set_operand(0, entry.as_value());
    Some(())
}

fn has_several_threads(module: &Module, builder: &Builder, id: Metadata) -> Option<Value> {
    let levels = id.find_property(UNSCHEDULED)?.operand(1)?.as_value()?.as_int()?;
    let queries =
        [(LoopFlags::TEAMS, "__ferry_omp_get_num_teams"), (LoopFlags::THREADS, "__ferry_omp_get_num_threads")];
    let asked = queries.into_iter().filter(|&(level, _)| LoopFlags::from_bits_retain(levels as u32).contains(level));
    let several = asked.map(|(_, query)| builder.below(Value::i32(1), module.call(builder, query, Type::i32(), &[])));
    several.reduce(|teams, threads| builder.or(teams, threads))
}

/// Emits the vector form of one loop. A method answers `None` if it meets something that it cannot widen.
struct Widener<'a> {
    module: &'a Module,
    unit: &'a VectorUnit,
    builder: Builder,
    width: u32,
    /// The outer loop's blocks.
    inside: HashSet<Block>,
    /// The instructions that carry values from one outer iteration to the next, such as a reduction's update.
    serial: Vec<Value>,
    /// If iterations are promised to be independent, the pointers that the promise does not cover.
    private: Option<HashSet<Value>>,
    dominators: &'a Dominators,
    /// By header.
    inner: &'a HashMap<Block, Shape>,
    /// What stands for each original instruction, and who takes each original edge.
    lanes: HashMap<Value, Lanes>,
    edges: HashMap<(Block, Block), Mask>,
    /// The addresses of the stores that had to be to an iteration's own elements.
    own_stores: Vec<Value>,
    /// The inner loops being emitted, outermost first, each with the new branch that enters it.
    open: Vec<(&'a Shape, Value)>,
    /// The vector and the lane-by-lane operations made inside any of those.
    fast: usize,
    slow: usize,
}

impl Widener<'_> {
    /// Leaves the original loop to be entered from the new blocks alone.
    fn build(&mut self, outer: &Shape, allowed: Value, id: Metadata) -> Option<()> {
        let phis = outer.header.phis();
        let starts: Vec<_> = phis.iter().map(|&phi| outer.start(phi)).collect::<Option<_>>()?;
        let trips = outer.trips(&self.builder)?;
        let width = trips.ty().constant(self.width.into());
        let entry = self.builder.block();
        let body = entry.new_after();
        let finished = body.new_after();
        let rest = finished.new_after();
        let enough = |builder: &Builder, trips| builder.not(builder.below(trips, width));
        self.builder.branch_if(self.builder.and(allowed, enough(&self.builder, trips)), body, rest);

        self.builder.go_to(body);
        let left = self.builder.phi(trips.ty(), &[(trips, entry)]);
        let current: Vec<_> = starts.iter().map(|&start| self.builder.phi(start.ty(), &[(start, entry)])).collect();
        let next = self.iterate(outer, &phis, &current)?;
        let (left_next, latch) = (self.builder.sub(left, width), self.builder.block());
        left.add_incoming(left_next, latch);
        current.iter().zip(&next).for_each(|(phi, &next)| phi.add_incoming(next, latch));
        self.builder.branch_if(enough(&self.builder, left_next), body, finished).set_metadata("llvm.loop", Some(id));

        let result = |exit: &Value| {
            let position = phis.iter().position(|&phi| outer.next(phi) == Some(exit.operand(0)));
            position.map(|position| next[position]).or(Some(exit.operand(0)).filter(|&v| !outer.defines(v)))
        };
        let results: Vec<_> = outer.exit.phis().iter().map(result).collect::<Option<_>>()?;
        if self.slow * SLOW_COST > self.fast {
            return None;
        }

        self.builder.go_to(finished);
        self.builder.branch_if(self.builder.is_not_zero(left_next), rest, outer.exit);
        outer.exit.phis().iter().zip(results).for_each(|(phi, result)| phi.add_incoming(result, finished));
        self.builder.go_to(rest);
        let resume =
            |(&start, next): (&Value, Value)| self.builder.phi(start.ty(), &[(start, entry), (next, finished)]);
        let resumed: Vec<_> = starts.iter().zip(next).map(resume).collect();
        self.builder.branch(outer.header);
        for (phi, resumed) in phis.into_iter().zip(resumed) {
            phi.with_incoming(&[(resumed, rest), (outer.next(phi)?, outer.latch)]);
        }
        Some(())
    }

    /// Runs `width` iterations, given the values of the header's phis, and returns their next values.
    fn iterate(&mut self, outer: &Shape, phis: &[Value], current: &[Value]) -> Option<Vec<Value>> {
        let mut carried = HashMap::new();
        for (&phi, &first) in phis.iter().zip(current) {
            match outer.step(phi) {
                Some(stride) => {
                    let exact = outer.next(phi)?.has_no_signed_wrap();
                    self.lanes.insert(phi, Lanes::Linear { first, stride, exact });
                }
                None => _ = carried.insert(phi, first),
            }
        }
        self.run_blocks(outer, Mask::all())?;
        for lane in 0..self.width {
            let mut values = carried.clone();
            for &original in &self.serial {
                let operand = |old: Value| values.get(&old).copied().or_else(|| Some(self.lane(self.get(old)?, lane)));
                let operands: Vec<_> = original.operands().into_iter().map(operand).collect::<Option<_>>()?;
                values.insert(original, self.copy_with(original, &operands));
            }
            for &phi in phis.iter().filter(|&&phi| outer.step(phi).is_none()) {
                let next = outer.next(phi)?;
                carried.insert(phi, values.get(&next).copied().or_else(|| Some(self.lane(self.get(next)?, lane)))?);
            }
        }
        phis.iter()
            .map(|phi| carried.get(phi).copied().or_else(|| Some(self.lane(self.get(*phi)?, self.width))))
            .collect()
    }
}
