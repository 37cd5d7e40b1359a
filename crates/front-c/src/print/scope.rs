//! What each variable means at the point being written: itself, a private copy, or storage reached by a pointer.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use ferry_sema::facts::{StmtId, VarId};

use super::loops::Counter;
use super::private::Kept;
use super::{Printer, emit};
use crate::Outcome;
use crate::analysis::{Storage, Var, Variable, VariableId};

/// What one block has declared.
#[derive(Default)]
pub struct Frame<'u> {
    bindings: HashMap<VariableId, Binding>,
    /// The user's names that it has declared again since its last brace.
    names: HashSet<String>,
    pub counters: HashMap<StmtId, Counter<'u>>,
    pub kept: HashMap<VariableId, Kept>,
    /// The attributes for the alignments that declarations ask for.
    pub alignments: HashMap<VariableId, String>,
    /// If it is all of a kernel or a task, where the code of that starts. What is declared earlier is out of reach.
    pub boundary: Option<usize>,
    /// The code that ends it, from the last piece to the first.
    pub closing: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Binding {
    /// An lvalue.
    pub text: String,
    pub is_private: bool,
    /// The generated local that `text` names, where the user's own name needs no capturing.
    pub stand_in: Option<String>,
    /// What to write instead as the operand of `decltype`.
    pub in_decltype: Option<String>,
    pub watch: Option<Watch>,
}

/// What else happens where a variable is assigned.
#[derive(Clone)]
pub struct Watch {
    /// The offsets of those mentions.
    pub assignments: HashSet<usize>,
    pub effect: String,
}

impl<'u> Printer<'u> {
    pub(super) fn block<T>(&mut self, contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.under("", contents)
    }

    /// A block after `head`, such as `if (x)`.
    pub(super) fn under<T>(
        &mut self,
        head: impl Display,
        contents: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        emit!(self, "{head} {{");
        self.frames.push(Frame::default());
        let result = contents(self);
        let closing = self.frames.pop().map(|frame| frame.closing).unwrap_or_default();
        for code in closing.iter().rev() {
            self.push(code);
        }
        self.push("}");
        result
    }

    pub(super) fn frame(&mut self) -> &mut Frame<'u> {
        self.frames.last_mut().expect("the file has a frame")
    }

    /// The innermost entry that `get` finds.
    pub(super) fn find<'s, T>(&'s self, get: impl Fn(&'s Frame<'u>) -> Option<&'s T>) -> Option<&'s T> {
        self.frames.iter().rev().find_map(get)
    }

    /// Starts a block that lasts as long as the present one, so that any name can be declared.
    pub(super) fn open_block(&mut self) {
        if !self.frame().names.is_empty() {
            self.push("{");
            self.frame().closing.push("}".into());
            self.frame().names.clear();
        }
    }

    /// The variable as the present directive's text has it: a global may be spelled otherwise elsewhere.
    pub(super) fn variable(&self, id: VarId) -> Var<'u> {
        let first = self.table.variable(id);
        let near = if first.storage == Storage::Automatic { 0..0 } else { self.here().range() };
        let mention = self.program.mentions_in(&near).iter().find(|it| it.variable.id == first.id);
        mention.map_or(first, |it| &it.variable).clone()
    }

    pub(super) fn binding(&self, id: VariableId) -> Option<&Binding> {
        self.find(|frame| frame.bindings.get(&id))
    }

    pub(super) fn bind(&mut self, variable: &Variable, binding: Binding) {
        self.frame().bindings.insert(variable.id, binding);
    }

    /// Changes the binding that was just made.
    pub(super) fn rebind(&mut self, variable: &Variable, change: impl FnOnce(&mut Binding)) {
        if let Some(binding) = self.frame().bindings.get_mut(&variable.id) {
            change(binding);
        }
    }

    /// Whether the variable's storage, as it is bound now, belongs to the kernel or task being written.
    pub(super) fn is_in_reach(&self, variable: &Variable) -> bool {
        for frame in self.frames.iter().rev() {
            if frame.bindings.contains_key(&variable.id) {
                return true;
            }
            if let Some(start) = frame.boundary {
                return variable.id >= start;
            }
        }
        true
    }

    /// The variable, as an lvalue at this point.
    pub(super) fn spell(&self, variable: &Variable) -> String {
        self.binding(variable.id).map_or(&variable.spelling, |binding| &binding.text).clone()
    }

    /// Binds `variable` to a private local, and returns the name under which the caller must declare that at once. It
    /// is the variable's own where that can hide nothing else, so that lambdas capture the copy and debuggers show it.
    pub(super) fn bind_local(&mut self, variable: &Variable) -> String {
        let mut binding = Binding { text: variable.name.clone(), is_private: true, ..Binding::default() };
        if self.is_cxx() && variable.storage != Storage::Automatic {
            binding.text = self.fresh(&variable.name);
            binding.stand_in = Some(binding.text.clone());
        } else if self.frame().names.contains(&variable.name) {
            self.open_block();
        }
        self.frame().names.insert(binding.text.clone());
        self.bind(variable, binding.clone());
        binding.text
    }

    /// Binds `variable` to the object of type `ty` at `pointer`, which must not mention the variable.
    pub(super) fn bind_pointer(&mut self, variable: &Variable, ty: &str, pointer: &str, is_private: bool) {
        if self.is_cxx() && variable.storage == Storage::Automatic {
            let name = self.bind_local(variable);
            emit!(self, "{ty} &{name} = *({ty} *){pointer};");
        } else {
            let name = self.define_pointer(ty, &format!("ref_{}", variable.name), pointer);
            self.bind(variable, Binding { text: format!("(*{name})"), stand_in: Some(name), ..Binding::default() });
        }
        self.keep_declared_type(variable, ty);
        self.rebind(variable, |binding| binding.is_private = is_private);
    }

    /// Keeps `decltype` from seeing that the variable is now reached through a reference or a pointer.
    pub(super) fn keep_declared_type(&mut self, variable: &Variable, ty: &str) {
        if self.is_cxx() && !variable.is_reference && !variable.ty.is_variable_array() {
            self.rebind(variable, |binding| binding.in_decltype = Some(format!("__ferry::declared<{ty}>::value")));
        }
    }
}
