//! The meaning of OpenMP's directives. A combined directive is written leaf by leaf, each around the next.

mod data;
mod declare;
mod loops;
mod members;
mod ordered;
mod originals;
mod scan;
mod sharing;
mod sync;
mod target;
mod target_reduction;
mod task;
mod team;
mod threadprivate;
mod warnings;

use ferry_directive::{ClauseKind, Leaf, Span};

use crate::Outcome;
use crate::analysis::Construct;
use crate::analysis::VariableId;
use crate::lower::private::Allocation;
use crate::lower::reduction::Reduced;
use crate::rewriter::Rewriter;

/// What enclosing constructs leave for the directives inside them.
#[derive(Default)]
pub struct State<'u> {
    /// The labels that `cancel` jumps to, with the leaf that each ends.
    exits: Vec<(Leaf, Option<String>)>,
    scans: Vec<Vec<Reduced<'u>>>,
    doacross: Vec<ordered::Doacross>,
    /// By construct and item, the true originals of the reductions whose variables are bound to stand-ins.
    prototypes: Vec<((usize, Span), String)>,
    /// Where the `taskgroup`s around want their tasks' copies. Generated variables hold the allocators and alignments.
    group_allocations: Vec<(VariableId, Allocation)>,
}

/// The argument of the first clause that matches a pattern.
macro_rules! clause {
    ($construct:expr, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $construct.directive.kinds().find_map(|kind| match kind {
            $pattern $(if $guard)? => Some($value),
            _ => None,
        })
    };
}
use clause;

fn has(construct: &Construct, kind: &ClauseKind) -> bool {
    construct.directive.kinds().any(|own| own == kind)
}

impl<'u> Rewriter<'u> {
    pub fn openmp_construct(&mut self, construct: &Construct<'u>) -> Outcome {
        if !construct.written.probe.executable {
            return self.declarative(construct);
        }
        self.block(|w| {
            w.evaluate_clauses(construct)?;
            w.leaf(construct, 0)
        })
    }

    /// Evaluates the clauses' expressions once, before any of the directive's regions starts.
    fn evaluate_clauses(&mut self, construct: &Construct<'u>) -> Outcome {
        use ClauseKind::*;
        for clause in &construct.directive.clauses {
            let sizes = match clause.kind {
                If { condition, .. } | Final(condition) => {
                    self.evaluate(construct, condition, if self.is_cxx() { "bool" } else { "_Bool" });
                    continue;
                }
                Collapse { count, .. } | Ordered(Some(count)) => {
                    self.positive_constant(construct, count)?;
                    continue;
                }
                Filter(value) | Priority(value) | Linear { step: Some(value), .. } => {
                    self.evaluate(construct, value, "long");
                    continue;
                }
                NumTeams { lower, upper } => [lower, Some(upper)],
                NumThreads(size) | ThreadLimit(size) | Grainsize { size, .. } | NumTasks { count: size, .. } => {
                    [Some(size), None]
                }
                Safelen(size) | Simdlen(size) => [Some(size), None],
                DistSchedule(chunk) | Schedule(ferry_directive::Schedule { chunk, .. }) => [chunk, None],
                _ => continue,
            };
            for size in sizes.into_iter().flatten() {
                if construct.constant(size).is_some_and(|value| value <= 0) {
                    let message = format!("the argument of `{}` must be positive", clause.name);
                    return Err(Box::new(self.program.error_at(construct, size, message)));
                }
                self.evaluate(construct, size, "long");
            }
        }
        Ok(())
    }

    /// Writes leaf number `index` and all inside it; past the last leaf comes the statement.
    fn leaf(&mut self, construct: &Construct<'u>, index: usize) -> Outcome {
        let Some(&leaf) = construct.directive.leaves.get(index) else { return self.body(construct) };
        match leaf {
            Leaf::Target => self.target(construct),
            Leaf::TargetData => self.target_data(construct),
            Leaf::TargetEnterData => self.move_data(construct, "op_enter"),
            Leaf::TargetExitData => self.move_data(construct, "op_exit"),
            Leaf::TargetUpdate => self.move_data(construct, "op_update"),
            Leaf::Interop => self.interop(construct),
            Leaf::Teams => self.teams(construct, index),
            Leaf::Parallel => self.parallel(construct, index),
            Leaf::Distribute if construct.directive.has(Leaf::Parallel) => self.leaf(construct, index + 1),
            Leaf::Distribute | Leaf::For | Leaf::Simd | Leaf::Loop => self.shared_loop(construct),
            Leaf::Tile | Leaf::Unroll => self.transformed_loop(construct),
            Leaf::Scan => self.scan(construct),
            Leaf::Sections => self.sections(construct),
            Leaf::Single => self.single(construct),
            Leaf::Scope => self.scope(construct),
            Leaf::Masked | Leaf::Master => self.masked(construct, index),
            Leaf::Task => self.task(construct),
            Leaf::Taskloop => self.taskloop(construct),
            Leaf::Taskgroup => self.taskgroup(construct),
            Leaf::Taskwait => self.taskwait(construct),
            Leaf::Depobj => self.depobj(construct),
            Leaf::Critical => self.critical(construct),
            Leaf::Atomic => self.atomic(construct),
            Leaf::Ordered => self.ordered(construct),
            Leaf::Cancel | Leaf::CancellationPoint => self.cancel(construct),
            Leaf::Barrier | Leaf::Taskyield | Leaf::Flush | Leaf::Error => self.synchronise(construct),
            Leaf::Assume => self.body(construct),
            Leaf::Section => {
                Err(Box::new(self.program.error(construct, "`section` must stand directly in the block of `sections`")))
            }
            _ => Err(Box::new(self.program.error(construct, format!("`{}` is not supported yet", leaf.name())))),
        }
    }
}
