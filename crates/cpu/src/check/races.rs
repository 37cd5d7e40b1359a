//! Marks what the race check needs in device code: forks, shared variables, iterations and synchronisation.

use ferry_abi::parallel::LoopFlags;
use ferry_llvm::{Builder, Module, Value};
use ferry_middle::{Construct, Region};

use super::{after_return, call};

const BOTH: LoopFlags = LoopFlags::TEAMS.union(LoopFlags::THREADS);

/// The functions that take a lock, and those that release it.
const LOCKS: [[&str; 2]; 4] = [
    ["__ferry_critical_enter", "__ferry_critical_exit"],
    ["__ferry_atomic_enter", "__ferry_atomic_exit"],
    ["__ferry_omp_set_lock", "__ferry_omp_unset_lock"],
    ["__ferry_omp_set_nest_lock", "__ferry_omp_unset_nest_lock"],
];

/// After these, iterations may share storage and yet not race: it may be their thread's own, or they are ordered.
const EXCUSES: [(&str, LoopFlags); 7] = [
    ("__ferry_omp_get_thread_num", BOTH),
    ("__ferry_omp_get_team_num", LoopFlags::TEAMS),
    ("__ferry_omp_test_lock", BOTH),
    ("__ferry_omp_test_nest_lock", BOTH),
    ("__ferry_ordered_open", BOTH),
    ("__ferry_doacross_open", BOTH),
    ("__ferry_task_new", BOTH),
];

/// Spreads the numbers of a nest's outer loops away from those of its inner ones.
const SPREAD: i64 = 0x9e37_79b1;

fn levels(flags: LoopFlags) -> Value {
    Value::i32(flags.bits() as i32)
}

pub fn mark(module: &Module) {
    for region in Region::outer_first(module).into_iter().filter_map(Region::of) {
        let (before, after) = (Builder::before(region.call), Builder::after(region.call));
        match &region.construct {
            Construct::Teams(_) => fork(module, &region, LoopFlags::TEAMS),
            Construct::Parallel(_) => fork(module, &region, LoopFlags::THREADS),
            Construct::Loop(nest) if nest.flags.intersects(BOTH) => {
                call(module, &before, "loop", &[levels(nest.flags & BOTH)]);
                call(module, &after, "loop_end", &[]);
                let (start, parameters) = (Builder::at_start(region.body.entry()), region.body.parameters());
                let numbers = parameters.into_iter().step_by(2).take(nest.dimensions.len());
                let number = numbers.reduce(|outer, inner| start.add(start.mul(outer, Value::i64(SPREAD)), inner));
                call(module, &start, "iteration", number.as_slice());
            }
            Construct::Reduce(_) => {
                call(module, &before, "guard", &[Value::i32(1)]);
                call(module, &after, "guard", &[Value::i32(-1)]);
            }
            Construct::Loop(_) | Construct::Task { .. } => {}
        }
    }
    for (name, change) in LOCKS.into_iter().flat_map(|pair| pair.into_iter().zip([1, -1])) {
        let places = module.calls_of(name).into_iter().filter_map(after_return);
        places.for_each(|builder| call(module, &builder, "guard", &[Value::i32(change)]));
    }
    for (name, excused) in EXCUSES {
        module
            .calls_of(name)
            .into_iter()
            .for_each(|at| call(module, &Builder::before(at), "excuse", &[levels(excused)]));
    }
}

fn fork(module: &Module, region: &Region, level: LoopFlags) {
    let (before, after) = (Builder::before(region.call), Builder::after(region.call));
    call(module, &before, "fork", &[levels(level)]);
    let is_local = |value: &&Value| value.is_alloca() && value.operand(0).as_int() == Some(1);
    for &local in region.live_ins.iter().filter(is_local) {
        let name = local.name();
        let name = name.split('.').next().filter(|name| !name.is_empty() && !name.starts_with("__ferry"));
        let bytes = Value::i64(module.size_of(local.allocated_type()) as i64);
        call(
            module,
            &before,
            "share",
            &[region.site, name.map_or(Value::null(), |name| module.add_text(name)), local, bytes],
        );
        call(module, &after, "unshare", &[local]);
    }
}
