//! Builds the loops around a nest's body.
//!
//! With no schedule, consecutive iterations of the whole nest go to consecutive threads of the whole grid, so a warp's
//! accesses coalesce:
//!
//! ```text
//! for (i = team * threads + thread; i < total; i += teams * threads) body(i);
//! ```
//!
//! With one, each team takes its chunks in turn, and within each of those each thread takes its own.

use ferry_abi::parallel::{LoopFlags, Schedule};
use ferry_llvm::{Builder, Type, Value};
use ferry_middle::Region;
use ferry_middle::region::{Dimension, Loop};

use crate::library::Unit;

/// A thread's or a team's place among those that share the iterations.
#[derive(Clone, Copy)]
struct Share {
    number: Value,
    count: Value,
}

impl Share {
    fn whole() -> Self {
        Self { number: Value::i64(0), count: Value::i64(1) }
    }

    fn asked(unit: &Unit, builder: &Builder, [number, count]: [&str; 2]) -> Self {
        let ask = |routine| builder.resize(unit.call(builder, routine, &[]), Type::i64(), false);
        Self { number: ask(number), count: ask(count) }
    }

    /// Each of these shares cut again into those of `inner`.
    fn split(self, builder: &Builder, inner: Self) -> Self {
        let number = builder.add_nuw(builder.mul_nsw(self.number, inner.count), inner.number);
        Self { number, count: builder.mul_nsw(self.count, inner.count) }
    }
}

/// Whether the threads take one iteration each in turn.
pub fn threads_alternate(nest: &Loop) -> bool {
    let single = matches!(nest.chunk.as_int(), Some(0 | 1));
    match nest.schedule {
        Schedule::Default => true,
        Schedule::Static => nest.chunk.as_int() == Some(1),
        Schedule::Dynamic => single,
        Schedule::Guided | Schedule::Runtime => false,
    }
}

/// Whether the nest is one grid-stride loop.
pub fn is_strided(nest: &Loop) -> bool {
    nest.team_chunk.is_zero() && threads_alternate(nest)
}

pub fn lower(unit: &Unit, region: &Region, nest: &Loop) {
    region.body.always_inline();
    Builder::replace(region.call, |builder| {
        if !nest.flags.intersects(LoopFlags::TEAMS | LoopFlags::THREADS) {
            return in_order(builder, region, nest, Vec::new());
        }
        let share = |flag, routines| {
            if nest.flags.contains(flag) { Share::asked(unit, builder, routines) } else { Share::whole() }
        };
        let teams = share(LoopFlags::TEAMS, ["__ferry_omp_get_team_num", "__ferry_omp_get_num_teams"]);
        let threads = share(LoopFlags::THREADS, ["__ferry_omp_get_thread_num", "__ferry_omp_get_num_threads"]);
        let total = nest.total(builder);
        let run = |flat: Value| {
            call_body(builder, region, nest, &nest.numbers(builder, flat));
        };
        if is_strided(nest) {
            return strided(builder, teams.split(builder, threads), total, counter_type(nest), run);
        }

        let team_chunk = |number| unit.call(builder, "__ferry_gpu_team_chunk", &[nest.team_chunk, total, number]);
        let team_part = |start: Value, end: Value| {
            let length = builder.sub(end, start);
            if !nest.flags.contains(LoopFlags::THREADS) || threads_alternate(nest) {
                return strided(builder, threads, length, counter_type(nest), |i| run(builder.add_nuw(start, i)));
            }
            let schedule = Value::i32(nest.schedule as i32);
            let chunk =
                |number| unit.call(builder, "__ferry_gpu_thread_chunk", &[schedule, nest.chunk, length, number]);
            chunks(builder, threads, length, chunk, |first, last| {
                builder.counted_loop(builder.add_nuw(start, first), builder.add_nuw(start, last), Value::i64(1), run);
            });
        };
        if nest.flags.contains(LoopFlags::TEAMS) {
            chunks(builder, teams, total, team_chunk, team_part);
        } else {
            team_part(Value::i64(0), total);
        }
    });
}

/// A GPU's registers have 32 bits, so a narrow counter halves the loop's own cost.
fn counter_type(nest: &Loop) -> Type {
    if nest.dimensions.iter().map(|dimension| dimension.bits).sum::<u32>() < 32
        || matches!(nest.dimensions[..], [Dimension { bits: 32, .. }])
    {
        Type::i32()
    } else {
        Type::i64()
    }
}

/// Runs `body` on each of the share's numbers below `length`, which fits in `counter`. It tests the distance that is
/// left before it steps, so the counter never wraps.
fn strided(builder: &Builder, share: Share, length: Value, counter: Type, body: impl FnOnce(Value)) {
    builder.if_then(builder.below(share.number, length), || {
        let narrow = |value| builder.resize(value, counter, false);
        let (first, end) = (narrow(share.number), narrow(length));
        let stride = narrow(builder.unsigned_min(share.count, length));
        let (before, inside) = (builder.block(), builder.block().new_after());
        let done = inside.new_after();
        builder.branch(inside);
        builder.go_to(inside);
        let number = builder.phi(counter, &[(first, before)]);
        body(builder.resize(number, Type::i64(), false));
        number.add_incoming(builder.add(number, stride), builder.block());
        builder.branch_if(builder.below(stride, builder.sub(end, number)), inside, done);
        builder.go_to(done);
    });
}

/// Runs `body` on the start and end of each of the share's chunks. `start` gives `length` for a chunk past the last.
fn chunks(
    builder: &Builder,
    share: Share,
    length: Value,
    start: impl Fn(Value) -> Value,
    body: impl FnOnce(Value, Value),
) {
    let slot = builder.function().add_local(Type::i64());
    builder.store(share.number, slot);
    let current = || builder.load(Type::i64(), slot);
    builder.while_loop(
        || builder.below(start(current()), length),
        || {
            let number = current();
            body(start(number), start(builder.add(number, Value::i64(1))));
            builder.store(builder.add(number, share.count), slot);
        },
    );
}

fn in_order(builder: &Builder, region: &Region, nest: &Loop, outer: Vec<Value>) {
    let Some(dimension) = nest.dimensions.get(outer.len()) else { return call_body(builder, region, nest, &outer) };
    builder.counted_loop(Value::i64(0), dimension.count, Value::i64(1), |number| {
        in_order(builder, region, nest, [&outer[..], &[number]].concat());
    });
}

fn call_body(builder: &Builder, region: &Region, nest: &Loop, numbers: &[Value]) {
    let pairs = nest.dimensions.iter().zip(numbers);
    let own: Vec<_> = pairs.flat_map(|(dimension, &number)| [number, dimension.index(builder, number)]).collect();
    region.call_body(builder, &own);
}
