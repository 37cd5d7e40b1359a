//! `scan`: prefix sums in a loop with an `inscan` reduction.
//!
//! Threads take blocks of iterations in turn. Each runs a block's input phases and keeps their prefixes, waits for its
//! turn to add the block's sum to the original, and then runs the block's scan phases. A loop that one thread runs
//! needs none of that: the original holds the sum so far.

use std::collections::HashSet;

use ferry_abi::parallel::{LoopFlags, Schedule};
use ferry_directive::{ClauseKind, Leaf};

use super::sharing::Copies;
use super::transform::Loops;
use crate::Outcome;
use crate::lower::nest::Sharing;
use crate::lower::reduction::Reduced;
use crate::lower::shadow::Shadow;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::symbols::{Access, Storage, Use, Variable, first_uses};
use crate::syntax::statement::{after, guarded};
use crate::syntax::{Construct, Node, clause, constructs_in, statements_in};

/// The room for one block's prefixes, which should stay in the cache.
const BLOCK_BYTES: usize = 32 << 10;

/// A loop's body on either side of its `scan`.
pub(super) struct Phases<'n> {
    input: &'n [Node],
    scan: &'n [Node],
    is_exclusive: bool,
}

/// A thread's storage for one scanned item.
struct Scanned<'r> {
    seen: &'r Reduced,
    /// A sum within the block.
    partial: Variable,
    /// The sum of all earlier blocks.
    earlier: Variable,
    /// Like the item, with one more dimension for the block's iterations.
    prefixes: Variable,
}

impl Scanned<'_> {
    fn prefix(&self, number: &str) -> String {
        format!("{}({}{number})", self.prefixes.name, ":,".repeat(self.partial.rank))
    }
}

fn is_exclusive(scan: &Construct) -> bool {
    clause!(scan, ClauseKind::Exclusive(_) => ()).is_some()
}

impl Rewriter<'_> {
    /// The phases, if each can run for many iterations before the other does.
    pub(super) fn separable_phases<'n>(&self, construct: &Construct, loops: &Loops<'n>) -> Outcome<Option<Phases<'n>>> {
        let body = &loops.nest.innermost.body;
        let found = body.iter().enumerate().find_map(|(at, node)| {
            node.construct().filter(|it| it.directive.has(Leaf::Scan)).map(|scan| (at, is_exclusive(scan)))
        });
        let jumps = statements_in(body).any(|it| it.label.is_some() || after(guarded(&it.code).1, "cycle").is_some());
        let Some((at, is_exclusive)) = found.filter(|_| !jumps && !loops.is_tiled()) else { return Ok(None) };
        let (before, later) = (&body[..at], &body[at + 1..]);
        let privates = self.privates(construct)?;
        let scanned = self.listed(construct, |kind| matches!(kind, ClauseKind::Reduction(_)))?;
        let holds_one_value = |it: &Variable| it.rank == 0 || privates.iter().any(|own| own.variable.id == it.id);
        let mut left = self.uses(before);
        left.retain(|found| found.access != Access::Read && holds_one_value(&found.variable));
        left.retain(|found| scanned.iter().all(|path| path.root().id != found.variable.id));
        let is_carried = |found: &&Use| {
            found.access != Access::Count && left.iter().any(|earlier| earlier.variable.id == found.variable.id)
        };
        let (input, scan) = if is_exclusive { (later, before) } else { (before, later) };
        Ok((!first_uses(&self.uses(later)).iter().any(is_carried)).then_some(Phases { input, scan, is_exclusive }))
    }

    /// Shares the loop among the team's threads.
    pub(super) fn scan_in_blocks(
        &mut self,
        construct: &Construct,
        (loops, copies, phases): (&Loops, &Copies, &Phases),
    ) -> Outcome {
        let total = self.integer("total", loops.nest.total());
        let bytes: Vec<_> = copies.scanned.iter().map(|it| self.bytes_of(&it.copy)).collect();
        let (threads, length) = (self.routine("omp_get_num_threads"), self.temporary("integer(8)", "length"));
        let fitting = format!("{BLOCK_BYTES} / (1 + {})", bytes.join(" + "));
        self.with_intrinsics("min", format!("{length} = 1 + min({total} / {threads}(), {fitting})"));
        let (mut items, mut shadows) = (Vec::new(), Vec::new());
        for seen in &copies.scanned {
            let [partial, earlier, row] = ["partial", "earlier", "prefixes"]
                .map(|stem| Variable { presence: None, ..seen.copy.renamed(&self.fresh(stem)) });
            let prefixes = Variable { rank: row.rank + 1, fixed: None, ..row.with_storage(Storage::Allocatable) };
            let mut rows = seen.shape.clone();
            rows.bounds.push((literal(0), format!("{length} - 1")));
            shadows.extend([&partial, &earlier].map(|it| Shadow::private(it.clone(), seen.shape.clone())));
            shadows.push(Shadow::private(prefixes.clone(), rows));
            items.push(Scanned { seen, partial, earlier, prefixes });
        }
        self.shadowed(&shadows, |w| {
            for Shadow { variable, shape, .. } in shadows.iter().filter(|it| it.variable.is_dynamic()) {
                emit!(w, "allocate({}{})", variable.name, shape.dimensions());
            }
            w.mark_shared(construct, &HashSet::new());
            let sharing = Sharing { schedule: Schedule::Static, chunk: literal(1), ..Sharing::new(LoopFlags::THREADS) };
            let blocks = format!("({total} + {length} - 1) / {length}");
            w.call("ordered_open", &[]);
            w.loop_region(construct, &sharing, &[(&blocks, &literal(0), &literal(1), 64)], |w, id| {
                let block = w.get("mark_number", &[id.clone(), Arg::number(0)]);
                let (start, count) =
                    (w.integer("start", format!("{block} * {length}")), w.temporary("integer(8)", "count"));
                w.with_intrinsics("min", format!("{count} = min({length}, {total} - {start})"));
                w.call("ordered_iteration", &[Arg::int(&block)]);
                w.scan_block((loops, copies, phases), &items, [&start, &count])?;
                w.call("ordered_done", &[]);
                Ok(())
            })?;
            w.call("ordered_close", &[]);
            Ok(())
        })
    }

    fn scan_block(
        &mut self,
        (loops, copies, phases): (&Loops, &Copies, &Phases),
        items: &[Scanned],
        [start, count]: [&str; 2],
    ) -> Outcome {
        let number = self.temporary("integer(8)", "number");
        let phase = |w: &mut Self, nodes| {
            let position = w.integer("position", format!("{start} + {number}"));
            w.set_loop_variables(&loops.nest, &position);
            w.start_iteration(copies, &position, &loops.nest.total());
            w.nodes(nodes);
        };
        items.iter().try_for_each(|it| self.reset(&it.seen.between(&it.seen.original, &it.partial)))?;
        emit!(self, "do {number} = 0, {count} - 1");
        items.iter().try_for_each(|it| self.reset(it.seen))?;
        phase(self, phases.input);
        for it in items {
            let keep = |w: &mut Self| emit!(w, "{} = {}", it.prefix(&number), it.partial.name);
            phases.is_exclusive.then(|| keep(self));
            self.combine_alone(&it.seen.between(&it.partial.name, &it.seen.copy))?;
            (!phases.is_exclusive).then(|| keep(self));
        }
        emit!(self, "end do");

        self.call("ordered_enter", &[]);
        for it in items {
            self.reload(&it.seen.between(&it.seen.original, &it.earlier));
            self.combine_alone(&it.seen.between(&it.seen.original, &it.partial))?;
        }
        self.call("ordered_exit", &[]);

        emit!(self, "do {number} = 0, {count} - 1");
        for it in items {
            self.reload(&it.seen.between(&it.earlier.name, &it.seen.copy));
            self.reload(&it.seen.between(&it.prefix(&number), &it.partial));
            self.combine_alone(&it.seen.between(&it.seen.copy.name, &it.partial))?;
        }
        phase(self, phases.scan);
        emit!(self, "end do");
        Ok(())
    }

    /// The body of a loop, with what the `inscan` reductions of one that runs in order do before and after it.
    pub(super) fn scanning_body(&mut self, construct: &Construct, loops: &Loops, scanned: &[Reduced]) -> Outcome {
        if scanned.is_empty() {
            return self.loop_body(&loops.nest);
        }
        let Some(scan) = constructs_in(&construct.body).find(|inner| inner.directive.has(Leaf::Scan)) else {
            return Err(construct.error("an `inscan` reduction needs a `scan` directive in its loop"));
        };
        for reduced in scanned {
            if is_exclusive(scan) { self.reload(reduced) } else { self.reset(reduced)? }
        }
        let outer = std::mem::replace(&mut self.openmp.scanned, scanned.to_vec());
        let outcome = self.loop_body(&loops.nest);
        self.openmp.scanned = outer;
        outcome?;
        scanned.iter().filter(|_| is_exclusive(scan)).try_for_each(|reduced| self.combine_alone(reduced))
    }

    /// The directive in such a loop. The copy holds one term in the input phase, and the sum in the scan phase.
    pub(super) fn scan(&mut self, construct: &Construct) -> Outcome {
        for reduced in self.openmp.scanned.clone() {
            if is_exclusive(construct) {
                self.reset(&reduced)?;
            } else {
                self.combine_alone(&reduced)?;
                self.reload(&reduced);
            }
        }
        Ok(())
    }
}
