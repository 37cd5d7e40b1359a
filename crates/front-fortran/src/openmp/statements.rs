//! What directives do to the ordinary statements that follow them or lie in their regions.

use super::allocate::Allocation;
use crate::Outcome;
use crate::rewriter::{Rewriter, emit};
use crate::source::Statement;
use crate::source::text::name;
use crate::symbols::SymbolId;
use crate::syntax::Node;
use crate::syntax::statement::{assignment, guarded};

/// What must follow a statement that changes a private copy.
#[derive(Clone)]
pub enum Watch {
    /// Of `lastprivate(conditional:)`: the variable that gets the iteration's position, counted from 1, and that value.
    Assignment(String, String),
    /// Of an allocatable in an `allocate` clause.
    Allocation(Allocation),
}

pub struct Watched {
    variable: SymbolId,
    /// How many frames there were. One after them may give the name another meaning.
    frames: usize,
    watch: Watch,
}

impl Rewriter<'_> {
    /// Writes the first of `nodes`, with those after it that cannot be written apart from it. Returns how many.
    pub fn leading_nodes(&mut self, nodes: &[Node]) -> (usize, Outcome) {
        self.allocate_directives(nodes).unwrap_or_else(|| (1, self.node(&nodes[0])))
    }

    pub(super) fn watching(
        &mut self,
        watches: Vec<(SymbolId, Watch)>,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let (known, frames) = (self.openmp.watched.len(), self.frames.len());
        self.openmp.watched.extend(watches.into_iter().map(|(variable, watch)| Watched { variable, frames, watch }));
        let outcome = contents(self);
        self.openmp.watched.truncate(known);
        outcome
    }

    /// The watch on the variable that `code` in `statement` starts with.
    fn watch_on(&self, statement: &Statement, code: &str) -> Option<Watch> {
        let id = self.symbols.variable(statement.anchor, name(code).0)?.id;
        let watched = self.openmp.watched.iter().rfind(|it| it.variable == id)?;
        self.frames[watched.frames..].iter().all(|it| !it.bindings.contains_key(&id)).then(|| watched.watch.clone())
    }

    /// Writes one of the user's statements.
    pub fn statement(&mut self, statement: &Statement) -> Outcome {
        if self.openmp.watched.is_empty() {
            return self.acc_statement(statement);
        }
        let watch = assignment(guarded(&statement.code).1).and_then(|it| self.watch_on(statement, it.left));
        if let Some(Watch::Assignment(latest, position)) = watch {
            return self.followed(statement, |w| emit!(w, "{latest} = {position}"));
        }
        self.allocating(statement, |w, path| match w.watch_on(statement, &path.code)? {
            Watch::Allocation(allocation) => path.is_whole_variable().then_some(allocation),
            Watch::Assignment(..) => None,
        })
    }

    /// Writes a statement, and `more` to run whenever its action has.
    pub(super) fn followed(&mut self, statement: &Statement, more: impl FnOnce(&mut Self)) -> Outcome {
        let (condition, action) = guarded(&statement.code);
        self.copy(&statement.replaced("continue"));
        self.at(&statement.place, |w| {
            w.under(w.user_code(condition.unwrap_or(".true.")), |w| {
                w.acc_statement(&statement.beside(action)).map(|()| more(w))
            })
        })
    }
}
