//! Builds the loops of a nest.
//!
//! The runtime shares out ranges of the whole nest's iterations. A range of a collapsed nest is split into its
//! dimensions once, and then walked row by row, so the innermost loop is plain and nothing divides per iteration.

use ferry_abi::cpu::LoopState;
use ferry_abi::parallel::{LoopFlags, Schedule};
use ferry_llvm::{Builder, Metadata, Module, Type, Value};
use ferry_middle::Region;
use ferry_middle::region::{Dimension, Loop};

use super::LOOP_NUMBER;
use crate::tune::across::UNSCHEDULED;
use crate::tune::independence::INDEPENDENT;

pub fn lower(module: &Module, region: &Region, nest: &Loop, number: usize) {
    let mut properties = vec![Metadata::property(LOOP_NUMBER, &[Metadata::value(Value::i64(number as i64))])];
    let is_shared = nest.flags.intersects(LoopFlags::TEAMS | LoopFlags::THREADS);
    let is_optimised = !region.body.has_flag("optnone");
    if is_optimised && nest.flags.contains(LoopFlags::INDEPENDENT) && nest.safe_lanes.is_zero() {
        properties.push(Metadata::property(INDEPENDENT, &[]));
    } else if is_shared && nest.schedule == Schedule::Default && nest.team_chunk.is_zero() {
        properties.push(Metadata::property(UNSCHEDULED, &[Metadata::value(Value::i64(nest.flags.bits().into()))]));
    }
    Builder::replace(region.call, |builder| {
        let emitter = Emitter { builder, region, nest, properties };
        if is_shared {
            emitter.shared(module);
        } else {
            emitter.whole(&[]);
        }
    });
}

struct Emitter<'a> {
    builder: &'a Builder,
    region: &'a Region,
    nest: &'a Loop,
    /// For the innermost loop.
    properties: Vec<Metadata>,
}

impl Emitter<'_> {
    /// Runs all of the loops inside those whose numbers and indices are `outer`.
    fn whole(&self, outer: &[Value]) {
        match self.nest.dimensions.get(outer.len() / 2) {
            Some(dimension) => self.one_loop(dimension, Value::i64(0), dimension.count, outer),
            None => _ = self.region.call_body(self.builder, outer),
        }
    }

    /// Runs each range that the runtime gives this thread.
    fn shared(&self, module: &Module) {
        let (builder, nest) = (self.builder, self.nest);
        let range = Type::structure(&[Type::i64(); 2]);
        let state = builder.function().add_local(Type::i64().array(LoopState::default().len() as u64));
        let levels = Value::i32(nest.flags.bits() as i32);
        let request =
            [state, levels, Value::i32(nest.schedule as i32), nest.chunk, nest.team_chunk, nest.total(builder)];
        let first = module.call(builder, "__ferry_loop_start", range, &request);

        let bounds = |range| (builder.extract(range, 0), builder.extract(range, 1));
        let is_static = matches!(nest.schedule, Schedule::Default | Schedule::Static);
        if is_static && nest.chunk.is_zero() && nest.team_chunk.is_zero() {
            let (begin, end) = bounds(first);
            return builder.if_then(builder.below(begin, end), || self.range(begin, end));
        }
        let current = builder.function().add_local(range);
        builder.store(first, current);
        let has_work = || {
            let (begin, end) = bounds(builder.load(range, current));
            builder.below(begin, end)
        };
        builder.while_loop(has_work, || {
            let (begin, end) = bounds(builder.load(range, current));
            self.range(begin, end);
            builder.store(module.call(builder, "__ferry_loop_next", range, &[state]), current);
        });
    }

    /// Runs the nest's iterations `begin..end`, of which there is at least one.
    fn range(&self, begin: Value, end: Value) {
        let builder = self.builder;
        let Some((row, outer)) = self.nest.dimensions.split_last() else { return };
        if outer.is_empty() {
            return self.one_loop(row, begin, end, &[]);
        }
        let variable = |value| {
            let local = builder.function().add_local(Type::i64());
            builder.store(value, local);
            local
        };
        let load = |local| builder.load(Type::i64(), local);
        let left = variable(builder.sub(end, begin));
        let mut numbers: Vec<_> = self.nest.numbers(builder, begin).into_iter().map(variable).collect();
        let column = numbers.remove(outer.len());
        let walk_row = || {
            let start = load(column);
            let length = builder.unsigned_min(builder.sub(row.count, start), load(left));
            let current = outer.iter().zip(&numbers).map(|(dimension, &number)| (dimension, load(number)));
            let arguments: Vec<_> = current.flat_map(|(d, number)| [number, d.index(builder, number)]).collect();
            self.one_loop(row, start, builder.add_nuw(start, length), &arguments);

            builder.store(builder.sub(load(left), length), left);
            builder.store(Value::i64(0), column);
            let mut carry = Value::i64(1);
            for (dimension, &number) in outer.iter().zip(&numbers).skip(1).rev() {
                let next = builder.add(load(number), carry);
                let wraps = builder.equal(next, dimension.count);
                builder.store(builder.select(wraps, Value::i64(0), next), number);
                carry = builder.resize(wraps, Type::i64(), false);
            }
            builder.store(builder.add(load(numbers[0]), carry), numbers[0]);
        };
        builder.while_loop(|| builder.is_not_zero(load(left)), walk_row);
    }

    /// One loop over the numbers `begin..end`. Its variable is an induction variable of the width that it has in the
    /// source, and is known not to wrap, which is what lets LLVM widen it for addresses or keep it narrow in vectors.
    fn one_loop(&self, dimension: &Dimension, begin: Value, end: Value, outer: &[Value]) {
        let builder = self.builder;
        // Narrow variables are stepped as `int`, as C does.
        let (ty, signed) = (Type::int(dimension.bits.clamp(32, 64)), dimension.signed || dimension.bits < 32);
        let step = builder.resize(dimension.step, ty, true);
        let rises = step.as_int().is_some_and(|step| step > 0) && step.as_int() == dimension.step.as_int();
        let mut start = builder.resize(dimension.index(builder, begin), ty, true);
        if signed && rises && dimension.first.as_int().is_some_and(|first| first >= 0) {
            // This changes no value, but shows that none is negative.
            start = builder.and(start, ty.constant(i64::MAX >> (64 - dimension.bits.clamp(32, 64))));
        }
        let before = builder.block();
        let repeat = builder.counted_loop(begin, end, Value::i64(1), |number| {
            let variable = builder.phi(ty, &[(start, before)]);
            self.whole(&[outer, &[number, builder.resize(variable, Type::i64(), signed)]].concat());
            let next = match (signed, rises) {
                (true, _) => builder.add_nsw(variable, step),
                (false, true) => builder.add_nuw(variable, step),
                (false, false) => builder.add(variable, step),
            };
            variable.add_incoming(next, builder.block());
        });
        if outer.len() / 2 + 1 == self.nest.dimensions.len() {
            repeat.set_metadata("llvm.loop", Some(Metadata::self_referring(&self.properties)));
        }
    }
}
