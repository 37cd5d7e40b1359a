//! OpenACC's `bind`: in some copies of the code, a call goes to another procedure.

use ferry_llvm::{Builder, Module};
use ferry_sema::variants::Traits;

use super::variants::has_traits;

/// A procedure, and what the copies with some traits call for it, as in [`ferry_sema::leaves::Routine::cases`]. The names
/// are those of IR, but a quoted one may be that of an external procedure, less its underscore.
#[derive(Clone, Debug)]
pub struct Bound {
    pub procedure: String,
    pub cases: Vec<(Traits, Option<String>)>,
}

pub fn redirect(module: &Module, procedures: &[Bound]) {
    // Once a call has a choice of procedures, it is no longer found by name.
    let calls: Vec<_> = procedures.iter().map(|it| module.calls_of(&it.procedure)).collect();
    for (Bound { procedure: _, cases }, calls) in procedures.iter().zip(calls) {
        for call in calls {
            let Some(own) = call.called_value() else { continue };
            let function = |name: &String| {
                let known = module.function(name).or_else(|| module.function(&format!("{}_", name.to_lowercase())));
                *known.unwrap_or_else(|| module.declare(name, call.called_type()))
            };
            let (builder, mut callee) = (Builder::before(call), own);
            for (traits, bound) in cases.iter().rev() {
                let holds = has_traits(module, &builder, traits);
                callee = builder.select(holds, bound.as_ref().map_or(own, function), callee);
            }
            call.set_callee(callee);
        }
    }
}
