//! `scan`: prefix sums in a loop with an `inscan` reduction.
//!
//! A team cuts the loop into blocks that fit in the cache, and deals them out in turn. For each of its blocks a thread
//!
//! 1. runs the input phases, and notes each iteration's prefix within the block;
//! 2. in block order, reads the original and adds the block's total to it;
//! 3. runs the scan phases, each with what it read combined with the iteration's prefix.
//!
//! A `simd` loop, and one whose phases cannot be parted, runs in order with the sum so far in the original.

use std::ops::Range;

use ferry_abi::parallel::{LoopFlags, ReduceFlags, Schedule};
use ferry_directive::{ClauseKind, Leaf, ReductionModifier};

use super::clause;
use super::sharing::{Copies, Sources, reduction_items};
use crate::Outcome;
use crate::analysis::{Access, Construct, Use};
use crate::clang::{Kind, Shape};
use crate::lower::nest::{Nest, Sharing, numbered_loop};
use crate::lower::private::Allocation;
use crate::lower::reduction::Reduced;
use crate::rewriter::{Rewriter, call, emit};

/// The size of a block's prefixes.
const BLOCK_BYTES: usize = 32 << 10;

fn is_exclusive(scan: &Construct) -> bool {
    clause!(scan, ClauseKind::Exclusive(_) => ()).is_some()
}

/// A loop's body on either side of its `scan`.
pub(super) struct Phases {
    input: Range<usize>,
    scan: Range<usize>,
    is_exclusive: bool,
}

/// One scanned item's storage in one thread. All are pointers to first elements.
struct Scanned<'u> {
    /// What the body sees, and how to combine.
    seen: Reduced<'u>,
    original: String,
    identity: String,
    /// The sum within the block, and then the sum of the blocks before it.
    running: String,
    /// A prefix for each iteration of a block.
    rows: String,
    elements: String,
}

impl<'u> Scanned<'u> {
    fn row(&self, number: &str) -> String {
        format!("({} + {number} * {})", self.rows, self.elements)
    }

    fn between(&self, original: &str, copy: &str) -> Reduced<'u> {
        let mut pair = self.seen.clone();
        (pair.original, pair.copy) = (original.into(), copy.into());
        pair
    }

    fn set(&self, w: &mut Rewriter<'u>, to: &str, from: &str) -> Outcome {
        w.reload(&self.between(from, to))
    }

    fn add(&self, w: &mut Rewriter<'u>, to: &str, from: &str) -> Outcome {
        w.combine_alone(&self.between(to, from))
    }
}

impl<'u> Rewriter<'u> {
    fn scan_in(&self, construct: &Construct<'u>) -> Option<&'u Construct<'u>> {
        let is_own = |inner: &&Construct| inner.directive.has(Leaf::Scan) && inner.parent == Some(construct.index);
        let mut inner = self.program.constructs_in(&construct.body).iter();
        inner.clone().find(is_own).or_else(|| inner.find(|inner| inner.directive.has(Leaf::Scan)))
    }

    /// The phases, unless the loop is transformed or its second half uses a value that the first left in a variable.
    pub(super) fn separable_phases(&self, construct: &Construct<'u>) -> Option<Phases> {
        let scan = self.scan_in(construct).filter(|scan| scan.parent == Some(construct.index))?;
        let innermost = self.program.canonical_loop(*self.program.associated_loops(construct).last()?).ok()?;
        let body = innermost.body.range();
        if scan.scope.kind() != Kind::Compound || scan.scope.range() != body {
            return None;
        }
        let (before, after) = (body.start + 1..scan.range().start, scan.range().end..body.end - 1);
        let scanned = self.listed(construct, |kind| matches!(kind, ClauseKind::Reduction(_)));
        let leaves_value = |found: &Use| {
            let is_own_element = !found.whole && found.variable.shape == Shape::Pointer;
            let is_shared_array = found.variable.shape == Shape::Array && !self.is_privatised(construct, found);
            !matches!(found.access, Access::Read | Access::Unevaluated) && !is_own_element && !is_shared_array
        };
        let is_carried = |later: &Use| {
            let mut earlier = self.program.uses_in(&before).iter().filter(|it| it.variable.id == later.variable.id);
            later.variable.is_declared_in(&before)
                || (!scanned.contains(&later.variable.id) && earlier.any(leaves_value))
        };
        if self.program.uses_in(&after).iter().any(is_carried) {
            return None;
        }
        let (input, scan_phase) = if is_exclusive(scan) { (after, before) } else { (before, after) };
        Some(Phases { input, scan: scan_phase, is_exclusive: is_exclusive(scan) })
    }

    fn is_privatised(&self, construct: &Construct<'u>, found: &Use) -> bool {
        self.privatised(construct).is_ok_and(|all| all.iter().any(|it| it.variable.id == found.variable.id))
    }

    /// Shares a scanned loop among the team's threads.
    pub(super) fn parallel_scan(&mut self, construct: &Construct<'u>, phases: &Phases) -> Outcome {
        let nest = self.associated_nest(construct)?;
        let copies = self.open_copies(construct, &Sources::default())?;
        self.await_initialisers(construct, ReduceFlags::THREADS);
        let first: Vec<_> = copies.reductions.iter().map(|(_, reduced)| self.pinned(reduced.clone())).collect();
        self.scoped(construct, |w| {
            let running: Vec<_> = w.more_copies(construct)?.into_iter().map(|reduced| w.pinned(reduced)).collect();
            w.scoped(construct, |w| {
                let seen = w.more_copies(construct)?;
                let row_bytes: Vec<_> = seen.iter().map(Reduced::bytes).collect();
                let total = w.define("unsigned long", "total", nest.total());
                let even = w.define("unsigned long", "even", format!("{total} / __ferry_omp_get_num_threads() + 1"));
                let fitting = w.define(
                    "unsigned long",
                    "fitting",
                    format!("{BLOCK_BYTES} / (1 + {}) + 1", row_bytes.join(" + ")),
                );
                let length = w.define("unsigned long", "length", format!("{even} < {fitting} ? {even} : {fitting}"));
                let items = first.iter().zip(running).zip(seen);
                let items: Vec<_> =
                    items.map(|((first, running), seen)| w.scanned(construct, first, running, seen, &length)).collect();
                let sharing =
                    Sharing { schedule: Schedule::Static, chunk: Some("1".into()), ..Sharing::new(LoopFlags::THREADS) };
                w.call("ordered_open", &[]);
                w.loop_region(
                    construct,
                    &sharing,
                    &[numbered_loop(&format!("({total} + {length} - 1) / {length}"))],
                    |w, id| {
                        let block = w.define("unsigned long", "block", call("mark_number", &[&id, &0]));
                        let start = w.define("unsigned long", "start", format!("{block} * {length}"));
                        let end = w.define(
                            "unsigned long",
                            "end",
                            format!("{total} - {start} < {length} ? {total} : {start} + {length}"),
                        );
                        w.call("ordered_iteration", &[&block]);
                        w.scan_block(construct, (&nest, &copies, phases), &items, &start..&end)?;
                        w.call("ordered_done", &[]);
                        Ok(())
                    },
                )?;
                w.call("ordered_close", &[]);
                Ok(())
            })
        })?;
        self.close_copies(construct, copies, Some(&nest), ReduceFlags::THREADS)
    }

    /// Keeps a copy within reach after another has taken its name.
    fn pinned(&mut self, mut reduced: Reduced<'u>) -> Reduced<'u> {
        reduced.copy = self.define("__auto_type", "copy", &reduced.copy);
        reduced
    }

    /// Binds each scanned item to one more copy.
    fn more_copies(&mut self, construct: &Construct<'u>) -> Outcome<Vec<Reduced<'u>>> {
        reduction_items(construct).map(|(it, item)| self.open_reduction(construct, &it.op, item, None, None)).collect()
    }

    /// Makes `length` rows. The `first` copy is never changed, so it serves as the identity.
    fn scanned(
        &mut self,
        construct: &Construct<'u>,
        first: &Reduced<'u>,
        running: Reduced<'u>,
        seen: Reduced<'u>,
        length: &str,
    ) -> Scanned<'u> {
        let (ty, bytes) = (self.alias(format!("__typeof__(*{})", seen.copy)), seen.bytes());
        let elements = self.define("unsigned long", "elements", format!("{bytes} / sizeof({ty})"));
        let memory = self.allocate(&Allocation::plain(self.site(construct)), &format!("{length} * {bytes}"), &ty);
        if self.is_cxx() {
            let name = self.fresh("rows");
            emit!(self, "__ferry::filled<{ty}> {name}({memory}, {length} * {elements}, {});", first.copy);
        }
        let (original, identity, rows) = (first.original.clone(), first.copy.clone(), format!("({ty} *){memory}"));
        Scanned { seen, original, identity, running: running.copy, rows, elements }
    }

    fn scan_block(
        &mut self,
        construct: &Construct<'u>,
        (nest, copies, phases): (&Nest<'u>, &Copies<'u>, &Phases),
        items: &[Scanned<'u>],
        block: Range<&str>,
    ) -> Outcome {
        let each = |w: &mut Self, step: &dyn Fn(&mut Self, &Scanned<'u>) -> Outcome| {
            items.iter().try_for_each(|it| step(w, it))
        };
        let phase = |w: &mut Self, statements: &Range<usize>| {
            w.start_iteration(copies, &nest.position(), &nest.is_last());
            w.run_body(construct, nest, |w| {
                w.statements(construct, statements.clone());
                Ok(())
            })
        };
        let (in_order, number) = (Sharing::new(LoopFlags::empty()), format!("({} - {})", nest.position(), block.start));

        each(self, &|w, it| it.set(w, &it.running, &it.identity))?;
        self.iterate_range(construct, nest, &in_order, block.clone(), |w| {
            each(w, &|w, it| it.set(w, &it.seen.copy, &it.identity))?;
            phase(w, &phases.input)?;
            each(w, &|w, it| {
                let (note, add) = (
                    |w: &mut Self| it.set(w, &it.row(&number), &it.running),
                    |w: &mut Self| it.add(w, &it.running, &it.seen.copy),
                );
                if phases.is_exclusive { note(w).and_then(|()| add(w)) } else { add(w).and_then(|()| note(w)) }
            })
        })?;
        self.call("ordered_enter", &[]);
        each(self, &|w, it| {
            it.set(w, &it.seen.copy, &it.running)?;
            it.set(w, &it.running, &it.original)?;
            it.add(w, &it.original, &it.seen.copy)
        })?;
        self.call("ordered_exit", &[]);
        self.iterate_range(construct, nest, &in_order, block, |w| {
            each(w, &|w, it| {
                it.set(w, &it.seen.copy, &it.running).and_then(|()| it.add(w, &it.seen.copy, &it.row(&number)))
            })?;
            phase(w, &phases.scan)
        })
    }

    /// The body of a loop that runs in order, with what an `inscan` reduction does before and after it.
    pub(super) fn iteration(&mut self, construct: &Construct<'u>, nest: &Nest<'u>, copies: &Copies<'u>) -> Outcome {
        let scanned = copies.reductions.iter().filter(|(modifier, _)| *modifier == ReductionModifier::Inscan);
        let scanned: Vec<_> = scanned.map(|(_, reduced)| reduced.clone()).collect();
        let scan = self.scan_in(construct);
        if !scanned.is_empty() && scan.is_none() {
            let message = "an `inscan` reduction needs a `scan` directive in its loop";
            return Err(Box::new(self.program.error(construct, message)));
        }
        let is_exclusive = scan.is_some_and(is_exclusive);
        scanned.iter().try_for_each(|reduced| if is_exclusive { self.reload(reduced) } else { self.reset(reduced) })?;
        self.openmp.scans.push(scanned.clone());
        let outcome = self.run_body(construct, nest, |w| {
            w.statements(construct, nest.body.clone());
            Ok(())
        });
        self.openmp.scans.pop();
        outcome?;
        scanned.iter().filter(|_| is_exclusive).try_for_each(|reduced| self.combine_alone(reduced))
    }

    /// The directive in such a loop. The copy holds the sum so far in the scan phase, and one term in the input phase.
    pub(super) fn scan(&mut self, construct: &Construct<'u>) -> Outcome {
        self.openmp.scans.last().cloned().unwrap_or_default().iter().try_for_each(|reduced| {
            match is_exclusive(construct) {
                true => self.reset(reduced),
                false => self.combine_alone(reduced).and_then(|()| self.reload(reduced)),
            }
        })
    }
}
