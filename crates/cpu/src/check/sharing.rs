//! Finds the local variables of device code on which something could race, and tells the race check of their lives.
//!
//! They are those that a region of teams, threads or tasks is given, those that the front end says a loop's lanes share,
//! and those that are passed to a function with a region in it.

use std::collections::{HashMap, HashSet};

use ferry_abi::parallel::LoopFlags;
use ferry_llvm::{Builder, Function, Module, Value};
use ferry_middle::region::{CONTENDED, COPIES};
use ferry_middle::{Construct, Region};

use super::accesses::through_loops;
use super::{objects, races};

#[derive(Default)]
pub struct Sharing {
    /// Each with its name, if the front end gave that.
    followed: HashMap<Value, Option<Value>>,
    /// Those whose accesses matter even in the thread that declares them.
    pub watched: HashSet<Value>,
    /// For each function, the addresses that the front end listed there.
    listed: HashSet<(Function, Value)>,
}

/// The local variable that the pointer leads into, as `function` has it.
fn local(pointer: Value, function: Function) -> Option<Value> {
    Some(through_loops(pointer, function)).filter(|base| base.is_alloca())
}

/// The variable, and those whose addresses it is given, as a descriptor or a closure is.
fn with_targets(holder: Value) -> Vec<Value> {
    fn stored_in(pointer: Value) -> Vec<Value> {
        let stored = |user: Value| match user {
            _ if user.is_store() && user.operand(1) == pointer => vec![user.operand(0)],
            _ if user != pointer && user.base_pointer() == pointer.base_pointer() => stored_in(user),
            _ => Vec::new(),
        };
        pointer.users().into_iter().flat_map(stored).collect()
    }
    let (mut found, mut values) = (vec![holder], stored_in(holder));
    while let Some(value) = values.pop() {
        if value.is(ferry_llvm::Opcode::LLVMInsertValue) {
            values.extend(value.operands());
        } else if value.base_pointer().is_alloca() && !found.contains(&value.base_pointer()) {
            found.push(value.base_pointer());
            values.extend(stored_in(value.base_pointer()));
        }
    }
    found
}

/// The functions that hold a region, or call one that does.
fn holders(regions: &[Region]) -> HashSet<Function> {
    let spreads = |region: &&Region| match &region.construct {
        Construct::Loop(nest) => nest.flags.contains(LoopFlags::LANES),
        construct => !matches!(construct, Construct::Reduce(_)),
    };
    let mut pending: Vec<_> = regions.iter().filter(spreads).map(|region| region.call.function()).collect();
    let mut found = HashSet::new();
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            pending.extend(function.users().into_iter().filter(|user| user.is_call()).map(Value::function));
        }
    }
    found
}

/// Host code has no race check.
pub fn erase_markers(module: &Module) {
    [CONTENDED, COPIES].into_iter().flat_map(|marker| module.calls_of(marker)).for_each(Value::erase);
}

impl Sharing {
    /// It replaces the front end's markers.
    pub fn of(module: &Module) -> Sharing {
        let (mut sharing, mut names) = (Sharing::default(), HashMap::new());
        for marker in module.calls_of(CONTENDED) {
            sharing.listed.insert((marker.function(), marker.operand(1).base_pointer()));
            names.extend(local(marker.operand(1), marker.function()).map(|local| (local, marker.operand(0))));
        }
        for marker in module.calls_of(COPIES) {
            races::call(module, &Builder::before(marker), "copies", &[]);
        }
        erase_markers(module);

        let regions: Vec<_> = Region::outer_first(module).into_iter().filter_map(Region::of).collect();
        let mut shared = Vec::new();
        for region in &regions {
            let function = region.call.function();
            let locals = |addresses: Vec<Value>| addresses.into_iter().filter_map(move |it| local(it, function));
            let given = || locals(region.live_ins.clone()).flat_map(with_targets);
            match region.construct {
                Construct::Teams(_) | Construct::Parallel(_) => shared.extend(given()),
                Construct::Task { .. } => sharing.watched.extend(given()),
                Construct::Loop(_) => sharing.watched.extend(locals(sharing.contended(region))),
                Construct::Reduce(_) => {}
            }
        }
        for call in holders(&regions).into_iter().flat_map(Function::calls) {
            let locals = call.arguments().into_iter().filter_map(|argument| local(argument, call.function()));
            shared.extend(locals.flat_map(with_targets));
        }
        let all = shared.into_iter().chain(sharing.watched.iter().copied());
        sharing.followed = all.map(|local| (local, names.get(&local).copied())).collect();
        sharing
    }

    /// The addresses of the variables that the loop's lanes share.
    pub fn contended(&self, region: &Region) -> Vec<Value> {
        let is_listed = |address: &Value| self.listed.contains(&(region.call.function(), *address));
        region.live_ins.iter().map(|address| address.base_pointer()).filter(is_listed).collect()
    }

    /// The addresses of the followed variables that the loop is given, but that each lane should have its own of.
    pub fn own(&self, region: &Region) -> Vec<Value> {
        let is_listed = |local: &Value| self.listed.contains(&(region.call.function(), *local));
        let locals = region.live_ins.iter().map(|address| address.base_pointer());
        let locals = locals.filter(|it| it.is_alloca() && !is_listed(it)).flat_map(with_targets);
        // A dynamic one may not exist yet.
        let exists = |local: &Value| local.block() == region.call.function().entry() || region.live_ins.contains(local);
        locals.filter(|local| self.followed.contains_key(local) && !is_listed(local) && exists(local)).collect()
    }

    pub fn mark_lives(&self, module: &Module) {
        let functions: HashSet<_> = self.followed.keys().map(|local| local.function()).collect();
        for function in module.definitions().into_iter().filter(|function| functions.contains(function)) {
            let begin = |builder: &Builder, _, local: Value, bytes| {
                let name = self.followed[&local].unwrap_or_else(|| {
                    let name = local.name();
                    let name = name.split('.').next().filter(|name| !name.is_empty() && !name.starts_with("__ferry"));
                    name.map_or(Value::null(), |name| module.add_text(name))
                });
                races::call(module, builder, "share", &[name, local, bytes]);
            };
            objects::bracket_lives(module, function, |local| self.followed.contains_key(&local), begin, "race_unshare");
        }
    }
}
