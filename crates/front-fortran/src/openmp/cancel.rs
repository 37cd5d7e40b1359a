//! Cancellation. A region that can be cancelled is a named block, which `exit` leaves.

use ferry_abi::parallel::CancelKind;
use ferry_directive::{Argument, Cancelled, Leaf};

use crate::Outcome;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::syntax::{Construct, constructs_in};

/// The runtime's name for a type of `cancel`, and the leaves whose region it leaves.
fn meaning(cancelled: Cancelled) -> (Arg, &'static [Leaf]) {
    let (kind, leaves): (_, &[_]) = match cancelled {
        Cancelled::Parallel => (CancelKind::Parallel, &[Leaf::Parallel]),
        Cancelled::For => (CancelKind::Worksharing, &[Leaf::For]),
        Cancelled::Sections => (CancelKind::Worksharing, &[Leaf::Sections]),
        Cancelled::Taskgroup => (CancelKind::Taskgroup, &[Leaf::Task, Leaf::Taskloop]),
    };
    (Arg::number(kind as u32), leaves)
}

impl Rewriter<'_> {
    /// Writes the region of `leaf`, or one iteration of it. One that starts after a cancellation is skipped.
    pub(super) fn cancellable(
        &mut self,
        construct: &Construct,
        leaf: Leaf,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let kind = constructs_in(&construct.body).find_map(|inner| match inner.directive.argument {
            Argument::Cancel(cancelled) => {
                Some(meaning(cancelled)).filter(|(_, leaves)| leaves.contains(&leaf) && construct.directive.has(leaf))
            }
            _ => None,
        });
        let name = kind.as_ref().map(|_| self.fresh("cancellable"));
        if let (Some(name), Some((kind, _))) = (&name, kind) {
            emit!(self, "{name}: block");
            if leaf != Leaf::Parallel {
                emit!(self, "if ({} /= 0) exit {name}", self.get("cancelled", &[kind]));
            }
        }
        self.openmp.exits.push((leaf, name.clone()));
        let outcome = contents(self);
        self.openmp.exits.pop();
        name.into_iter().for_each(|name| emit!(self, "end block {name}"));
        outcome
    }

    /// A barrier, which is also where a cancelled parallel region is left.
    pub(super) fn barrier(&mut self) {
        match self.openmp.exits.last().cloned() {
            Some((Leaf::Parallel, Some(name))) => emit!(self, "if ({} /= 0) exit {name}", self.get("barrier", &[])),
            _ => self.call("barrier", &[]),
        }
    }

    pub(super) fn cancel(&mut self, construct: &Construct) -> Outcome {
        let Argument::Cancel(cancelled) = construct.directive.argument else { return Ok(()) };
        let (kind, leaves) = meaning(cancelled);
        let Some((_, Some(name))) = self.openmp.exits.iter().rev().find(|(leaf, _)| leaves.contains(leaf)).cloned()
        else {
            return Err(
                construct.error(format!("`{}` must stand inside the construct that it names", construct.name()))
            );
        };
        let requests = match construct.directive.has(Leaf::Cancel) {
            true => self.value_or(construct, construct.directive.condition(Leaf::Cancel), 1),
            false => literal(0),
        };
        for (relation, function) in [("/=", "cancel"), ("==", "cancelled")] {
            self.provided(Some(&format!("{requests} {relation} 0")), |w| {
                emit!(w, "if ({} /= 0) exit {name}", w.get(function, std::slice::from_ref(&kind)));
            });
        }
        Ok(())
    }
}
