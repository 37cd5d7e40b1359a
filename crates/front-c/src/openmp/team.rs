//! The constructs that make threads, and those other than loops that share work among them.

use ferry_abi::parallel::{CancelKind, LoopFlags, ReduceFlags, Schedule, TeamsFlags};
use ferry_directive::{ClauseKind, Leaf};

use super::sharing::Sources;
use super::{clause, has};
use crate::Outcome;
use crate::analysis::{Construct, Storage};
use crate::clang::Kind;
use crate::lower::nest::{Sharing, numbered_loop};
use crate::rewriter::{Region, Rewriter, call, emit, first_uses};
use crate::source::is_pinned;

impl<'u> Rewriter<'u> {
    /// Keeps the middle end from taking a C variable that only the region mentions for the region's own.
    pub fn mark_shared(&mut self, construct: &Construct<'u>) {
        for found in first_uses(&self.free_uses(construct)).into_iter().filter(|_| !self.is_cxx()).collect::<Vec<_>>() {
            let variable = &found.variable;
            let declaration = variable.declaration;
            let is_bare = variable.storage == Storage::Automatic
                && declaration.kind() == Kind::Variable
                && declaration.initializer().is_none();
            let has_address = || !is_pinned(&self.program.source.text, declaration.range());
            if (is_bare && has_address()) || self.binding(variable.id).is_some_and(|binding| binding.is_private) {
                self.call("mark_shared", &[&format!("&{}", self.spell(variable))]);
            }
        }
    }

    pub(super) fn teams(&mut self, construct: &Construct<'u>, index: usize) -> Outcome {
        let bounds = clause!(construct, ClauseKind::NumTeams { lower, upper } => (lower.unwrap_or(*upper), *upper));
        let [fewest, most] =
            [bounds.map(|it| it.0), bounds.map(|it| it.1)].map(|bound| self.expr_or(construct, bound, 0));
        let limit = self.expr_or(construct, clause!(construct, ClauseKind::ThreadLimit(limit) => *limit), 0);
        let is_last = index + 1 == construct.directive.leaves.len();
        let inner =
            if is_last { construct.statement.and_then(|it| self.program.construct_at(it)) } else { Some(construct) };
        let is_flat = inner.is_some_and(|inner| inner.directive.fills_teams(|| self.spreads_over_threads(inner)));
        let flags = if is_flat { TeamsFlags::ONLY_PARALLEL } else { TeamsFlags::empty() };
        self.mark_shared(construct);
        self.with_prototypes(construct, |w| {
            w.region("teams", &[&w.site(construct), &flags.bits(), &fewest, &most, &limit], |w, _| {
                w.framed(Region::Teams, construct, |w| match is_last {
                    true => w.with_private_data(construct, ReduceFlags::TEAMS, |w| w.body(construct)),
                    false => w.leaf(construct, index + 1),
                })
            })
        })
    }

    pub(super) fn parallel(&mut self, construct: &Construct<'u>, index: usize) -> Outcome {
        let wanted = self.expr_or(construct, clause!(construct, ClauseKind::NumThreads(count) => *count), 0);
        let threads = match construct.directive.condition(Leaf::Parallel) {
            Some(condition) => format!("{} ? {wanted} : 1", self.expr(construct, condition)),
            None => wanted,
        };
        let flags = construct.directive.parallel_flags();
        let originals = self.copyin_originals(construct)?;
        let holds_data = matches!(construct.directive.innermost(), Leaf::Parallel | Leaf::Masked | Leaf::Master);
        self.mark_shared(construct);
        self.region("parallel", &[&self.site(construct), &flags.bits(), &threads], |w, _| {
            w.framed(Region::Parallel, construct, |w| {
                w.copy_in(&originals);
                let inside = |w: &mut Self| w.cancellable(construct, Leaf::Parallel, |w| w.leaf(construct, index + 1));
                if holds_data { w.with_private_data(construct, ReduceFlags::THREADS, inside) } else { inside(w) }
            })
        })
    }

    /// The barrier that ends a worksharing construct, unless it has `nowait` or ends a parallel region too.
    pub(super) fn end_worksharing(&mut self, construct: &Construct) {
        if !has(construct, &ClauseKind::Nowait) && !construct.directive.has(Leaf::Parallel) {
            self.barrier();
        }
    }

    pub(super) fn masked(&mut self, construct: &Construct<'u>, index: usize) -> Outcome {
        let filter = self.expr_or(construct, clause!(construct, ClauseKind::Filter(thread) => *thread), 0);
        self.under(format!("if (__ferry_thread_num() == {filter})"), |w| w.leaf(construct, index + 1))
    }

    pub(super) fn scope(&mut self, construct: &Construct<'u>) -> Outcome {
        self.scoped(construct, |w| {
            w.with_private_data(construct, construct.directive.reducers(), |w| w.body(construct))
        })?;
        self.end_worksharing(construct);
        Ok(())
    }

    /// Values for `copyprivate` travel through the heap, since a GPU thread cannot read another's stack.
    pub(super) fn single(&mut self, construct: &Construct<'u>) -> Outcome {
        let is_chosen = self.define("int", "single", call("single", &[]));
        self.under(format!("if ({is_chosen})"), |w| {
            w.scoped(construct, |w| w.with_private_data(construct, ReduceFlags::empty(), |w| w.body(construct)))
        })?;
        let broadcast = construct.directive.kinds().filter(|kind| matches!(kind, ClauseKind::Copyprivate(_)));
        for item in broadcast.flat_map(ClauseKind::items) {
            let variable = self.item_variable(construct, item)?;
            let (ty, own, memory) =
                (self.writable_type_of(&variable), self.spell(&variable), self.define("void *", "memory", 0));
            self.under(format!("if ({is_chosen})"), |w| {
                emit!(
                    w,
                    "{memory} = {};",
                    call(
                        "private_alloc",
                        &[&w.site(construct), &format!("sizeof({ty})"), &format!("__alignof__({ty})"), &0]
                    )
                );
                w.construct_at(&variable, &ty, &memory, Some(&own));
                Ok(())
            })?;
            emit!(self, "{memory} = __ferry_broadcast({memory});");
            self.under(format!("if (!{is_chosen})"), |w| {
                w.assign(&variable, &own, &format!("(*({ty} *){memory})"));
                Ok(())
            })?;
            self.call("barrier", &[]);
            self.under(format!("if ({is_chosen})"), |w| {
                w.block(|w| {
                    w.own(&variable, &ty, &memory);
                    Ok(())
                })?;
                w.call("private_free", &[&memory]);
                Ok(())
            })?;
        }
        self.end_worksharing(construct);
        Ok(())
    }

    /// A loop with one iteration for each section.
    pub(super) fn sections(&mut self, construct: &Construct<'u>) -> Outcome {
        let Some(block) = construct.statement.filter(|statement| statement.kind() == Kind::Compound) else {
            return Err(Box::new(self.program.error(construct, "`sections` must be followed by a block in braces")));
        };
        let range = block.range();
        let divides = |inner: &&Construct| inner.directive.has(Leaf::Section) && inner.scope.range() == range;
        let dividers: Vec<_> =
            self.program.constructs_in(&range).iter().filter(divides).map(Construct::range).collect();
        let starts = [range.start + 1].into_iter().chain(dividers.iter().map(|divider| divider.end));
        let ends = dividers.iter().map(|divider| divider.start).chain([range.end - 1]);
        let mut sections: Vec<_> = starts.zip(ends).map(|(start, end)| start..end).collect();
        sections.retain(|section| self.program.source.tokens(section.clone()).next().is_some());
        let sharing = Sharing { schedule: Schedule::Dynamic, ..Sharing::new(LoopFlags::THREADS) };
        self.scoped(construct, |w| {
            let copies = w.open_copies(construct, &Sources::default())?;
            w.await_initialisers(construct, construct.directive.reducers());
            w.loop_region(construct, &sharing, &[numbered_loop(&sections.len().to_string())], |w, id| {
                let number = w.define("unsigned long", "section", call("mark_number", &[&id, &0]));
                w.start_iteration(&copies, &number, &format!("{number} + 1 == {}", sections.len()));
                w.cancellable_iteration(construct, Leaf::Sections, CancelKind::Worksharing, |w| {
                    for (index, section) in sections.iter().enumerate() {
                        emit!(w, "if ({number} == {index})");
                        w.statements(construct, section.clone());
                    }
                    Ok(())
                })
            })?;
            w.close_copies(construct, copies, None, construct.directive.reducers())
        })?;
        self.end_worksharing(construct);
        Ok(())
    }
}
