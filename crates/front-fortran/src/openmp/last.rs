//! Whose copy of a `lastprivate` variable goes back to the original, where it is not simply that of the last iteration.

use ferry_abi::parallel::ReduceFlags;
use ferry_directive::{ClauseKind, Leaf};

use super::transform::Loops;
use crate::Outcome;
use crate::lower::private::Copy;
use crate::lower::shadow::{Shadow, Shape};
use crate::rewriter::{Arg, Rewriter, emit};
use crate::symbols::{Access, Variable};
use crate::syntax::statement::counted;
use crate::syntax::{Construct, Group, Node, clause, walk};

fn loop_of(node: &Node) -> Option<&Group> {
    if let Node::Loop(group) = node { Some(group) } else { None }
}

impl Rewriter<'_> {
    /// Whether the variable of one of the directive's loops is given its final value without being in a clause.
    pub(super) fn keeps_final_value(&self, construct: &Construct, variable: &Variable) -> bool {
        let directive = &construct.directive;
        if !directive.has(Leaf::Loop) || directive.has(Leaf::Target) {
            return directive.has(Leaf::Simd);
        }
        // In a league that would put the variable in memory that threads share, so it is done only if someone looks.
        let Some(league) = self.ancestors().find(|outer| outer.directive.has(Leaf::Teams)) else { return true };
        let counts = |group: &Group| counted(&group.head.code).is_some_and(|it| it.variable == variable.name);
        let others = walk(&league.body, &|node| !loop_of(node).is_some_and(counts));
        let mut uses = others.into_iter().filter_map(Node::head).flat_map(|it| self.symbols.uses_in_statement(it));
        uses.any(|found| found.variable.id == variable.id && found.access != Access::Count)
    }

    /// `depth` more loops are collapsed than are shared out, and the last shared iterations may find them empty.
    /// Looks for the last that does not, if a clause needs it.
    pub(super) fn find_last_iteration(
        &mut self,
        construct: &Construct,
        loops: &Loops,
        depth: usize,
    ) -> Outcome<Option<String>> {
        if loops.is_tiled() || clause!(construct, ClauseKind::Lastprivate { .. } => ()).is_none() {
            return Ok(None);
        }
        let nest = &loops.nest;
        let inner = std::iter::successors(Some(nest.innermost), |outer| outer.body.iter().find_map(loop_of));
        let inner: Vec<_> = inner.skip(1).take(depth).collect();
        let mut variables = inner.iter().map(|group| self.loop_variable(group)).collect::<Outcome<Vec<_>>>()?;
        variables.extend(nest.counters.iter().map(|counter| counter.variable.clone()));
        let shadows: Vec<_> =
            variables.iter().map(|it| Shadow::private(it.element(&it.name), Shape::default())).collect();
        let end = self.define("integer(8)", "end", nest.total());
        self.shadowed(&shadows, |w| {
            let (search, position) = (w.fresh("search"), w.temporary("integer(8)", "position"));
            emit!(w, "{search}: do {position} = {end} - 1, 0, -1");
            w.set_loop_variables(nest, &position);
            for header in inner.iter().filter_map(|group| counted(&group.head.code)) {
                let bounds = w.user_code(&[header.first, header.last, header.step.unwrap_or("1")].join(","));
                emit!(w, "do {} = {bounds}", header.variable);
            }
            emit!(w, "{end} = {position} + 1; exit {search}");
            inner.iter().for_each(|_| emit!(w, "end do"));
            emit!(w, "end do {search}");
            Ok(())
        })?;
        Ok(Some(end))
    }

    /// Copies out the `conditional` copy that was assigned in the latest iteration. `assigned` is this thread's latest,
    /// counted from 1.
    pub(super) fn keep_latest(&mut self, construct: &Construct, copy: &Copy, assigned: &str, flags: ReduceFlags) {
        if !flags.contains(ReduceFlags::THREADS) {
            return self.provided(Some(&format!("{assigned} > 0")), |w| w.copy_out(copy));
        }
        let latest = self.define("integer(8)", "latest", 0);
        let clear = |w: &mut Self, own: &str| w.call("copy", &[Arg::int(own), Arg::reference(&latest), Arg::number(8)]);
        let (own, shared) = self.team_memory(construct, "8", clear);
        let shared = Arg::int(shared);
        self.call("atomic_enter", &[]);
        self.call("copy", &[Arg::reference(&latest), shared.clone(), Arg::number(8)]);
        self.provided(Some(&format!("{assigned} > {latest}")), |w| {
            w.call("copy", &[shared, Arg::reference(assigned), Arg::number(8)]);
            w.copy_out(copy);
        });
        self.call("atomic_exit", &[]);
        self.release_team_memory(&own);
    }
}
