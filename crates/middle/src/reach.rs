//! What some functions reach through calls, addresses and initialisers, and by which chain.

use std::collections::{HashMap, HashSet};

use ferry_diag::Diagnostic;
use ferry_llvm::Value;

use crate::source::{self, display_name};

/// How a global was first reached: from `user`, by the instruction `at` if that is a function.
#[derive(Clone, Copy)]
struct Step {
    user: Value,
    at: Option<Value>,
}

/// The globals that some roots reach, nearest first.
pub struct Reach {
    pub globals: Vec<Value>,
    steps: HashMap<Value, Option<Step>>,
}

/// Each global that the definition of `global` mentions, with the instruction that does.
pub fn references(global: Value) -> Vec<(Value, Option<Value>)> {
    let Some(function) = global.as_function() else {
        let definition = global.initializer().or(global.aliasee());
        return definition.into_iter().flat_map(Value::globals_within).map(|used| (used, None)).collect();
    };
    let mut found = Vec::new();
    for instruction in function.instructions() {
        let used = instruction.operands().into_iter().filter(|operand| operand.is_constant());
        found.extend(used.flat_map(Value::globals_within).map(|used| (used, Some(instruction))));
    }
    found
}

impl Reach {
    pub fn from(roots: impl IntoIterator<Item = Value>) -> Self {
        Self::through(roots, |_| true)
    }

    /// Looks only into the definitions that `enter` accepts.
    pub fn through(roots: impl IntoIterator<Item = Value>, mut enter: impl FnMut(Value) -> bool) -> Self {
        let mut seen = HashSet::new();
        let mut globals: Vec<_> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
        let mut steps: HashMap<_, _> = globals.iter().map(|&root| (root, None)).collect();
        let mut next = 0;
        while let Some(&user) = globals.get(next) {
            next += 1;
            for (used, at) in if enter(user) { references(user) } else { Vec::new() } {
                steps.entry(used).or_insert_with(|| {
                    globals.push(used);
                    Some(Step { user, at })
                });
            }
        }
        Self { globals, steps }
    }

    pub fn contains(&self, global: Value) -> bool {
        self.steps.contains_key(&global)
    }

    /// Places `diagnostic` at the first use of `global`, with notes that lead back from there to a kernel.
    pub fn explain(&self, diagnostic: Diagnostic, global: Value) -> Diagnostic {
        match self.steps.get(&global).copied().flatten() {
            Some(Step { at: Some(instruction), .. }) => self.explain_at(diagnostic, instruction),
            Some(Step { user, at: None }) => self.chain(diagnostic.at(source::location(user)), user),
            None => diagnostic.at(source::location(global)),
        }
    }

    /// Places `diagnostic` at an instruction, with notes that lead back from there to a kernel.
    pub fn explain_at(&self, diagnostic: Diagnostic, instruction: Value) -> Diagnostic {
        self.chain(diagnostic.at(source::location(instruction)), *instruction.function())
    }

    fn chain(&self, mut diagnostic: Diagnostic, mut global: Value) -> Diagnostic {
        let site = |global: Value| global.as_function().and_then(source::kernel_site);
        while let Some(Step { user, at }) = self.steps.get(&global).copied().flatten() {
            if site(global).is_none() {
                let verb = if at.and_then(Value::called_value) == Some(global) { "called" } else { "used" };
                let note = format!("`{}` is {verb} here", display_name(&global.name()));
                diagnostic = diagnostic.note(source::location(at.unwrap_or(user)), note);
            }
            global = user;
        }
        match site(global).map(|site| source::parse_site(&site)) {
            Some((location, directive)) => diagnostic.note(location, format!("in the kernel of this `{directive}`")),
            None => diagnostic,
        }
    }
}
