//! Runs several iterations of a parallel loop in the lanes of one vector, as a GPU does, where the loop inside it must
//! keep its order, or walks down a column whose neighbour belongs to the next iteration. Each lane does exactly what its
//! iteration would have done.
//!
//! ```text
//! for (i...) { s = 0; for (j...) s += f(x[i], y[j]); out[i] = s; }
//! ```
//! gets a copy in front of it, in which `x[i]`, `s` and `out[i]` are vectors and `j` and `y[j]` are not. The original
//! loop runs the iterations that are left over.
//!
//! This needs independent iterations. Either the program promises that, or it left the schedule to Ferry and the loop
//! really has several threads: then any two iterations might have run at the same time. They may still share memory
//! that belongs to their thread. So unless the threads are [`ANONYMOUS`], they may not store at all.

mod control;
mod memory;
mod values;

use std::collections::{HashMap, HashSet};

use ferry_llvm::{Block, Builder, Metadata, Module, Type, Value};
use ferry_middle::flow::Dominators;

use self::control::Mask;
use self::values::Lanes;
use super::independence::{INDEPENDENT, PrivateMemory};
use super::math::VectorUnit;
use super::shape::Shape;
use crate::lower::LOOP_NUMBER;

/// The property of a loop whose threads own no memory but the function's variables.
pub const ANONYMOUS: &str = "ferry.anonymous";
/// The property of the loops that this module makes.
pub const ACROSS: &str = "ferry.across";
/// The vectors of the loops to make, in registers. A short body waits on its own last result, unless it has several.
pub const REGISTERS: [u32; 2] = [4, 1];

/// The most vector operations in a body that counts as short.
const SHORT_BODY: usize = 8;
/// An operation that goes lane by lane must have this many true vector operations to pay for it.
const SLOW_COST: usize = 6;

bitflags::bitflags! {
    /// Who shares a loop as Ferry sees fit. If there are several of one kind, any two iterations might be concurrent.
    #[derive(Clone, Copy)]
    pub struct Several: u32 {
        const TEAMS = 1;
        const THREADS = 1 << 1;
        /// The threads of an inner region that runs inline, of which there might have been several.
        const FOLDED_THREADS = 1 << 2;
    }
}

impl Several {
    const PROPERTY: &str = "ferry.several";

    pub fn property(self) -> Option<Metadata> {
        (!self.is_empty())
            .then(|| Metadata::property(Self::PROPERTY, &[Metadata::value(Value::i32(self.bits() as i32))]))
    }

    fn of(id: Metadata) -> Option<Self> {
        Self::from_bits(id.find_property(Self::PROPERTY)?.operand(1)?.as_value()?.as_int()? as u32)
    }

    /// Asks the runtime.
    fn test(self, module: &Module, builder: &Builder) -> Option<Value> {
        let several = |query| builder.below(Value::i32(1), module.call(builder, query, Type::i32(), &[]));
        let teams = || several("__ferry_omp_get_num_teams");
        let tests = [
            self.contains(Self::TEAMS).then(teams),
            self.contains(Self::THREADS).then(|| several("__ferry_omp_get_num_threads")),
            self.contains(Self::FOLDED_THREADS).then(|| builder.and(teams(), several("__ferry_omp_get_thread_limit"))),
        ];
        tests.into_iter().flatten().reduce(|one, other| builder.or(one, other))
    }
}

/// Puts a loop with vectors of so many registers in front of `outer`, if that is allowed and pays.
pub fn vectorise(module: &Module, unit: &VectorUnit, dominators: &Dominators, outer: &Shape, registers: u32) {
    let function = outer.header.function();
    let blocks = function.blocks().len();
    if vectorise_loop(module, unit, dominators, outer, registers).is_none() && function.blocks().len() != blocks {
        function.remove_unreachable_blocks();
    }
}

/// Builds the vector loop out of reach, and links it in only if every instruction could be widened.
fn vectorise_loop(
    module: &Module,
    unit: &VectorUnit,
    dominators: &Dominators,
    outer: &Shape,
    registers: u32,
) -> Option<()> {
    let id = outer.latch.terminator()?.metadata("llvm.loop")?;
    let is_promised = id.find_property(INDEPENDENT).is_some();
    (is_promised || Several::of(id).is_some()).then_some(())?;
    let inner = outer.inner_loops(dominators)?;
    let ordered = inner.values().flat_map(|shape| shape.ordered_recurrences());
    let bytes = |value: Value| module.size_of(value.ty()).max(4);
    let widest_ordered = ordered.map(bytes).max();
    let loads = inner.values().flat_map(Shape::instructions).filter(|access| access.is_load());
    let widest = widest_ordered.or_else(|| loads.map(bytes).max())?;
    let owns_only_variables = is_promised || id.find_property(ANONYMOUS).is_some();

    let entry = outer.preheader.new_after();
    let mut widener = Widener {
        module,
        unit,
        builder: Builder::at_end(entry),
        width: Some((unit.bits / 8 / widest) as u32).filter(|&width| width > 1)? * registers,
        registers,
        inside: outer.blocks.iter().copied().collect(),
        serial: outer.serial_slice(dominators, &inner)?,
        private: owns_only_variables.then(|| PrivateMemory::of(entry.function())),
        dominators,
        inner: &inner,
        lanes: HashMap::new(),
        edges: HashMap::new(),
        open: Vec::new(),
        fast: 0,
        slow: 0,
        is_irregular: false,
        needs_columns: widest_ordered.is_none(),
        columns: None,
    };
    let allowed = if is_promised { Value::bool(true) } else { Several::of(id)?.test(module, &widener.builder)? };
    let number = id.find_property(LOOP_NUMBER)?;
    widener.build(outer, allowed, Metadata::self_referring(&[number, Metadata::property(ACROSS, &[])]))?;
    outer.preheader.terminator()?.set_operand(0, entry.as_value());
    Some(())
}

/// Emits the vector form of one loop. A method answers `None` if it meets something that it cannot widen.
struct Widener<'a> {
    module: &'a Module,
    unit: &'a VectorUnit,
    builder: Builder,
    width: u32,
    registers: u32,
    /// The outer loop's blocks.
    inside: HashSet<Block>,
    /// The instructions that carry values from one outer iteration to the next, such as a reduction's update.
    serial: Vec<Value>,
    /// If iterations can depend on each other only through the function's variables, those.
    private: Option<PrivateMemory>,
    dominators: &'a Dominators,
    /// By header.
    inner: &'a HashMap<Block, Shape>,
    /// What stands for each original instruction, and who takes each original edge.
    lanes: HashMap<Value, Lanes>,
    edges: HashMap<(Block, Block), Mask>,
    /// The inner loops being emitted, outermost first, each with the new branch that enters it.
    open: Vec<(&'a Shape, Value)>,
    /// The vector and the lane-by-lane operations made inside any of those.
    fast: usize,
    slow: usize,
    /// Whether any of those has lanes that go different ways, or a load that is not consecutive.
    is_irregular: bool,
    /// Whether those need keep no order. Then this pays only if they walk down columns that lie side by side.
    needs_columns: bool,
    /// Whether all their accesses that differ from lane to lane are consecutive; `None` before the first.
    columns: Option<bool>,
}

impl Widener<'_> {
    /// Leaves the original loop to be entered from the new blocks alone.
    fn build(&mut self, outer: &Shape, allowed: Value, id: Metadata) -> Option<()> {
        let (phis, exit) = (outer.header.phis(), outer.only_exit()?);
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

        let result = |used: &Value| {
            let position = phis.iter().position(|&phi| outer.next(phi) == Some(used.operand(0)));
            let of_last_lane = || Some(self.lane(self.get(used.operand(0))?, self.width - 1));
            position.map(|position| next[position]).or_else(of_last_lane)
        };
        self.builder.go_to(finished);
        let results: Vec<_> = exit.phis().iter().map(result).collect::<Option<_>>()?;
        let is_short = self.slow == 0 && self.fast <= SHORT_BODY && !self.is_irregular;
        let pays = self.slow * SLOW_COST <= self.fast && (!self.needs_columns || self.columns == Some(true));
        if !pays || (self.registers > 1 && !is_short) {
            return None;
        }

        self.builder.branch_if(self.builder.is_not_zero(left_next), rest, exit);
        exit.phis().iter().zip(results).for_each(|(phi, result)| phi.add_incoming(result, finished));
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
                values.insert(original, self.builder.copy_with(original, &operands));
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
