//! Warnings about valid programs that almost surely do not do what their authors meant.

use std::ops::Range;

use ferry_diag::Diagnostic;
use ferry_directive::{ClauseKind, Leaf, MapType, Standard};

use crate::analysis::{Access, Construct, Storage, Use, Variable};
use crate::clang::{Kind, Shape};
use crate::lower::kernel::{Capture, Passing};
use crate::rewriter::Rewriter;

impl<'u> Rewriter<'u> {
    /// A scalar that is firstprivate only by default, is written in the region, and is then read by the host.
    pub fn warn_of_lost_scalars(&mut self, construct: &Construct<'u>, uses: &[&Use<'u>], captures: &[Capture<'u>]) {
        let inner = self.program.constructs_in(&construct.body);
        let is_result = |kind: &ClauseKind| matches!(kind, ClauseKind::Reduction(_) | ClauseKind::Lastprivate { .. });
        let outermost = construct.statement.and_then(|statement| self.program.construct_at(statement));
        let results = outermost.map(|directive| self.listed(directive, is_result)).unwrap_or_default();
        let is_copy = |kind: &ClauseKind| matches!(kind, ClauseKind::Firstprivate(_));
        let copied: Vec<_> = inner.iter().chain([construct]).map(|it| (it.range(), self.listed(it, is_copy))).collect();
        for capture in
            captures.iter().filter(|capture| capture.is_implicit() && capture.known_passing() == Some(Passing::Value))
        {
            let variable = &capture.variable;
            let writes_original = |found: &&&Use| {
                let writes_copy = copied
                    .iter()
                    .any(|(range, listed)| range.contains(&found.range.start) && listed.contains(&variable.id));
                found.variable.id == variable.id && found.assigns() && !writes_copy
            };
            let is_counter = self.program.loop_variables(construct).iter().any(|counter| counter.id == variable.id);
            let Some(write) = uses.iter().find(writes_original).filter(|_| !is_counter) else { continue };
            if variable.shape.is_arithmetic()
                && (results.contains(&variable.id) || self.is_read_later(construct, variable))
            {
                let name = &variable.name;
                let is_shared_update = write.access == Access::Update && construct.directive.leaves.len() > 1;
                let clause = match construct.directive.standard() {
                    _ if is_shared_update => format!("reduction(…: {name})"),
                    Standard::OpenMp => format!("map(tofrom: {name})"),
                    Standard::OpenAcc => format!("copy({name})"),
                };
                let message = format!("the host never sees the value that this region gives `{name}`");
                self.diagnostics.push(
                    Diagnostic::warning("offload-lost-scalar", message)
                        .at(self.program.name_location(construct))
                        .note(
                            self.program.source.location(write.range.clone()),
                            "a scalar that is not mapped is firstprivate, so this writes a copy",
                        )
                        .hint(format!(
                            "add `{clause}` to get the result, or `firstprivate({name})` if the copy is meant"
                        )),
                );
            }
        }
    }

    /// Whether the next thing to happen to the variable, further on or in the next round of a loop, is a read.
    fn is_read_later(&self, construct: &Construct<'u>, variable: &Variable) -> bool {
        let Some(function) = construct.function else { return false };
        let here = construct.range();
        let mut rounds = Vec::new();
        function.visit(&mut |node| {
            let is_around = node.range().contains(&here.start);
            if is_around && matches!(node.kind(), Kind::For | Kind::RangeFor | Kind::While) {
                rounds.push(node.range());
            }
            is_around
        });
        let is_private = |found: &Use| {
            let last = self.program.constructs_in(&(0..found.range.start + 1)).last();
            let holders = last.into_iter().flat_map(|last| [last].into_iter().chain(self.program.ancestors(last)));
            holders
                .filter(|holder| holder.range().contains(&found.range.start))
                .any(|holder| self.listed(holder, |kind| matches!(kind, ClauseKind::Private(_))).contains(&variable.id))
        };
        let next_in = |range: Range<usize>| {
            let mut uses = self.program.uses_in(&(range.start..range.end.max(range.start))).iter();
            uses.find(|it| it.variable.id == variable.id && it.access != Access::Unevaluated && !is_private(it))
        };
        let is_read = |found: &Use| found.access != Access::Write;
        let is_read_again = |round: &Range<usize>| {
            let next = next_in(here.end..round.end).or_else(|| next_in(round.start..here.start));
            !variable.is_declared_in(round) && next.is_some_and(is_read)
        };
        let outlives = variable.storage != Storage::Automatic || variable.is_reference;
        rounds.iter().any(is_read_again) || next_in(here.end..function.range().end).map_or(outlives, is_read)
    }

    /// `map(from:)` of something that no kernel in the region can write: the copy back brings only garbage.
    pub(super) fn warn_of_garbage_copies(&mut self, construct: &Construct<'u>) {
        let is_kernel = construct.directive.has(Leaf::Target);
        let inner = self.program.constructs_in(&construct.body);
        let uses = self.program.uses_in(&construct.body);
        let is_on_device = |found: &Use| {
            let runs_there =
                |it: &Construct| it.directive.leaves.iter().any(|&leaf| leaf == Leaf::Target || leaf.is_acc_compute());
            is_kernel || inner.iter().any(|it| runs_there(it) && it.body.contains(&found.range.start))
        };
        let is_in_clause = |found: &Use| inner.iter().any(|it| it.written.probe.range.contains(&found.range.start));
        let writes = |found: &Use| matches!(found.access, Access::Write | Access::Update);
        let from = |kind: &'u ClauseKind| match kind {
            ClauseKind::Map(map) if map.map_type == MapType::From && !map.always && !map.present => &map.items[..],
            _ => &[],
        };
        for item in construct.directive.kinds().flat_map(from) {
            let Some(variable) = self.root_variable(construct, item) else { continue };
            let own: Vec<_> = uses.iter().filter(|found| found.variable.id == variable.id).collect();
            let may_reach_device = |found: &&Use| {
                is_in_clause(found) || found.access == Access::Escape || (writes(found) && is_on_device(found))
            };
            // Another pointer may be an alias, and a function may launch a kernel that uses a global.
            let may_alias = |found: &Use| {
                let is_indirect = found.variable.shape == Shape::Pointer || found.variable.is_reference;
                is_indirect && found.access != Access::Read && is_on_device(found)
            };
            let is_elsewhere = construct
                .directive
                .kinds()
                .flat_map(ClauseKind::items)
                .filter(|other| other.root_name() == item.root_name())
                .count()
                > 1;
            if own.iter().any(may_reach_device)
                || uses.iter().any(may_alias)
                || is_elsewhere
                || self.may_be_written_unseen(construct, &variable)
            {
                continue;
            }
            let before = construct.function.map_or(0, |function| function.range().start)..construct.range().start;
            let earlier = self.program.uses_in(&before).iter().rev().filter(|found| found.variable.id == variable.id);
            let is_mapped_already = earlier.clone().any(|found| {
                self.program.constructs_in(&before).iter().any(|it| it.written.probe.range.contains(&found.range.start))
            });
            let host_write = match is_kernel {
                true => earlier.clone().find(|found| writes(found)).filter(|_| !is_mapped_already && !own.is_empty()),
                false => own.iter().copied().find(|found| writes(found)),
            };
            let Some(write) = host_write else { continue };
            let name = construct.text(item.span);
            let hint = match is_kernel {
                true => format!("use `map(to: {name})` to send the host's values"),
                false => "`target data` only moves data; put the loop in a `target` region, or drop the clause".into(),
            };
            self.diagnostics.push(
                Diagnostic::warning(
                    "offload-garbage-copy",
                    format!("no kernel writes `{name}`, so `map(from:)` overwrites it with garbage"),
                )
                .at(self.program.location(construct, item.span))
                .note(self.program.source.location(write.range.clone()), "this write happens on the host")
                .hint(hint),
            );
        }
    }

    fn may_be_written_unseen(&self, construct: &Construct<'u>, variable: &Variable) -> bool {
        let mut calls = false;
        construct.statement.into_iter().filter(|_| variable.storage != Storage::Automatic).for_each(|statement| {
            statement.visit(&mut |node| {
                calls |= node.kind() == Kind::Call && !self.program.calls_system(node);
                !calls
            });
        });
        calls
    }
}
