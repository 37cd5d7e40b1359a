//! Marks what the race check needs in device code: forks, shared variables, iterations and synchronisation.

use ferry_abi::parallel::LoopFlags;
use ferry_llvm::{Builder, Module, Opcode, Value};
use ferry_middle::{Construct, Region};

use super::accesses::through_loops;
use super::{after_return, returns, unobtrusive_call};

/// What the names of these hooks start with. They do nothing when the race check is off.
pub const PREFIX: &str = "race_";

const BOTH: LoopFlags = LoopFlags::TEAMS.union(LoopFlags::THREADS);

/// The runtime's entry points, without their prefix, each with the hook that follows it and any argument of that.
const SYNCHRONISATION: [(&str, &str, Option<i32>); 17] = [
    ("barrier", "barrier", None),
    ("broadcast", "barrier", None),
    ("critical_enter", "guard", Some(1)),
    ("critical_exit", "guard", Some(-1)),
    ("atomic_enter", "guard", Some(1)),
    ("atomic_exit", "guard", Some(-1)),
    ("omp_set_lock", "guard", Some(1)),
    ("omp_unset_lock", "guard", Some(-1)),
    ("omp_set_nest_lock", "guard", Some(1)),
    ("omp_unset_nest_lock", "guard", Some(-1)),
    ("omp_get_thread_num", "identify", Some(BOTH.bits() as i32)),
    ("omp_get_team_num", "identify", Some(LoopFlags::TEAMS.bits() as i32)),
    ("omp_test_lock", "excuse", None),
    ("omp_test_nest_lock", "excuse", None),
    ("ordered_open", "excuse", None),
    ("doacross_open", "excuse", None),
    ("task_new", "excuse", None),
];

/// Spreads the numbers of a nest's outer loops away from those of its inner ones.
const SPREAD: i64 = 0x9e37_79b1;

fn levels(flags: LoopFlags) -> Value {
    Value::i32(flags.bits() as i32)
}

fn call(module: &Module, builder: &Builder, name: &str, arguments: &[Value]) {
    unobtrusive_call(module, builder, &format!("{PREFIX}{name}"), arguments);
}

pub fn mark(module: &Module) {
    for region in Region::outer_first(module).into_iter().filter_map(Region::of) {
        let (before, after) = (Builder::before(region.call), Builder::after(region.call));
        match &region.construct {
            Construct::Teams(teams) => fork(module, &region, LoopFlags::TEAMS, [teams.most, teams.thread_limit]),
            Construct::Parallel(team) => fork(module, &region, LoopFlags::THREADS, [team.threads, Value::i64(0)]),
            Construct::Task { .. } => bracket(module, &region, LoopFlags::empty()),
            Construct::Loop(nest) if nest.flags.intersects(BOTH) => {
                call(module, &before, "loop", &[region.site, levels(nest.flags & BOTH)]);
                call(module, &after, "leave", &[]);
                let (start, parameters) = (Builder::at_start(region.body.entry()), region.body.parameters());
                let numbers = parameters.into_iter().step_by(2).take(nest.dimensions.len());
                let number = numbers.reduce(|outer, inner| start.add(start.mul(outer, Value::i64(SPREAD)), inner));
                call(module, &start, "iteration", number.as_slice());
            }
            Construct::Reduce(_) => {
                call(module, &before, "guard", &[Value::i32(1)]);
                call(module, &after, "guard", &[Value::i32(-1)]);
            }
            Construct::Loop(_) => {}
        }
    }
    for (entry_point, name, argument) in SYNCHRONISATION {
        let places = module.calls_of(&format!("__ferry_{entry_point}")).into_iter().filter_map(after_return);
        places.for_each(|builder| call(module, &builder, name, argument.map(Value::i32).as_slice()));
    }
    let observes = |it: &Value| it.is(Opcode::LLVMFence) || it.is_atomic() && it.is_used();
    for observer in module.definitions().into_iter().flat_map(|function| function.instructions()).filter(observes) {
        call(module, &Builder::after(observer), "guard", &[Value::i32(0)]);
    }
}

fn bracket(module: &Module, region: &Region, level: LoopFlags) {
    let Some(first) = region.body.entry().instructions().into_iter().find(|it| !it.is_alloca()) else { return };
    call(module, &Builder::before(first), "enter", &[region.site, levels(level)]);
    returns(region.body).into_iter().for_each(|end| call(module, &Builder::before(end), "leave", &[]));
}

fn fork(module: &Module, region: &Region, level: LoopFlags, [size, thread_limit]: [Value; 2]) {
    let (before, after) = (Builder::before(region.call), Builder::after(region.call));
    call(module, &before, "fork", &[levels(level), size, thread_limit]);
    bracket(module, region, level);
    for &address in &region.live_ins {
        let local = through_loops(address, region.call.function());
        let Some(count) = local.is_alloca().then(|| local.operand(0).as_int()).flatten() else { continue };
        let name = local.name();
        let name = name.split('.').next().filter(|name| !name.is_empty() && !name.starts_with("__ferry"));
        let bytes = Value::i64(count * module.size_of(local.allocated_type()) as i64);
        call(
            module,
            &before,
            "share",
            &[region.site, name.map_or(Value::null(), |it| module.add_text(it)), address, bytes],
        );
        call(module, &after, "unshare", &[address]);
    }
}
