//! Structures of which `map` clauses name only parts.
//!
//! If the region uses no other part, nothing more is mapped. Otherwise the whole structure is, since a kernel that
//! read an unmapped member would get garbage.

use ferry_abi::data::MapFlags;
use ferry_directive::{Item, Root, StepKind};

use crate::analysis::{Access, Construct, Storage, Use, Var};
use crate::clang::Shape;
use crate::lower::kernel::Passing;
use crate::rewriter::Rewriter;

impl<'u> Rewriter<'u> {
    /// How to pass a structure, given the `items` and the `uses` that lead into it, and the `flags` of its default
    /// mapping. For `*this`, their roots are its members.
    pub(super) fn structure_passing(
        &self,
        construct: &Construct<'u>,
        items: &[(Var<'u>, &Item)],
        uses: &[&Use<'u>],
        flags: MapFlags,
    ) -> Passing {
        let is_listed = |found: &Use| {
            let used = self.members_after(found);
            items.iter().any(|(root, item)| root.id == found.variable.id && used.starts_with(&members_of(item)))
        };
        let others: Vec<_> = uses.iter().filter(|found| !is_listed(found)).collect();
        if others.is_empty() {
            return Passing::Address;
        }
        // Copying all of it back could undo what a clause says of a member, so something else must be writable.
        let is_written = |found: &&&Use| {
            let shape = found.member.map_or(found.variable.shape, |member| member.ty().shape());
            let is_pointer_value = shape == Shape::Pointer && found.variable.storage != Storage::This;
            found.access != Access::Read && !(found.access == Access::Escape && is_pointer_value)
        };
        let copies_back =
            items.iter().all(|(_, item)| follows_pointer(construct, item)) || others.iter().any(is_written);
        Passing::Mapped(if copies_back { flags } else { flags - MapFlags::FROM })
    }

    /// The names in the `.a.b` that follows a use.
    fn members_after(&self, found: &Use) -> Vec<&'u str> {
        let source = self.program.source;
        let mut tokens = source.tokens(found.range.end..source.text.len()).map(|token| token.text);
        std::iter::from_fn(|| tokens.next().filter(|&dot| dot == ".").and_then(|_| tokens.next())).collect()
    }
}

/// An item's steps after its variable.
fn own_steps(item: &Item) -> impl Iterator<Item = (usize, &StepKind)> {
    item.steps.iter().map(|step| &step.kind).enumerate().skip(usize::from(item.root == Root::This))
}

/// The names in the `.a.b` that follows an item's variable.
pub(super) fn members_of(item: &Item) -> Vec<&str> {
    own_steps(item)
        .map_while(|(_, step)| if let StepKind::Member(name) = step { Some(&*name.text) } else { None })
        .collect()
}

/// Whether the item is storage that its variable leads to, rather than a part of the variable.
fn follows_pointer(construct: &Construct, item: &Item) -> bool {
    let is_pointer = |steps| construct.node(item.prefix(steps)).is_some_and(|node| node.ty().shape() == Shape::Pointer);
    matches!(item.root, Root::Deref(_) | Root::Shaped { .. }) || own_steps(item).any(|(index, _)| is_pointer(index))
}
