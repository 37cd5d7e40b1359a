//! Follows the user's variables into the bodies of regions, for debuggers.
//!
//! A body's variables are declared only once its own regions have been outlined. Flang gives all of a procedure's
//! variables one scope, so only then is it clear which of those with one name the body's code means.

use std::collections::{HashMap, HashSet};

use ferry_llvm::{Builder, Declare, Function, Module, Rescoper, Value};

use super::capture::{Capture, How};
use super::extent::Extent;
use super::marker;

/// A function's variables by their storage, each with its number in the order of declaration.
#[derive(Default)]
pub struct Variables(HashMap<Value, Vec<(usize, Declare)>>);

impl FromIterator<(usize, Declare)> for Variables {
    fn from_iter<I: IntoIterator<Item = (usize, Declare)>>(declares: I) -> Self {
        let mut variables = Self::default();
        for (number, declare) in declares {
            variables.0.entry(declare.storage).or_default().push((number, declare));
        }
        variables
    }
}

/// Hides a front end's own variables, and shows those that stand for the user's under the user's names.
fn as_the_user_knows_it(declare: Declare) -> Vec<Declare> {
    let name = declare.name.clone();
    let stem = name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or("", |(stem, _)| stem);
    match stem.strip_prefix("__ferry_ref_") {
        Some(name) => declare.pointee(name).into_iter().collect(),
        None if name.starts_with("__ferry_") || stem.starts_with("ferry_") || name == "omp_priv" => Vec::new(),
        // Clang loads it once, so that is what regions capture.
        None if name == "this" && declare.storage.is_alloca() => {
            let loads = declare.storage.users().into_iter().filter(|user| user.is_load());
            loads.map(|load| declare.as_value(load)).collect()
        }
        None => vec![declare],
    }
}

impl Variables {
    /// Those of a function that the user wrote.
    pub fn of(function: Function) -> Self {
        // A marker is about to be replaced, so a variable that lives at its result gets an address that lasts.
        let mut seen = HashSet::new();
        for storage in function.declares().into_iter().map(|declare| declare.storage) {
            if storage.is_instruction() && marker::name(storage).is_some() && seen.insert(storage) {
                let lasting = Builder::after(storage).offset(storage, Value::i64(0));
                storage.replace_uses_with(lasting);
                lasting.set_operand(0, storage);
            }
        }
        function.declares().into_iter().flat_map(as_the_user_knows_it).enumerate().collect()
    }

    /// Forgets those whose storage or bounds have left `function` or been erased. Calls do not count, since markers
    /// are replaced while bodies are made.
    pub fn keep_those_in(&mut self, function: Function) {
        if self.0.is_empty() {
            return;
        }
        let instructions = function.instructions().into_iter().filter(|it| !it.is_call() && !it.ty().is_void());
        let present: HashSet<_> = instructions.chain(function.parameters()).collect();
        self.0.retain(|storage, declares| {
            declares.retain(|(_, it)| it.bounds.iter().all(|(_, bound)| present.contains(bound)));
            present.contains(storage)
        });
    }

    /// Adds the bounds of the arrays among `captures`, which the region's code may not need.
    pub fn capture_bounds(&self, extent: &Extent, captures: &mut Vec<Capture>) {
        let arrays = captures.iter().filter_map(|capture| self.0.get(&capture.value)).flatten();
        let bounds: Vec<_> = arrays.flat_map(|(_, array)| &array.bounds).map(|&(_, bound)| bound).collect();
        for value in bounds {
            let is_outside = !value.is_instruction() || !extent.blocks.contains(&value.block());
            if is_outside && captures.iter().all(|capture| capture.value != value) {
                captures.push(Capture { value, how: How::AsItIs });
            }
        }
    }

    /// Those that a new `body` has, either as its own or as what `copy_of` gives for its parent's values.
    pub fn inside(&self, body: Function, copy_of: &HashMap<Value, Value>, rescoper: &mut Rescoper) -> Self {
        if self.0.is_empty() {
            return Self::default();
        }
        let mut copy_of = copy_of.clone();
        copy_of.extend(body.instructions().into_iter().map(|own| (own, own)));
        let mut declares: Vec<_> = copy_of.keys().filter_map(|old| self.0.get(old)).flatten().cloned().collect();
        declares.sort_by_key(|&(number, _)| number);
        for (_, declare) in &mut declares {
            declare.storage = copy_of[&declare.storage];
            declare.scope = rescoper.scope(declare.scope);
            declare.bounds.iter_mut().for_each(|(_, bound)| *bound = *copy_of.get(bound).unwrap_or(bound));
        }
        declares.into_iter().collect()
    }

    /// Of several with one name and scope, the last hides the others.
    pub fn emit(mut self, module: &Module, body: Function, spill: bool) {
        self.keep_those_in(body);
        let mut declares: Vec<_> = self.0.into_values().flatten().collect();
        declares.sort_by_key(|&(number, _)| std::cmp::Reverse(number));
        let mut seen = HashSet::new();
        declares.retain(|(_, declare)| seen.insert((declare.name.clone(), declare.scope)));
        declares.iter().rev().for_each(|(_, declare)| declare.emit(module, body, spill));
    }
}
