//! Variables whose memory comes from an allocator: the `allocate` clause and directive, and `allocators`
//! (OpenMP 5.2, chapter 6).
//!
//! Any procedure may deallocate an allocatable, and Flang's code does that with `free`. So one is allocated as usual,
//! and then moved to memory that is as its allocator would have it but that `free` takes.

use std::slice;

use ferry_directive::{Argument, ClauseKind, Expr, Item, Leaf};

use super::handover::descriptor_bytes;
use super::statements::Watch;
use crate::Outcome;
use crate::lower::shadow::{Shadow, storage_of};
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::source::Statement;
use crate::source::text::{designator, parenthesised, split};
use crate::symbols::{Path, Storage, Variable};
use crate::syntax::statement::{after, guarded};
use crate::syntax::{Construct, Node, clause, significant, statements_in};

/// Enough for any Fortran type.
const ALIGNMENT: i64 = 16;

/// Where memory is to come from.
#[derive(Clone)]
pub struct Allocation {
    site: Arg,
    alignment: Arg,
    /// An `integer(8)` literal or variable.
    pub allocator: String,
}

/// The arguments of `allocator` and `align`, as clauses or as modifiers.
type Wishes = (Option<Expr>, Option<Expr>);

fn wishes(directive: &Construct) -> Wishes {
    (clause!(directive, ClauseKind::Allocator(it) => *it), clause!(directive, ClauseKind::Align(it) => *it))
}

fn items(directive: &Construct) -> &[Item] {
    if let Argument::Items(items) = &directive.directive.argument { items } else { &[] }
}

fn allocate_directive(node: &Node) -> Option<&Construct> {
    node.construct().map(|it| &**it).filter(|it| it.directive.has(Leaf::Allocate))
}

/// What an `allocate` statement allocates, without the bounds; nothing for any other statement.
fn allocated_by(statement: &Statement) -> Vec<&str> {
    let list = after(guarded(&statement.code).1, "allocate").and_then(parenthesised).map_or("", |(list, _)| list);
    let objects = split(list, b',').into_iter().filter_map(|object| {
        let object = split(object, b':').pop()?;
        let (parts, length) = designator(object);
        (length > 0 && length == object.len()).then(|| &object[..parts[parts.len() - 1].name_end])
    });
    objects.collect()
}

impl Rewriter<'_> {
    /// Memory from the default allocator, for `private_free`.
    pub fn allocate_bytes(&mut self, construct: &Construct, bytes: impl std::fmt::Display) -> String {
        let bytes = self.integer("bytes", bytes);
        let arguments = [self.site(construct), Arg::int(bytes), Arg::number(ALIGNMENT), Arg::number(1)];
        self.get("private_alloc", &arguments)
    }

    /// Every predefined allocator gives ordinary memory, which is where a variable is anyway.
    fn is_predefined(&self, construct: &Construct, allocator: Expr) -> bool {
        self.symbols.constant(construct, allocator).is_some_and(|handle| handle > 0)
    }

    fn is_ordinary(&self, construct: &Construct, (allocator, align): Wishes) -> bool {
        align.is_none() && allocator.is_some_and(|allocator| self.is_predefined(construct, allocator))
    }

    fn alignment(&self, construct: &Construct, align: Option<Expr>) -> Outcome<i64> {
        let bytes = align.map_or(Ok(1), |align| self.positive_constant(construct, align))?;
        if !bytes.is_power_of_two() || bytes > 1 << 30 {
            return Err(construct.error("an alignment must be a power of two, up to 2**30"));
        }
        Ok(ALIGNMENT.max(bytes as i64))
    }

    fn allocation(&mut self, construct: &Construct, (allocator, align): Wishes) -> Outcome<Allocation> {
        let alignment = Arg::number(self.alignment(construct, align)?);
        Ok(Allocation { site: self.site(construct), alignment, allocator: self.integer_or(construct, allocator, 0) })
    }

    /// Moves the storage, if any, of an allocatable or of a pointer that was just allocated.
    fn move_storage(&mut self, holder: &Variable, Allocation { site, alignment, allocator }: Allocation) {
        let (old, bytes) = (self.get("address", &[Arg::base(&holder.name)]), self.bytes_of(holder));
        self.provided(Some(&format!("{old} /= 0")), |w| {
            let new =
                w.get("move_to_allocator", &[site, Arg::int(&old), Arg::int(bytes), alignment, Arg::int(allocator)]);
            w.call("copy", &[Arg::holder(holder), Arg::reference(new), Arg::number(8)]);
        });
    }

    /// The variables that the directive's `allocate` clauses take out of ordinary memory.
    pub(super) fn allocations(&mut self, construct: &Construct) -> Outcome<Vec<(Variable, Allocation)>> {
        let mut found = Vec::new();
        for kind in construct.directive.kinds() {
            let &ClauseKind::Allocate { allocator, align, .. } = kind else { continue };
            if self.is_ordinary(construct, (allocator, align)) {
                continue;
            }
            let allocation = self.allocation(construct, (allocator, align))?;
            for path in self.listed(construct, |own| std::ptr::eq(own, kind))? {
                found.push((self.whole_variable(construct, &path)?, allocation.clone()));
            }
        }
        Ok(found)
    }

    /// The same for a task's `in_reduction` items that only a `taskgroup` around it has such a clause for.
    fn inherited_allocations(&self, construct: &Construct) -> Outcome<Vec<(Variable, Allocation)>> {
        let own = self.listed(construct, |kind| matches!(kind, ClauseKind::Allocate { .. }))?;
        let mut joined = self.listed(construct, |kind| matches!(kind, ClauseKind::InReduction(_)))?;
        joined.retain(|path| {
            !construct.directive.has(Leaf::Target) && own.iter().all(|it| it.root().id != path.root().id)
        });
        let inherited = |path: &Path| {
            let (_, allocation) = self.openmp.group_allocations.iter().rfind(|(it, _)| it.id == path.root().id)?;
            Some((path.root().clone(), allocation.clone()))
        };
        Ok(joined.iter().filter_map(inherited).collect())
    }

    /// Writes `contents` with each copy that an `allocate` clause names moved to memory from its allocator.
    pub(super) fn with_allocations(
        &mut self,
        construct: &Construct,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let (mut shadows, mut moves, mut watches, mut aliases) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let reduced =
            self.listed(construct, |kind| matches!(kind, ClauseKind::Reduction(_) | ClauseKind::InReduction(_)))?;
        for (variable, allocation) in [self.allocations(construct)?, self.inherited_allocations(construct)?].concat() {
            let is_pointer = variable.storage == Storage::Pointer;
            if variable.storage == Storage::Allocatable
                && (self.symbols.all[variable.id].has("ALLOCATABLE") || variable.ty.is_class())
            {
                self.move_storage(&variable, allocation.clone());
                watches.push((variable.id, Watch::Allocation(allocation)));
                continue;
            }
            let (placed, own, bytes) = match is_pointer {
                true => (variable.clone(), storage_of(&variable), literal(descriptor_bytes(&variable))),
                false => (variable.plain(), Arg::base(&variable.name), self.bytes_of(&variable)),
            };
            let Allocation { site, alignment, allocator } = allocation;
            let memory = Arg::int(self.get("private_alloc", &[site, Arg::int(&bytes), alignment, Arg::int(allocator)]));
            self.call("copy", &[memory.clone(), own.clone(), Arg::int(&bytes)]);
            let shape = if is_pointer { Default::default() } else { self.measure(&variable) };
            shadows.push(Shadow { is_private: true, ..Shadow::placed(placed, shape, memory.clone()) });
            if reduced.iter().any(|it| it.root().id == variable.id) {
                // Tasks that would combine past the copy must do so past its new place too.
                let (old, target) = (
                    self.get("address", slice::from_ref(&own)),
                    self.get("task_reduction_target", slice::from_ref(&own)),
                );
                let arguments = [memory.clone(), Arg::int(&target)];
                self.provided(Some(&format!("{target} /= {old}")), |w| w.call("task_reduction_alias", &arguments));
                aliases.push(memory.clone());
            }
            moves.push([own, memory, Arg::int(bytes)]);
        }
        if shadows.is_empty() {
            return self.watching(watches, contents);
        }
        self.shadowed(&shadows, |w| w.watching(watches, contents))?;
        aliases.into_iter().for_each(|memory| self.call("task_reduction_unalias", &[memory]));
        for back in moves {
            self.call("copy", &back);
            self.call("private_free", &back[1..2]);
        }
        Ok(())
    }

    /// Writes a statement. If it is an `allocate`, `choose` says where each object is to go.
    pub(super) fn allocating(
        &mut self,
        statement: &Statement,
        choose: impl Fn(&Self, &Path) -> Option<Allocation>,
    ) -> Outcome {
        let objects = allocated_by(statement).into_iter().filter_map(|code| self.path_at(statement.anchor, code));
        let moves: Vec<_> =
            objects.filter_map(|path| Some((path.last().object.clone(), choose(self, &path)?))).collect();
        if moves.is_empty() {
            return self.acc_statement(statement);
        }
        self.followed(statement, |w| {
            moves.into_iter().for_each(|(holder, allocation)| w.move_storage(&holder, allocation))
        })
    }

    /// Whether an internal procedure of the unit being written mentions the variable.
    fn is_host_associated(&self, variable: &Variable) -> bool {
        let procedures = self.openacc.unit.iter().filter(|node| matches!(node, Node::Unit(_)));
        let statements = procedures.flat_map(|procedure| statements_in(std::slice::from_ref(procedure)));
        statements.flat_map(|it| self.symbols.uses_in_statement(it)).any(|found| found.variable.id == variable.id)
    }

    fn path_at(&self, anchor: usize, code: &str) -> Option<Path> {
        let root = self.symbols.variable(anchor, crate::source::text::name(code).0)?;
        self.symbols.path(self.current(&root), code)
    }

    /// Writes the `allocate` statement that is all of `code`. Each of `lists` has a directive's items; an empty one
    /// stands for all the others.
    fn allocate_statement(&mut self, lists: &[(&Construct, &[Item], Wishes)], code: &[Node]) -> Outcome {
        let statement = match significant(code)[..] {
            [Node::Statement(statement)] if !allocated_by(statement).is_empty() => statement,
            _ => {
                let directive = lists[0].0;
                return Err(
                    directive.error(format!("this `{}` must be followed by an `allocate` statement", directive.name()))
                );
            }
        };
        let (mut named, mut others) = (Vec::new(), None);
        for &(construct, items, wishes) in lists {
            let allocation = self.allocation(construct, wishes)?;
            for code in items.iter().map(|item| construct.code(item.span)) {
                if !allocated_by(statement).contains(&code.as_str()) {
                    return Err(construct.error(format!("the statement does not allocate `{code}`")));
                }
                named.push((code, allocation.clone()));
            }
            others = items.is_empty().then_some(allocation).or(others);
        }
        self.allocating(statement, |_, path| {
            named.iter().find(|(code, _)| *code == path.code).map(|(_, it)| it).or(others.as_ref()).cloned()
        })
    }

    pub(super) fn allocators(&mut self, construct: &Construct) -> Outcome {
        let lists = construct.directive.kinds().filter_map(|kind| match kind {
            ClauseKind::Allocate { allocator, align, items } => Some((construct, &items[..], (*allocator, *align))),
            _ => None,
        });
        self.allocate_statement(&lists.collect::<Vec<_>>(), &construct.body)
    }

    /// Whether an `allocate` directive is about a statement, and not about declarations.
    fn is_executable(&self, directive: &Construct) -> bool {
        let variable = |item: &Item| self.symbols.variable(directive.anchor, item.variable()?);
        items(directive).first().is_none_or(|item| variable(item).is_some_and(|it| it.is_dynamic()))
    }

    /// If `nodes` start with an `allocate` directive, writes it with all that it applies to, and says how many that is.
    pub(super) fn allocate_directives(&mut self, nodes: &[Node]) -> Option<(usize, Outcome)> {
        let first = allocate_directive(&nodes[0])?;
        let outer = std::mem::replace(&mut self.anchor, first.anchor);
        let written = self.at(&first.place, |w| {
            if !w.is_executable(first) {
                return (nodes.len(), w.allocated_scope(nodes));
            }
            let lists: Vec<_> =
                nodes.iter().map_while(allocate_directive).map(|it| (it, items(it), wishes(it))).collect();
            let count = nodes.len().min(lists.len() + 1);
            (count, w.block(|w| w.allocate_statement(&lists, &nodes[lists.len()..count])))
        });
        self.anchor = outer;
        Some(written)
    }

    /// Writes the rest of a scope's declarations, and then its code with the automatic variables that they list placed
    /// in allocatables, which end with the scope however it is left.
    fn allocated_scope(&mut self, nodes: &[Node]) -> Outcome {
        let declares = |node: &&Node| {
            self.symbols.is_declaration(node) && allocate_directive(node).is_none_or(|it| !self.is_executable(it))
        };
        let (declarations, code) = nodes.split_at(nodes.iter().take_while(declares).count());
        let mut moved = Vec::new();
        for node in declarations {
            let Some(directive) = allocate_directive(node) else {
                self.nodes(std::slice::from_ref(node));
                continue;
            };
            for item in items(directive) {
                for path in self.paths(directive, item)? {
                    moved.extend(
                        self.declared_memory(directive, path.root())?.then(|| (directive, path.root().clone())),
                    );
                }
            }
        }
        if moved.is_empty() {
            self.nodes(code);
            return Ok(());
        }
        self.block(|w| {
            let store = |(_, variable): &(_, Variable)| {
                let store = Variable { is_target: true, ..variable.with_storage(Storage::Allocatable) };
                Shadow::private(store.renamed(&w.fresh("store")), w.measure(variable))
            };
            let stores: Vec<_> = moved.iter().map(store).collect();
            w.shadowed(&stores, |w| {
                let mut shadows = Vec::new();
                for ((directive, variable), Shadow { variable: store, shape, .. }) in moved.iter().zip(&stores) {
                    emit!(w, "allocate({}{})", store.name, shape.dimensions());
                    let allocation = w.allocation(directive, wishes(directive))?;
                    w.move_storage(store, allocation);
                    let address = Arg::int(w.get("address", &[Arg::base(&store.name)]));
                    shadows
                        .push(Shadow { is_private: true, ..Shadow::placed(variable.clone(), shape.clone(), address) });
                }
                w.shadowed(&shadows, |w| {
                    w.nodes(code);
                    Ok(())
                })
            })
        })
    }

    /// Checks a variable of a declarative `allocate`, and aligns a static one. Returns whether it has to be moved.
    fn declared_memory(&mut self, directive: &Construct, variable: &Variable) -> Outcome<bool> {
        let (symbol, (allocator, align)) = (&self.symbols.all[variable.id], wishes(directive));
        let error = |reason: &str| Err(directive.error(format!("`{}` {reason}", variable.name)));
        // A `block` is known by a scope just inside it.
        let here = self.symbols.scope_of(directive.anchor);
        let is_unit = self.symbols.unit_of(here).is_none_or(|unit| unit == here);
        let scope = self.symbols.scopes[here].parent.filter(|_| !is_unit).unwrap_or(here);
        if symbol.scope != scope || symbol.has("dummy") || symbol.has("funcResult") {
            return error("is not a local variable of this scope, so `allocate` cannot place it");
        }
        if variable.is_dynamic() {
            return error(
                "is allocatable or a pointer, so its `allocate` directive belongs before its `allocate` statement",
            );
        }
        let is_automatic = self.symbols.is_automatic(variable.id);
        if !is_automatic || self.symbols.scopes[symbol.scope].is_program() {
            if allocator.is_some_and(|allocator| !self.is_predefined(directive, allocator)) {
                return error("is static, so it needs a predefined allocator");
            }
            is_automatic.then(|| emit!(self, "save :: {}", variable.name));
            self.notes.aligned.push((self.symbols.link_name(variable.id), self.alignment(directive, align)? as u32));
            return Ok(false);
        }
        let is_moved = !self.is_ordinary(directive, (allocator, align));
        if is_moved && (variable.is_aliased || symbol.has("InNamelist") || self.is_host_associated(variable)) {
            return error(
                "is reached through `equivalence`, a namelist or an internal procedure, so it cannot be moved",
            );
        }
        Ok(is_moved)
    }
}
