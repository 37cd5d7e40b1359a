//! What the initialiser of a reduction sees as `omp_orig`.
//!
//! It must see the original as it was, though other threads, teams or tasks may have combined into it by then. So a
//! construct whose initialiser reads it starts by taking a snapshot. Code in the construct's text knows where that is,
//! and a task elsewhere asks the runtime's table of links, in which its key is the original's address, negated.

use ferry_directive::ClauseKind;

use crate::Outcome;
use crate::lower::reduction::Reduction;
use crate::lower::shadow::Shadow;
use crate::rewriter::{Arg, Rewriter, emit};
use crate::symbols::{Storage, SymbolId, Variable};
use crate::syntax::Construct;

pub struct Snapshot {
    /// That of the construct that took it.
    anchor: usize,
    variable: SymbolId,
    pub address: String,
}

impl Rewriter<'_> {
    /// Writes `contents` with the snapshots that the directive's reductions need and lack. If `is_team`, all the
    /// threads of a team run this.
    pub(super) fn with_snapshots(
        &mut self,
        construct: &Construct,
        is_team: bool,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let starts = |kind: &&ClauseKind| matches!(kind, ClauseKind::Reduction(_) | ClauseKind::TaskReduction(_));
        let mut reductions = self.reductions(construct, construct.directive.kinds().filter(starts))?;
        reductions.retain(|reduction| self.reads_original(reduction));
        if reductions.is_empty() || self.openmp.snapshots.iter().any(|it| it.anchor == construct.anchor) {
            return contents(self);
        }
        let (mut shadows, mut designators) = (Vec::new(), Vec::new());
        for Reduction { path, .. } in &reductions {
            let (part, shape, designator) = self.reduced_part(construct, path)?;
            let snapshot = Variable { presence: None, ..part.with_storage(Storage::Allocatable) };
            shadows.push(Shadow::private(snapshot.renamed(&self.fresh("snapshot")), shape));
            designators.push(designator);
        }
        let known = self.openmp.snapshots.len();
        let outcome = self.shadowed(&shadows, |w| {
            let mut keys = Vec::new();
            for (Shadow { variable, .. }, designator) in shadows.iter().zip(&designators) {
                emit!(w, "allocate({}, source={designator})", variable.name);
                let [address, original] = [&variable.name, designator].map(|it| w.get("address", &[Arg::base(it)]));
                keys.push(Arg::int(format!("(-{original})")));
                w.call("task_reduction_link", &[keys[keys.len() - 1].clone(), Arg::int(&address)]);
                w.openmp.snapshots.push(Snapshot { anchor: construct.anchor, variable: variable.id, address });
            }
            is_team.then(|| w.call("barrier", &[]));
            contents(w)?;
            is_team.then(|| w.call("barrier", &[]));
            keys.into_iter().rev().for_each(|key| w.call("task_reduction_unlink", &[key]));
            Ok(())
        });
        self.openmp.snapshots.truncate(known);
        outcome
    }

    /// The address of what `omp_orig` is to be for `variable`, whose part `original` the construct reduces.
    pub fn origin(&mut self, construct: &Construct, variable: SymbolId, original: &str) -> Outcome<String> {
        let joined = self.listed(construct, |kind| matches!(kind, ClauseKind::InReduction(_)))?;
        let joins = joined.iter().any(|path| path.root().id == variable);
        let is_it = |it: &&Snapshot| it.variable == variable && (joins || it.anchor == construct.anchor);
        if let Some(snapshot) = self.openmp.snapshots.iter().rfind(is_it) {
            return Ok(snapshot.address.clone());
        }
        let address = self.get("address", &[Arg::base(original)]);
        if joins {
            let found = self.get("task_reduction_linked", &[Arg::int(format!("(-{address})"))]);
            emit!(self, "if ({found} > 0) {address} = {found}");
        }
        Ok(address)
    }
}
