//! A warning about a valid program that almost surely does not do what its author meant.

use ferry_diag::Diagnostic;
use ferry_directive::ClauseKind;

use crate::lower::kernel::{Capture, Passing};
use crate::rewriter::Rewriter;
use crate::symbols::{Access, Use, Variable};
use crate::syntax::{Construct, Node, constructs_in, statements_in, walk};

impl Rewriter<'_> {
    /// A scalar that is firstprivate only by default is assigned in the region, and is read by the host next.
    pub(super) fn warn_of_lost_scalars(&mut self, construct: &Construct, uses: &[Use], captures: &[Capture]) {
        let mut meant = Vec::new();
        for inner in constructs_in(&construct.body) {
            let items = inner.directive.kinds().filter(|kind| matches!(kind, ClauseKind::Firstprivate(_)));
            meant.extend(items.flat_map(ClauseKind::items).filter_map(|item| item.variable()));
        }
        for Capture { variable, .. } in captures.iter().filter(|it| it.is_implicit && it.passing == Passing::Value) {
            let (name, is_write) = (&variable.name, |it: &&Use| it.access == Access::Write && !it.is_hidden);
            let Some(write) = uses.iter().filter(is_write).find(|it| it.variable.id == variable.id) else { continue };
            if variable.is_scalar() && !meant.contains(&name.as_str()) && self.is_read_next(construct, variable) {
                let message = format!("the host never sees the value that this region gives `{name}`");
                self.report(
                    Diagnostic::warning("offload-lost-scalar", message)
                        .at(construct.place.location())
                        .note(write.place.location(), "a scalar that is not mapped is firstprivate, so this writes a copy")
                        .hint(format!("add `map(tofrom: {name})` to get the result, or `firstprivate({name})` if the copy is meant")),
                );
            }
        }
    }

    /// Whether the first statement after the construct that mentions the variable does more than assign it.
    fn is_read_next(&self, construct: &Construct, variable: &Variable) -> bool {
        let is_it = |node: &&Node| node.construct().is_some_and(|it| it.anchor == construct.anchor);
        let later = walk(&self.openacc.unit, &|node| !matches!(node, Node::Unit(_)))
            .into_iter()
            .skip_while(|node| !is_it(node))
            .filter_map(Node::head);
        let mut uses =
            later.skip(statements_in(&construct.body).count()).flat_map(|it| self.symbols.uses_in_statement(it));
        uses.find(|found| found.variable.id == variable.id).is_some_and(|it| it.access == Access::Read)
    }
}
