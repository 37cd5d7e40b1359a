//! A league is the grid, and a team is a block. Every block runs the code around the league too, so that must be
//! nothing but reading the kernel's arguments; otherwise one block runs each team in turn.

use ferry_abi::parallel::{LoopFlags, ParallelFlags, ReduceFlags};
use ferry_llvm::{Builder, Function, Rescoper, Type, Value};
use ferry_middle::flow::closure;
use ferry_middle::{Construct, Region};

use super::{loops, regions, spmd};
use crate::analysis::{Calls, Usage, calls_any, is_parallel, takes_lock};
use crate::library::Unit;
use crate::remarks::Obstacle;

pub const ENTER_TEAM: &str = "__ferry_gpu_enter_team";

/// The largest variable of a team that is worth a copy for every thread of the grid.
const MAX_SPREAD_VARIABLE_BYTES: u64 = 1024;

fn as_teams(instruction: Value) -> Option<Region> {
    Region::of(instruction).filter(|region| matches!(region.construct, Construct::Teams(_)))
}

/// Why the kernel's teams cannot be blocks of their own.
pub fn obstacle(calls: &Calls, kernel: Function) -> Option<Obstacle> {
    let instructions = kernel.instructions();
    let leagues: Vec<_> = instructions.iter().copied().filter(|&instruction| as_teams(instruction).is_some()).collect();
    let is_work = |&at: &Value| is_parallel(at) || spmd::has_effect(at, Value::is_alloca);
    if let Some(at) = instructions.iter().copied().find(is_work) {
        return Some(Obstacle::new("the kernel does work outside its teams", at));
    }
    for (index, &at) in leagues.iter().enumerate() {
        let later = closure(at.block().successors(), |block| block.successors());
        let follows = |(other, league): (usize, &Value)| {
            later.contains(&league.block()) || other > index && league.block() == at.block()
        };
        if leagues.iter().enumerate().any(follows) {
            return Some(Obstacle::new("one league must end before the next starts", at));
        }
    }

    // Each block has its own copy of the kernel's variables. Teams can tell only by cooperating through one.
    let cooperates =
        calls.instructions(kernel).into_iter().filter(|&at| at.is_atomic() || takes_lock(at)).collect::<Vec<_>>();
    let locks = cooperates.iter().any(|&at| takes_lock(at));
    let is_contended = |variable: &Value| {
        let usage = Usage::of(*variable);
        usage.written_elsewhere && (usage.contended || locks) || usage.escapes && !cooperates.is_empty()
    };
    let contended = instructions.iter().filter(|instruction| instruction.is_alloca()).any(is_contended);
    let at = *leagues.first().filter(|_| contended)?;
    Some(Obstacle::new("the teams may update a variable that is private to the kernel, so not in device memory", at))
}

pub fn lower(unit: &Unit) {
    for region in regions(&unit.module) {
        let Construct::Teams(teams) = region.construct else { continue };
        region.body.always_inline();
        Builder::replace(region.call, |builder| {
            let count = unit.call(builder, "__ferry_gpu_league", &[teams.fewest, teams.most]);
            let run = |team| {
                unit.call(builder, ENTER_TEAM, &[team, count, teams.thread_limit]);
                region.call_body(builder, &[]);
            };
            let block = unit.call(builder, "__ferry_gpu_block", &[]);
            if teams.most.is_zero() {
                run(block);
            } else {
                builder.counted_loop(block, count, unit.call(builder, "__ferry_gpu_blocks", &[]), run);
            }
        });
    }
}

/// A team with no parallel region would leave all but one thread of its block idle. Where the program has no way to
/// tell, this makes every thread of the grid a team: `teams { distribute }` becomes `teams { parallel { distribute
/// for } }`. Returns whether it did.
pub fn make_threads(unit: &Unit, calls: &Calls, kernel: Function) -> bool {
    let [ref league] = Region::within(kernel)[..] else { return false };
    if !matches!(league.construct, Construct::Teams(teams) if teams.most.is_zero())
        || !cannot_tell(unit, calls, league.body)
    {
        return false;
    }
    for region in Region::within(league.body) {
        match &region.construct {
            Construct::Loop(nest) if nest.flags.contains(LoopFlags::TEAMS) => {
                region.set_flags((nest.flags | LoopFlags::THREADS).bits())
            }
            Construct::Reduce(reduce) if reduce.flags.contains(ReduceFlags::TEAMS) => {
                region.set_flags((reduce.flags.difference(ReduceFlags::NOWAIT) | ReduceFlags::THREADS).bits());
            }
            _ => {}
        }
    }
    let team = unit.module.add_function("ferry.team", league.body.value_type());
    team.copy_attributes(*league.body, 0);
    team.internalize();
    Rescoper::new(&unit.module, league.body, team, league.body.source_line().map_or(0, |at| at.line));
    let builder = Builder::at_end(team.append_block());
    let own = [*league.body, league.site, Value::i32(ParallelFlags::OPTIONAL.bits() as i32), Value::i64(0)];
    let parallel = unit.module.declare("__ferry_region_parallel", Type::void().variadic_function(&[Type::ptr()]));
    builder.call(parallel, &[&own[..], &team.parameters()].concat());
    builder.ret(None);
    league.call.set_operand(0, *team);
    true
}

/// Whether a league's body only shares out loops, and nothing in it can count the teams or costs much in each.
fn cannot_tell(unit: &Unit, calls: &Calls, body: Function) -> bool {
    let is_shared_loop = |instruction: Value| {
        let Some(Construct::Loop(nest)) = Region::of(instruction).map(|region| region.construct) else { return false };
        nest.flags.contains(LoopFlags::TEAMS) && loops::is_strided(&nest) && instruction.function() == body
    };
    let is_harmless = |instruction: Value| match Region::of(instruction).map(|region| region.construct) {
        Some(Construct::Loop(nest)) => {
            nest.flags.difference(LoopFlags::INDEPENDENT).is_empty() || is_shared_loop(instruction)
        }
        Some(Construct::Reduce(reduce)) => {
            reduce.trivial
                && (instruction.function() == body
                    || !reduce.flags.intersects(ReduceFlags::TEAMS | ReduceFlags::THREADS))
        }
        Some(_) => false,
        None if instruction.is_alloca() => {
            let count = instruction.operand(0).as_int().map_or(u64::MAX, |count| count as u64);
            unit.module.size_of(instruction.allocated_type()).saturating_mul(count) <= MAX_SPREAD_VARIABLE_BYTES
        }
        None => {
            !calls_any(instruction, &["__ferry_"])
                || calls_any(instruction, &["__ferry_gpu_stop", "__ferry_atomic_", "__ferry_critical_"])
        }
    };
    let counts_teams = |instruction: Value| {
        let is_library = instruction.callee().is_some_and(|callee| callee.is_declaration() && !callee.is_intrinsic());
        instruction.is_atomic() || is_library && instruction.effects().writes && Region::of(instruction).is_none()
    };
    let outside_loops = calls.reached(&[body], |instruction| !is_shared_loop(instruction));
    body.instructions().into_iter().any(is_shared_loop)
        && calls.instructions(body).into_iter().all(is_harmless)
        && !outside_loops.into_iter().flat_map(Function::instructions).any(counts_teams)
}
