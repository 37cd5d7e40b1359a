//! Checks that directives stand where they may, and that control neither enters nor leaves a region by a jump.

use std::collections::HashSet;

use ferry_diag::Diagnostic;
use ferry_directive::{Association, Leaf};

use super::{Construct, Program};
use crate::clang::{Cursor, Kind};

impl<'u> Program<'u> {
    pub(super) fn check_placement(&self, construct: &Construct<'u>) -> Option<Diagnostic> {
        let name = construct.directive.name();
        let in_block = matches!(construct.scope.kind(), Kind::Compound | Kind::Case | Kind::Label);
        match construct.statement {
            Some(statement) if statement.kind() == Kind::Declaration => Some(
                self.error_in_code(statement, format!("`{name}` must be followed by a statement, not a declaration"))
                    .note(self.name_location(construct), "the directive is here"),
            ),
            None if construct.written.probe.executable && !in_block && !construct.directive.has(Leaf::AccCache) => {
                let error = self.error(construct, format!("`{name}` cannot be the whole body of a statement"));
                Some(error.hint("it governs no statement, so put it in braces"))
            }
            _ => None,
        }
    }

    pub(super) fn check_jumps(&self) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        let mut seen = HashSet::new();
        let functions = self.constructs.iter().filter_map(|construct| construct.function);
        for function in functions.filter(|function| seen.insert(function.range())) {
            self.jumps_in(function, &mut Vec::new(), &mut errors);
        }
        errors
    }

    /// `targets` holds the loops, switches and functions around `node`.
    fn jumps_in(&self, node: Cursor<'u>, targets: &mut Vec<Cursor<'u>>, errors: &mut Vec<Diagnostic>) {
        const LOOPS: [Kind; 3] = [Kind::For, Kind::RangeFor, Kind::While];
        let innermost = |wanted: &dyn Fn(Kind) -> bool| targets.iter().rev().copied().find(|it| wanted(it.kind()));
        let kind = node.kind();
        let other_end = match kind {
            Kind::Break => innermost(&|kind| kind == Kind::Switch || LOOPS.contains(&kind)),
            Kind::Continue => innermost(&|kind| LOOPS.contains(&kind)),
            Kind::Return => innermost(&|kind| matches!(kind, Kind::Function | Kind::Lambda)),
            Kind::Case => innermost(&|kind| kind == Kind::Switch),
            Kind::Goto => node.children().first().and_then(|label| label.referenced()),
            _ => None,
        };
        errors.extend(other_end.and_then(|other_end| self.check_jump(node, other_end)));
        let is_target = LOOPS.contains(&kind) || matches!(kind, Kind::Switch | Kind::Function | Kind::Lambda);
        targets.extend(is_target.then_some(node));
        node.children().into_iter().for_each(|child| self.jumps_in(child, targets, errors));
        targets.truncate(targets.len() - usize::from(is_target));
    }

    /// The innermost region that holds `offset`.
    fn region_at(&self, offset: usize) -> Option<&Construct<'u>> {
        let last = self.constructs_in(&(0..offset)).last()?;
        let binds = |construct: &&Construct| !matches!(construct.directive.innermost(), Leaf::Assume | Leaf::Unroll);
        [last].into_iter().chain(self.ancestors(last)).filter(binds).find(|it| it.body.contains(&offset))
    }

    fn check_jump(&self, jump: Cursor<'u>, other_end: Cursor<'u>) -> Option<Diagnostic> {
        let (here, there) = (jump.range().start, other_end.range().start);
        let word = self.source.token_after(here)?.text;
        let (from, to) = (self.region_at(here), self.region_at(there));
        let (region, verb) = match from {
            Some(region) if !region.body.contains(&there) => {
                (region, if jump.kind() == Kind::Case { "enter" } else { "leave" })
            }
            Some(region) if jump.kind() == Kind::Break && self.ends_shared_loop(region, other_end) => (region, "leave"),
            _ => (to.filter(|region| !region.body.contains(&here))?, "enter"),
        };
        let name = region.directive.name();
        Some(
            self.error_in_code(jump, format!("`{word}` cannot {verb} a `{name}` region"))
                .note(self.name_location(region), "the region starts here")
                .hint("a region has one entry and one exit; set a flag and test it afterwards"),
        )
    }

    /// Whether `statement` is one of the loops whose iterations `region` hands out.
    fn ends_shared_loop(&self, region: &Construct<'u>, statement: Cursor) -> bool {
        let is_serial = region.directive.kinds().any(|kind| *kind == ferry_directive::ClauseKind::Seq);
        region.directive.association() == Association::LoopNest
            && !is_serial
            && self.associated_loops(region).iter().any(|found| found.range() == statement.range())
    }
}
