//! Sends the calls of base procedures to their variants, as the pass in `variants` has noted.
//!
//! A call follows the nearest [`CHOSEN`] marker for its line that control has passed on its way there. If there is none,
//! it follows its line's context. A line is known by its number alone, since IR does not tell which file an included
//! line is from.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use ferry_diag::{Diagnostic, Location};
use ferry_llvm::{Builder, Module, Type, Value};
use ferry_sema::variants::{Choice, Test, Traits};

/// `__ferry_mark_has` and `__ferry_device_has`, with a place in [`Variants::traits`] for their text.
pub const HAS: &str = "__ferry_variant_has";
pub const DEVICE_HAS: &str = "__ferry_variant_device_has";
/// Takes a place in [`Variants::markers`], and the number from 1 of the candidate whose dynamic test has held.
pub const CHOSEN: &str = "__ferry_variant_chosen";

/// Where the calls of one base procedure go in one context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// Its name in IR, and in the source.
    pub base: String,
    pub name: String,
    pub choice: Choice,
    /// Each candidate's name in IR, or why it cannot be called in the base's place.
    pub variants: Vec<Result<String, String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Variants {
    pub traits: Vec<Traits>,
    /// Each has a selection for every base procedure, in the same order. The first is that of declarations.
    pub contexts: Vec<Vec<Selection>>,
    /// The context of each executable line.
    pub lines: HashMap<u32, usize>,
    /// The lines that a marker is for, and its selection.
    pub markers: Vec<(RangeInclusive<u32>, Selection)>,
}

/// What runs before an instruction in its function, from the nearest.
fn earlier(instruction: Value) -> impl Iterator<Item = Value> {
    let mut pending: Vec<_> =
        instruction.block().instructions().into_iter().take_while(|&it| it != instruction).collect();
    let (mut blocks, mut seen) = (instruction.block().predecessors(), HashSet::from([instruction.block()]));
    std::iter::from_fn(move || {
        while pending.is_empty() {
            let block = blocks.pop()?;
            if seen.insert(block) {
                pending = block.instructions();
                blocks.extend(block.predecessors());
            }
        }
        pending.pop()
    })
}

/// Whether this copy of the code has the traits.
pub fn has_traits(module: &Module, builder: &Builder, traits: &Traits) -> Value {
    let text = module.add_text(&traits.to_string());
    builder.is_not_zero(module.call(builder, "__ferry_mark_has", Type::i32(), &[text]))
}

impl Variants {
    /// The selection for a call of base procedure number `base`, and the second operand of its marker if it has one.
    fn selection_for(&self, call: Value, base: usize) -> (&Selection, Option<Value>) {
        let line = call.source_line().map_or(0, |it| it.line);
        let usual = &self.contexts[self.lines.get(&line).copied().unwrap_or(0)][base];
        let applies = |(lines, selection): &&(RangeInclusive<u32>, Selection)| {
            selection.base == usual.base && lines.contains(&line)
        };
        if self.markers.iter().any(|marker| applies(&marker)) {
            for marker in earlier(call).filter(|it| it.is_call() && it.callee_name().as_deref() == Some(CHOSEN)) {
                let noted = marker.operand(0).as_int().map(|number| &self.markers[number as usize]);
                if let Some((_, selection)) = noted.filter(applies) {
                    return (selection, Some(marker.operand(1)));
                }
            }
        }
        (usual, None)
    }

    pub fn redirect(&self, module: &Module) -> Result<(), Vec<Diagnostic>> {
        let bases = self.contexts.first().into_iter().flatten().enumerate();
        let calls = bases.flat_map(|(base, it)| module.calls_of(&it.base).into_iter().map(move |call| (call, base)));
        // All are found first, since a variant may itself be a base procedure.
        let calls: Vec<_> = calls.map(|(call, base)| (call, self.selection_for(call, base))).collect();
        let mut errors = Vec::new();
        for (call, (selection, chosen)) in calls {
            let Some(why) = selection.refusal(chosen.is_some()) else {
                branch_out(module, call, selection, chosen.unwrap_or(Value::i64(0)));
                continue;
            };
            let location = call.source_line().map(|it| Location { file: it.file, line: it.line, column: 0, width: 0 });
            let error = Diagnostic::error(format!("this calls `{}`, {why}", selection.name)).at(location);
            if !errors.contains(&error) {
                errors.push(error);
            }
        }
        for (name, entry) in [(HAS, Some("__ferry_mark_has")), (DEVICE_HAS, Some("__ferry_device_has")), (CHOSEN, None)]
        {
            for call in module.calls_of(name) {
                let Some(entry) = entry else {
                    call.erase();
                    continue;
                };
                let (builder, mut operands) = (Builder::before(call), call.arguments());
                let traits = &self.traits[operands[0].as_int().unwrap_or(0) as usize];
                operands[0] = module.add_text(&traits.to_string());
                call.replace_with(module.call(&builder, entry, Type::i32(), &operands));
            }
            if let Some(marker) = module.function(name) {
                marker.erase();
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

impl Selection {
    fn refusal(&self, has_marker: bool) -> Option<&str> {
        if self.choice.is_dynamic() && !has_marker {
            return Some("whose variant is chosen at run time, so the call must stand in an executable statement");
        }
        let mut taken = self.choice.outcomes().into_iter().flatten();
        taken.find_map(|index| Some(self.variants[index].as_ref().err()?.as_str()))
    }
}

/// Each callee gets a direct call in a branch of its own, so that a copy of the code needs only those that it can reach.
fn branch_out(module: &Module, call: Value, selection: &Selection, chosen: Value) {
    if selection.choice == Choice::Take(None) {
        return;
    }
    let result = call.is_used().then(|| call.function().add_local(call.ty()));
    Builder::insert_before(call, |builder| {
        build_choice(module, builder, &selection.choice, chosen, &|taken| {
            let own = builder.copy(call);
            if let Some(Ok(name)) = taken.map(|index| &selection.variants[index]) {
                own.set_callee(*module.declare(name, call.called_type()));
            }
            if let Some(result) = result {
                builder.store(own, result);
            }
        })
    });
    match result {
        Some(result) => call.replace_with(Builder::before(call).load(call.ty(), result)),
        None => call.erase(),
    }
}

fn build_choice(module: &Module, builder: &Builder, choice: &Choice, chosen: Value, take: &dyn Fn(Option<usize>)) {
    match choice {
        Choice::Take(taken) => take(*taken),
        Choice::If(test, yes, no) => {
            let holds = match test {
                Test::Has(traits) => has_traits(module, builder, traits),
                Test::Dynamic(dynamic) => builder.equal(chosen, Value::i64(dynamic.candidate as i64 + 1)),
            };
            let side = |side: &Choice| build_choice(module, builder, side, chosen, take);
            builder.if_else(holds, || side(yes), || side(no));
        }
    }
}
