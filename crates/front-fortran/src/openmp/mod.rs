//! The meaning of OpenMP's directives. A combined directive is written leaf by leaf, each around the next, and its
//! variables are made private once, at the innermost.

mod allocate;
mod cancel;
mod data;
mod handover;
mod interop;
mod last;
mod loops;
mod memory;
mod ordered;
mod originals;
mod scan;
mod sharing;
mod statements;
mod sync;
mod target;
mod target_reduction;
mod task;
mod team;
mod transform;
mod warnings;
mod workshare;

use std::collections::HashMap;

use ferry_directive::{ClauseKind, Expr, Leaf};

use crate::Outcome;
use crate::rewriter::{Rewriter, literal, unsupported};
use crate::syntax::Construct;

#[derive(Default)]
pub struct State {
    /// The `integer(8)` value of each clause's expression, by the construct's anchor; a condition is 0 or 1.
    values: HashMap<(usize, Expr), String>,
    /// The regions around that a `cancel` could leave, each with the name of its block if one does.
    exits: Vec<(Leaf, Option<String>)>,
    /// The loops of the doacross nests around.
    doacross: Vec<Vec<crate::lower::nest::Counter>>,
    /// The `inscan` reductions of the loop around, if it runs in order.
    scanned: Vec<crate::lower::reduction::Reduced>,
    /// Where the `taskgroup`s around want their tasks' copies.
    group_allocations: Vec<(crate::symbols::Variable, allocate::Allocation)>,
    snapshots: Vec<originals::Snapshot>,
    watched: Vec<statements::Watched>,
}

impl Rewriter<'_> {
    pub fn openmp_construct(&mut self, construct: &Construct) -> Outcome {
        self.evaluate_clauses(construct)?;
        self.leaf(construct, 0)
    }

    /// Evaluates the clauses' expressions once, before any of the directive's regions starts.
    fn evaluate_clauses(&mut self, construct: &Construct) -> Outcome {
        use ClauseKind::*;
        for clause in &construct.directive.clauses {
            let (spans, is_size) = match clause.kind {
                If { condition, .. } | Final(condition) => {
                    let value = self.define("integer(8)", "condition", 0);
                    self.line(format!("if {} {value} = 1", self.expr(construct, condition)));
                    self.openmp.values.insert((construct.anchor, condition), value);
                    continue;
                }
                Filter(value) | Priority(value) | Linear { step: Some(value), .. } => ([Some(value), None], false),
                NumTeams { lower, upper } => ([lower, Some(upper)], true),
                NumThreads(size) | ThreadLimit(size) => ([Some(size), None], true),
                Grainsize { size, .. } | NumTasks { count: size, .. } => ([Some(size), None], true),
                DistSchedule(chunk) | Schedule(ferry_directive::Schedule { chunk, .. }) => ([chunk, None], true),
                _ => continue,
            };
            for span in spans.into_iter().flatten() {
                if is_size && self.symbols.constant(construct, span).is_some_and(|value| value <= 0) {
                    return Err(construct.error(format!("the argument of `{}` must be positive", clause.name)));
                }
                let value = self.integer_or(construct, Some(span), 0);
                self.openmp.values.insert((construct.anchor, span), value);
            }
        }
        Ok(())
    }

    /// What `evaluate_clauses` found for an expression, or `default` if there is none.
    fn value_or(&self, construct: &Construct, span: Option<Expr>, default: i64) -> String {
        span.and_then(|span| self.openmp.values.get(&(construct.anchor, span))).cloned().unwrap_or(literal(default))
    }

    /// Writes leaf number `index` and all inside it; past the last leaf comes the user's code.
    fn leaf(&mut self, construct: &Construct, index: usize) -> Outcome {
        let Some(&leaf) = construct.directive.leaves.get(index) else { return self.body(construct) };
        match leaf {
            Leaf::Target => self.reducing_target(construct),
            Leaf::TargetData => self.target_data(construct),
            Leaf::TargetEnterData => self.move_data(construct, "op_enter"),
            Leaf::TargetExitData => self.move_data(construct, "op_exit"),
            Leaf::TargetUpdate => self.move_data(construct, "op_update"),
            Leaf::Interop => self.interop(construct),
            Leaf::Allocators => self.allocators(construct),
            Leaf::Scan => self.scan(construct),
            Leaf::Teams => self.teams(construct, index),
            Leaf::Parallel => self.parallel(construct, index),
            Leaf::Distribute if construct.directive.has(Leaf::Parallel) => self.leaf(construct, index + 1),
            Leaf::Distribute | Leaf::For | Leaf::Simd | Leaf::Loop => self.shared_loop(construct),
            Leaf::Sections => self.sections(construct),
            Leaf::Single => self.single(construct),
            Leaf::Workshare => self.workshare(construct),
            Leaf::Scope => self.scope(construct),
            Leaf::Masked | Leaf::Master => self.masked(construct, index),
            Leaf::Task => self.task(construct),
            Leaf::Taskloop => self.taskloop(construct),
            Leaf::Taskgroup => self.taskgroup(construct),
            Leaf::Taskwait => self.taskwait(construct),
            Leaf::Depobj => self.depobj(construct),
            Leaf::Ordered => self.ordered(construct),
            Leaf::Cancel | Leaf::CancellationPoint => self.cancel(construct),
            Leaf::Critical => self.critical(construct),
            Leaf::Atomic => self.atomic(construct),
            Leaf::Barrier | Leaf::Taskyield | Leaf::Flush | Leaf::Error => self.synchronise(construct),
            Leaf::Tile => self.tile(construct),
            Leaf::Unroll => self.unroll(construct),
            Leaf::Assume => self.body(construct),
            Leaf::Section => Err(construct.error("`section` must stand directly in `sections`")),
            _ => Err(unsupported(construct, format!("`{}`", leaf.name()))),
        }
    }
}
