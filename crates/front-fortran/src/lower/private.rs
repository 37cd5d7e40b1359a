//! Private copies, and the names through which code inside a construct still reaches their originals.

use std::collections::HashSet;

use ferry_directive::{ClauseKind, Leaf};

use super::shadow::{Shadow, Shape, storage_of};
use crate::Outcome;
use crate::rewriter::{Arg, Region, Rewriter, emit};
use crate::symbols::{Path, Storage, SymbolId, Type, Variable, first_uses};
use crate::syntax::statement::counted;
use crate::syntax::{Construct, Node, constructs_in, walk};

/// A larger copy lies on the heap, since a thread's stack may be small.
const MOST_STACK_BYTES: u64 = 1 << 16;

#[derive(Clone, Debug)]
pub struct Private {
    pub variable: Variable,
    /// Whether it starts with the original's value.
    pub first: bool,
    /// Whether its value goes back to the original.
    pub last: bool,
}

impl Private {
    pub fn plain(variable: Variable) -> Self {
        Self { variable, first: false, last: false }
    }
}

/// A copy that is in scope.
#[derive(Clone, Debug)]
pub struct Copy {
    pub variable: Variable,
    /// The name of its original, if it is `first` or `last`.
    pub original: String,
    /// The condition that the original has storage.
    pub exists: Option<String>,
    pub last: bool,
}

/// Adds the variables that `privates` does not have yet.
pub fn add_plain(privates: &mut Vec<Private>, variables: impl IntoIterator<Item = Variable>) {
    for variable in variables {
        if privates.iter().all(|known| known.variable.id != variable.id) {
            privates.push(Private::plain(variable));
        }
    }
}

impl Rewriter<'_> {
    pub fn whole_variable(&self, construct: &Construct, path: &Path) -> Outcome<Variable> {
        let error = || construct.error(format!("`{}` is a part of a variable, so it cannot be private", path.code));
        path.is_whole_variable().then(|| path.root().clone()).ok_or_else(error)
    }

    /// The variable that `path` is all of, or a section of.
    pub fn sectioned_variable(&self, construct: &Construct, path: &Path) -> Outcome<Variable> {
        let error = || construct.error(format!("`{}` is a component, and this clause takes only variables", path.code));
        (path.parts.len() == 1).then(|| path.root().clone()).ok_or_else(error)
    }

    /// How a copy of the variable is declared.
    pub fn copy_of(&self, variable: &Variable) -> Variable {
        let count = variable.fixed_count().map(|count| count as u64);
        let bytes = count.zip(self.symbols.element_bytes(variable)).map(|(count, bytes)| count.saturating_mul(bytes));
        let is_small = variable.rank == 0 || bytes.is_some_and(|bytes| bytes <= MOST_STACK_BYTES);
        match variable.is_dynamic() {
            true => variable.clone(),
            false if is_small && !variable.ty.is_class() => variable.plain(),
            false => variable.with_storage(Storage::Allocatable),
        }
    }

    /// Gives an allocatable copy its storage. `mold` is for one whose type only another object knows.
    pub fn allocate_copy(&mut self, copy: &Variable, shape: &Shape, mold: &str) {
        let needs_mold = copy.ty.is_class() || matches!(copy.ty, Type::Character { is_deferred: true, .. });
        emit!(
            self,
            "allocate({}{}{})",
            copy.name,
            shape.dimensions(),
            if needs_mold { format!(", mold={mold}") } else { String::new() }
        );
    }

    /// Allocates the components of a new copy that are allocated in `original`, at any depth.
    pub fn allocate_components(&mut self, copy: &Variable, original: &str) {
        if self.owns_memory(copy) {
            self.call("clone", &[Arg::descriptor(&copy.name), Arg::descriptor(original)]);
        }
    }

    /// Writes `contents` with `names` standing for designators, as they are now.
    pub fn associated<T>(&mut self, names: &[(String, String)], contents: impl FnOnce(&mut Self) -> T) -> T {
        if names.is_empty() {
            return contents(self);
        }
        emit!(
            self,
            "associate ({})",
            names.iter().map(|(name, it)| format!("{name} => {it}")).collect::<Vec<_>>().join(", ")
        );
        let result = contents(self);
        emit!(self, "end associate");
        result
    }

    /// Writes `contents` with a new copy of each variable.
    pub fn with_privates<T>(
        &mut self,
        construct: &Construct,
        privates: &[Private],
        contents: impl FnOnce(&mut Self, &[Copy]) -> Outcome<T>,
    ) -> Outcome<T> {
        let (mut copies, mut names, mut aliases, mut shadows) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for Private { variable, first, last } in privates {
            let variable = &self.current(variable);
            if variable.storage == Storage::AssumedSize {
                return Err(construct
                    .error(format!("`{}` cannot be private, because its size is not known here", variable.name)));
            }
            let (is_pointer, original) = (variable.storage == Storage::Pointer, self.fresh("original"));
            let shape = if is_pointer && !matches!(variable.ty, Type::Character { .. }) {
                Shape::default()
            } else {
                self.measure(variable)
            };
            let copy = Variable { presence: self.presence(variable), ..self.copy_of(variable) };
            let needs_original = *first
                || *last
                || self.owns_memory(&copy)
                || matches!(copy.ty, Type::Character { is_deferred: true, .. });
            if needs_original && variable.is_any_pointer() {
                aliases.push(Shadow::placed(variable.renamed(&original), shape.clone(), storage_of(variable)));
            } else if needs_original {
                names.push((original.clone(), variable.name.clone()));
            }
            let exists = if is_pointer { None } else { self.existence(variable) };
            shadows.push(Shadow::private(copy.clone(), shape));
            copies.push(Copy { variable: copy, original, exists, last: *last });
        }
        self.associated(&names, |w| {
            w.shadowed(&[aliases, shadows.clone()].concat(), |w| {
                for ((copy, shadow), private) in copies.iter().zip(&shadows).zip(privates) {
                    let is_allocated = copy.variable.storage == Storage::Allocatable;
                    w.provided(copy.exists.as_deref(), |w| {
                        is_allocated.then(|| w.allocate_copy(&copy.variable, &shadow.shape, &copy.original));
                        if private.first {
                            w.assign(&copy.variable, &copy.variable.renamed(&copy.original));
                        } else {
                            w.allocate_components(&copy.variable, &copy.original);
                        }
                    });
                }
                contents(w, &copies)
            })
        })
    }

    /// Assigns as the data-sharing clauses do: a pointer gets the association, and anything else the value.
    pub fn assign(&mut self, to: &Variable, from: &Variable) {
        match to.storage {
            _ if to.is_any_pointer() => emit!(self, "{} => {}", to.name, from.name),
            _ if to.ty.is_class() => emit!(self, "{} = {}", to.name, from.name),
            _ => emit!(self, "{} = {}", to.elements(), from.name),
        }
    }

    pub fn copy_out(&mut self, copy: &Copy) {
        self.provided(copy.exists.as_deref(), |w| w.assign(&copy.variable.renamed(&copy.original), &copy.variable));
    }

    /// The variables of the `do` loops in `nodes` that no directive in them gives a copy of its own.
    pub fn counters_in(&self, nodes: &[Node]) -> Vec<Variable> {
        let has_own = |node: &Node| {
            let leaves = [Leaf::Parallel, Leaf::Teams, Leaf::Task, Leaf::Target];
            node.construct().is_some_and(|inner| leaves.iter().any(|&leaf| inner.directive.has(leaf)))
        };
        let returns = |kind: &&ClauseKind| matches!(kind, ClauseKind::Lastprivate { .. } | ClauseKind::Linear { .. });
        let items =
            constructs_in(nodes).flat_map(|inner| inner.directive.kinds().filter(returns).flat_map(ClauseKind::items));
        let returned: HashSet<_> = items.filter_map(|item| item.variable()).collect();
        let heads = walk(nodes, &|node| !has_own(node)).into_iter().filter_map(Node::head);
        let outside = |head: &crate::source::Statement| {
            let name = counted(&head.code)?.variable;
            let own = self.symbols.variable(head.anchor, name)?;
            self.variable(name).filter(|outer| outer.id == own.id && !returned.contains(name))
        };
        heads.filter_map(outside).collect()
    }

    /// Keeps the middle end from taking a variable that only a region of `construct` mentions for the region's own.
    pub fn mark_shared(&mut self, construct: &Construct, except: &HashSet<SymbolId>) {
        let mut uses = self.region_uses(construct);
        // A private variable that has not been declared again here is not mentioned inside.
        uses.retain(|found| !found.is_hidden || self.binding(found.variable.id).is_some_and(|it| it.is_private));
        for found in first_uses(&uses) {
            let variable = &found.variable;
            let is_local = self.binding(variable.id).is_some() || self.symbols.is_automatic(variable.id);
            if is_local && !except.contains(&variable.id) && (variable.is_dynamic() || variable.fixed.is_some()) {
                self.call("mark_shared", &[storage_of(variable)]);
            }
        }
    }

    /// Whether no other team or thread reaches what `variable` means here.
    pub fn is_exclusive(&self, variable: &Variable) -> bool {
        for frame in self.frames.iter().rev() {
            match frame.region {
                _ if frame.bindings.get(&variable.id).is_some_and(|it| it.is_private) => {
                    return variable.storage != Storage::Pointer;
                }
                Region::Kernel => return true,
                Region::Inline => {}
                Region::Teams | Region::Parallel => return false,
            }
        }
        self.symbols.is_automatic(variable.id) && variable.storage != Storage::Pointer
    }
}
