//! What each variable means at the point being written: itself, a private copy, or storage reached by a pointer.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use ferry_directive::{ClauseKind, Item, Leaf};

use super::{Rewriter, emit};
use crate::Outcome;
use crate::analysis::{Access, Construct, Storage, Use, Var, Variable, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Kernel,
    Teams,
    Parallel,
    Task,
    /// One that the thread that meets it runs itself.
    Inline,
}

/// The bindings of one region.
pub struct Frame {
    pub region: Region,
    pub body: Range<usize>,
    pub bindings: HashMap<VariableId, Binding>,
}

#[derive(Clone, Default)]
pub struct Binding {
    /// An lvalue.
    pub text: String,
    pub is_private: bool,
    /// What to write instead where the variable is assigned.
    pub when_assigned: Option<String>,
    /// What to write instead as the operand of `decltype`.
    pub in_decltype: Option<String>,
}

impl<'u> Rewriter<'u> {
    /// Runs `contents` with a frame of its own for the bindings that it makes.
    pub fn framed<T>(
        &mut self,
        region: Region,
        construct: &Construct,
        contents: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        self.frames.push(Frame { region, body: construct.body.clone(), bindings: HashMap::new() });
        let result = contents(self);
        self.frames.pop();
        result
    }

    /// A block with a frame of its own.
    pub fn scoped<T>(&mut self, construct: &Construct, contents: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.block(|w| w.framed(Region::Inline, construct, contents))
    }

    pub fn binding(&self, id: VariableId) -> Option<&Binding> {
        self.frames.iter().rev().find_map(|frame| frame.bindings.get(&id))
    }

    pub fn bind(&mut self, variable: &Variable, binding: Binding) {
        if let Some(frame) = self.frames.last_mut() {
            frame.bindings.insert(variable.id, binding);
        }
    }

    /// The variable, as an lvalue at this point.
    pub fn spell(&self, variable: &Variable) -> String {
        self.binding(variable.id).map_or(&variable.spelling, |binding| &binding.text).clone()
    }

    /// Binds `variable` to a private local, and returns the name under which the caller must declare that. It is the
    /// variable's own where that can hide nothing else, so that lambdas capture the copy and debuggers show it.
    pub fn bind_local(&mut self, variable: &Variable) -> String {
        let can_shadow = !self.is_cxx() || variable.storage == Storage::Automatic;
        let name = if can_shadow { variable.name.clone() } else { self.fresh(&variable.name) };
        self.bind(variable, Binding { text: name.clone(), is_private: true, ..Binding::default() });
        name
    }

    /// Binds `variable` to the object of type `ty` at `pointer`, which must not mention the variable.
    pub fn bind_pointer(&mut self, variable: &Variable, ty: &str, pointer: &str, is_private: bool) {
        let mut binding = Binding { is_private, ..Binding::default() };
        if self.is_cxx() && variable.storage == Storage::Automatic {
            emit!(self, "{ty} &{} = *({ty} *){pointer};", variable.name);
            binding.text = variable.name.clone();
            let is_plain = !variable.is_reference && !variable.ty.is_variable_array();
            binding.in_decltype = is_plain.then(|| format!("__ferry::declared<{ty}>::value"));
        } else {
            binding.text = format!(
                "(*{})",
                self.define(&format!("{ty} *"), &format!("ref_{}", variable.name), format!("({ty} *){pointer}"))
            );
        }
        self.bind(variable, binding);
    }

    /// The variable that a list item starts with.
    pub fn root_variable(&self, construct: &Construct<'u>, item: &Item) -> Option<Var<'u>> {
        use ferry_directive::Root;
        match &item.root {
            Root::Deref(inner) | Root::Parenthesised(inner) => self.root_variable(construct, inner),
            Root::Shaped { pointer, .. } => self.program.variable_of(construct.node(*pointer)?),
            // `this->member` is one use, so the longer prefix is tried first.
            _ => [item.steps.len().min(1), 0]
                .into_iter()
                .find_map(|steps| self.program.variable_of(construct.node(item.prefix(steps))?)),
        }
    }

    /// The variable that a list item must consist of.
    pub fn item_variable(&self, construct: &Construct<'u>, item: &Item) -> Outcome<Var<'u>> {
        let whole = construct.node(item.span).filter(|_| !item.has_section());
        whole.and_then(|node| self.program.variable_of(node)).filter(|it| it.storage != Storage::This).ok_or_else(
            || {
                let message = format!("`{}` is not a variable", construct.text(item.span));
                Box::new(
                    self.program.error_at(construct, item.span, message).hint("this clause takes whole variables only"),
                )
            },
        )
    }

    /// The variables that the items of the clauses chosen by `wanted` start with.
    pub fn listed(&self, construct: &Construct<'u>, wanted: impl Fn(&ClauseKind) -> bool) -> HashSet<VariableId> {
        let items = construct.directive.kinds().filter(|kind| wanted(kind)).flat_map(ClauseKind::items);
        items.filter_map(|item| Some(self.root_variable(construct, item)?.id)).collect()
    }

    /// The variables whose originals `construct` leaves alone: its `private` ones and its loops' own.
    fn hidden_by(&self, construct: &Construct<'u>) -> HashSet<VariableId> {
        let mut hidden = self.listed(construct, |kind| matches!(kind, ClauseKind::Private(_)));
        let copied =
            self.listed(construct, |kind| matches!(kind, ClauseKind::Lastprivate { .. } | ClauseKind::Linear { .. }));
        let counters = self.program.loop_variables(construct).into_iter().map(|variable| variable.id);
        let keeps_counters = [Leaf::Simd, Leaf::Tile, Leaf::Unroll].contains(&construct.directive.innermost());
        hidden.extend(counters.filter(|id| !keeps_counters && !copied.contains(id)));
        hidden
    }

    /// The uses in `construct`'s statement that reach variables from outside it.
    pub fn free_uses(&self, construct: &Construct<'u>) -> Vec<&'u Use<'u>> {
        let mut hidden: HashMap<VariableId, Vec<Range<usize>>> = HashMap::new();
        for inner in [construct].into_iter().chain(self.program.constructs_in(&construct.body)) {
            self.hidden_by(inner).into_iter().for_each(|id| hidden.entry(id).or_default().push(inner.range()));
        }
        let is_free = |found: &&Use| {
            let covers = |range: &Range<usize>| range.contains(&found.range.start);
            found.access != Access::Unevaluated
                && !found.variable.is_declared_in(&construct.body)
                && !hidden.get(&found.variable.id).is_some_and(|ranges| ranges.iter().any(covers))
        };
        self.program.uses_in(&construct.body).iter().filter(is_free).collect()
    }

    /// Those, and the uses in the clauses that take effect inside the region.
    pub fn region_uses(&self, construct: &Construct<'u>) -> Vec<&'u Use<'u>> {
        use ClauseKind::{Allocate, InReduction, Lastprivate, Linear, Reduction, UsesAllocators};
        let mut uses = self.free_uses(construct);
        let hidden = self.hidden_by(construct);
        for clause in &construct.directive.clauses {
            if let Reduction(_)
            | InReduction(_)
            | Lastprivate { .. }
            | Linear { .. }
            | Allocate { .. }
            | UsesAllocators(_) = clause.kind
            {
                let in_clause = self.program.uses_of_span(construct, clause.span).into_iter().map(|(_, found)| found);
                uses.extend(in_clause.filter(|found| !hidden.contains(&found.variable.id)));
            }
        }
        uses
    }
}

/// The first use of each variable.
pub fn first_uses<'a, 'u>(uses: &[&'a Use<'u>]) -> Vec<&'a Use<'u>> {
    let mut seen = HashSet::new();
    uses.iter().copied().filter(|found| seen.insert(found.variable.id)).collect()
}
