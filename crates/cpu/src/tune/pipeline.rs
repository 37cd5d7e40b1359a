//! The order in which the CPU device's code is optimised: LLVM's `-O3`, in three parts, with Ferry's passes between.

use ferry_llvm::{Function, Module, TargetMachine};
use ferry_middle::flow::Dominators;

use super::math::{self, VectorUnit};
use super::shape::Shape;
use super::{across, division, loop_property, masked, rotation, streaming, subtotals, tally, unrolling};
use crate::lower::LOOP_NUMBER;

/// The first part leaves coroutines whole, for a link that never comes.
const COROUTINES: &str = "coro-cond(coro-early,cgscc(coro-split),coro-cleanup,globaldce)";
/// Tidies what Ferry's passes made. It leaves out GVN, which would undo [`rotation`].
const TIDY: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    loop-mssa(licm,loop-rotate,simple-loop-unswitch<nontrivial>),simplifycfg,instcombine<no-verify-fixpoint>,adce";
const VECTORISE: &str = "float2int,lower-constant-intrinsics,loop(loop-rotate,loop-deletion),loop-distribute,\
    inject-tli-mappings,loop-vectorize,infer-alignment,loop-load-elim,instcombine<no-verify-fixpoint>,\
    simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;no-keep-loops;hoist-common-insts;sink-common-insts>";
const FINISH: &str = "slp-vectorizer,vector-combine,instcombine<no-verify-fixpoint>,loop-unroll<O3>,sroa<preserve-cfg>,\
    infer-alignment,instcombine<no-verify-fixpoint>,loop-mssa(licm),alignment-from-assumptions,loop-sink,instsimplify,\
    div-rem-pairs,tailcallelim,simplifycfg<switch-range-to-icmp>";

/// Precedes [`super::simplify`].
pub fn prepare(module: &Module, machine: &TargetMachine) -> Result<(), String> {
    math::round_inline(module);
    module.run_passes("always-inline,globaldce,function(sroa)", Some(machine))?;
    for_each_loop(module, unrolling::postpone)
}

/// Follows [`super::simplify`].
pub fn optimise(module: &Module, machine: &TargetMachine, unit: &VectorUnit) -> Result<(), String> {
    let everywhere = |passes: &str| module.run_passes(&format!("function({passes})"), Some(machine));
    let is_parallel = |shape: &Shape| loop_property(shape.latch, LOOP_NUMBER).is_some();
    module.run_passes(COROUTINES, Some(machine))?;
    for function in module.definitions() {
        super::latches(function, unrolling::POSTPONED).into_iter().for_each(|(latch, _)| unrolling::resume(latch));
    }
    everywhere(&format!("{},instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm)", unrolling::SHORT_ONES))?;
    for_each_loop(module, |_, shape| rotation::reload(module, shape))?;
    for_each_loop(module, |dominators, shape| {
        if is_parallel(shape) {
            subtotals::separate(dominators, shape);
            division::multiply_instead(module, shape);
            tally::defer_additions(module, shape);
        }
    })?;
    for registers in across::REGISTERS {
        for_each_loop(module, |dominators, shape| across::vectorise(module, unit, dominators, shape, registers))?;
    }
    module.verify()?;
    everywhere(TIDY)?;
    unit.offer_library(module);
    module.run_passes("elim-avail-extern,globaldce,recompute-globalsaa", Some(machine))?;
    everywhere(VECTORISE)?;
    for_each_loop(module, |dominators, shape| _ = streaming::stream(module, dominators, shape))?;
    masked::expand(module);
    module.verify()?;
    everywhere(FINISH)?;
    module.run_passes("globaldce,constmerge", Some(machine))
}

/// Visits each loop, inner ones first, in the form that [`Shape`] describes. A visit may change its function at will,
/// but must keep the branches that repeat loops.
fn for_each_loop(module: &Module, mut visit: impl FnMut(&Dominators, &Shape)) -> Result<(), String> {
    let has_parallel_loop = |function: &Function| !super::latches(*function, LOOP_NUMBER).is_empty();
    for function in module.definitions().into_iter().filter(|f| !f.has_flag("optnone")).filter(has_parallel_loop) {
        for_each_loop_in(function, &mut visit)?;
    }
    Ok(())
}

pub fn for_each_loop_in(function: Function, mut visit: impl FnMut(&Dominators, &Shape)) -> Result<(), String> {
    function.run_passes("loop-simplify,lcssa", None)?;
    let (mut dominators, mut blocks) = (Dominators::of(function), function.blocks().len());
    let repeats = dominators
        .order
        .iter()
        .filter_map(|&latch| Some((dominators.natural_loop(latch)?.1.len(), latch.terminator()?)));
    let mut repeats: Vec<_> = repeats.collect();
    repeats.sort_by_key(|&(size, _)| size);
    for (_, repeat) in repeats {
        if let Some(shape) = Shape::of(&dominators, repeat.block()) {
            visit(&dominators, &shape);
        }
        if function.blocks().len() != blocks {
            (dominators, blocks) = (Dominators::of(function), function.blocks().len());
        }
    }
    Ok(())
}
