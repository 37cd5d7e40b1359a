//! Sends to their variants the calls that only Flang can resolve (see `openmp::resolved`).
//!
//! Each direct call of a base procedure follows the nearest marker that control has passed on its way there:
//!
//! | Marker | Meaning |
//! |---|---|
//! | `variant_context(here, later)` | The context for calls on the marker's own line, and for all others. Until the first, it is number 0. |
//! | `variant_choice(selection, choice)` | For that selection's calls on the marker's own line: which candidate's dynamic traits hold. |

use std::collections::HashSet;

use ferry_diag::{Diagnostic, Location};
use ferry_llvm::{Builder, Module, Type, Value};

/// Where the calls of one base procedure go in one context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// Its name in IR.
    pub base: String,
    /// A bit for each copy of the code that agrees, and what they may call. The last of those needs no `choice`.
    pub readings: Vec<(u32, Vec<Callee>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Callee {
    pub choice: i64,
    /// Its name in IR, or why it cannot be called in this way.
    pub procedure: Result<String, String>,
}

#[derive(Clone, Debug, Default)]
pub struct Variants {
    /// Each has a selection for every base procedure, in the same order.
    pub contexts: Vec<Vec<Selection>>,
    pub selections: Vec<Selection>,
}

const CONTEXT: &str = "__ferry_variant_context";
const CHOICE: &str = "__ferry_variant_choice";

pub fn prototypes() -> [(String, Type); 2] {
    ["variant_context", "variant_choice"].map(|name| (name.to_owned(), Type::void().function(&[Type::i64(); 2])))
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

impl Variants {
    /// The selection for a call of base procedure number `base`, and the value of its choice if it has one.
    fn selection_for(&self, call: Value, base: usize) -> (&Selection, Option<Value>) {
        let line = |instruction: Value| instruction.source_line().map(|it| (it.file, it.line));
        let outermost = &self.contexts[0][base];
        let found = earlier(call).find_map(|marker| {
            let number = |index| marker.operand(index).as_int().map(|number| number as usize);
            match marker.is_call().then(|| marker.callee_name())??.as_str() {
                CONTEXT => Some((&self.contexts[number(usize::from(line(marker) != line(call)))?][base], None)),
                CHOICE if line(marker) == line(call) => {
                    let selection = &self.selections[number(0)?];
                    (selection.base == outermost.base).then(|| (selection, Some(marker.operand(1))))
                }
                _ => None,
            }
        });
        found.unwrap_or((outermost, None))
    }

    pub fn redirect(&self, module: &Module) -> Result<(), Vec<Diagnostic>> {
        let bases = self.contexts.first().into_iter().flatten().enumerate();
        let calls = bases.flat_map(|(base, it)| module.calls_of(&it.base).into_iter().map(move |call| (call, base)));
        // All are found first, since a variant may itself be a base procedure.
        let calls: Vec<_> = calls.map(|(call, base)| (call, self.selection_for(call, base))).collect();
        let mut errors = Vec::new();
        for (call, (selection, choice)) in calls {
            let mut callees = selection.readings.iter().flat_map(|(_, callees)| callees);
            if let Some(problem) = callees.clone().find_map(|it| it.procedure.as_ref().err()) {
                let place = |it: ferry_llvm::SourceLine| Location { file: it.file, line: it.line, column: 0, width: 0 };
                let error = Diagnostic::error(problem).at(call.source_line().map(place));
                errors.extend((!errors.contains(&error)).then_some(error));
            } else if callees.any(|it| it.procedure.as_ref() != Ok(&selection.base)) {
                branch_out(module, call, selection, choice.unwrap_or(Value::i64(0)));
            }
        }
        for marker in [CONTEXT, CHOICE].into_iter().filter_map(|name| module.function(name)) {
            marker.calls().into_iter().for_each(Value::erase);
            marker.erase();
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

/// Has `write` build the first of `cases` for which `test` holds, or else the last.
fn first_of<T>(builder: &Builder, cases: &[T], test: &dyn Fn(&T) -> Value, write: &dyn Fn(&T)) {
    match cases {
        [] => {}
        [last] => write(last),
        [first, rest @ ..] => builder.if_else(test(first), || write(first), || first_of(builder, rest, test, write)),
    }
}

/// Each callee gets a direct call in a branch of its own, so that a copy of the code needs only those that it can reach.
fn branch_out(module: &Module, call: Value, selection: &Selection, choice: Value) {
    let result = call.is_used().then(|| call.function().add_local(call.ty()));
    Builder::insert_before(call, |builder| {
        let is_copy = |(copies, _): &(u32, _)| super::bind::is_any_copy(module, builder, *copies);
        first_of(builder, &selection.readings, &is_copy, &|(_, callees)| {
            first_of(builder, callees, &|it| builder.equal(choice, Value::i64(it.choice)), &|callee| {
                let own = builder.copy(call);
                callee.procedure.iter().for_each(|name| own.set_callee(*module.declare(name, call.called_type())));
                result.inspect(|&result| _ = builder.store(own, result));
            })
        })
    });
    match result {
        Some(result) => call.replace_with(Builder::before(call).load(call.ty(), result)),
        None => call.erase(),
    }
}
