//! The loops that a directive applies to, after the `tile` and `unroll` directives between it and them.
//!
//! A loop over tiles counts with the variable of the loop that was tiled, in longer steps:
//!
//! ```fortran
//! !$omp tile sizes(4)        do i = 1, n, 4
//! do i = 1, n           =>     tile = (i - 1) / 4;  do k = 4 * tile, min(4 * tile + 4, n) - 1;  i = 1 + k
//! ```

use std::collections::HashMap;

use ferry_directive::meaning::unroll_factor;
use ferry_directive::{ClauseKind, Leaf};

use crate::Outcome;
use crate::lower::nest::{Counter, Nest};
use crate::rewriter::{Rewriter, emit};
use crate::symbols::SymbolId;
use crate::syntax::{Construct, Group, Node, clause};

/// The factor of `partial` with no argument.
const DEFAULT_FACTOR: usize = 2;

/// A loop that runs in order within each shared iteration.
struct Inner {
    counter: Counter,
    /// The size of the tile that it is confined to. The nearest loop around it with its variable says which.
    tile: Option<usize>,
}

pub struct Loops<'n> {
    /// Those that are shared out.
    pub nest: Nest<'n>,
    inner: Vec<Inner>,
    /// The position just past the last shared iteration that does any work, if that may not be the last of all.
    pub end: Option<String>,
}

impl Loops<'_> {
    pub fn is_tiled(&self) -> bool {
        !self.inner.is_empty()
    }

    fn counters(&self) -> impl DoubleEndedIterator<Item = &Counter> {
        self.nest.counters.iter().chain(self.inner.iter().map(|it| &it.counter))
    }

    /// The program's own loop over that variable.
    pub fn counter_of(&self, variable: SymbolId) -> Option<&Counter> {
        self.counters().rfind(|counter| counter.variable.id == variable)
    }

    /// The values that a task needs in order to run some of the iterations.
    pub fn integers(&self) -> impl Iterator<Item = &String> {
        self.counters().flat_map(|it| [&it.first, &it.step, &it.count]).chain(&self.end)
    }
}

fn transforms(construct: &Construct) -> bool {
    matches!(construct.directive.innermost(), Leaf::Tile | Leaf::Unroll)
}

/// The directive, and the transformations under it.
fn chain(construct: &Construct) -> impl Iterator<Item = &Construct> {
    std::iter::successors(Some(construct), |outer| outer.only_child().map(|it| &**it).filter(|it| transforms(it)))
}

impl Rewriter<'_> {
    pub(super) fn collapse_depth(&self, construct: &Construct) -> Outcome<usize> {
        clause!(construct, ClauseKind::Collapse { count, .. } => *count)
            .map_or(Ok(1), |it| self.positive_constant(construct, it))
    }

    /// The sizes of a `tile`, or the factor of an `unroll`, which makes tiles of one dimension.
    fn tile_sizes(&self, construct: &Construct) -> Outcome<Vec<usize>> {
        let size = |span: &_| self.positive_constant(construct, *span);
        let sizes = clause!(construct, ClauseKind::Sizes(sizes) => sizes.iter().map(size).collect());
        let factor = clause!(construct, ClauseKind::Partial(it) => it.as_ref().map_or(Ok(DEFAULT_FACTOR), size).map(|it| vec![it]));
        sizes
            .or(factor)
            .ok_or_else(|| construct.error("`unroll` leaves a loop for another directive only with `partial`"))?
    }

    /// The program's loops that the directive or its transformations count, from the outermost.
    pub(super) fn counted_loops<'n>(&self, construct: &'n Construct) -> Outcome<Vec<&'n Group>> {
        let Some(innermost) = chain(construct).last().filter(|it| transforms(it)) else {
            return self.collapsed(construct, self.collapse_depth(construct)?);
        };
        let depth = self.tile_sizes(innermost)?.len();
        let loops = Some(self.collapsed(innermost, depth)?).filter(|loops| loops.len() == depth);
        loops.ok_or_else(|| innermost.error("the loops of `tile` must be perfectly nested and rectangular"))
    }

    /// Evaluates the bounds of the directive's loops.
    pub(super) fn loops<'n>(&mut self, construct: &'n Construct) -> Outcome<Loops<'n>> {
        let mut nest = self.nest(&self.counted_loops(construct)?)?;
        let mut inner = Vec::new();
        let transformations: Vec<_> = chain(construct).filter(|it| transforms(it)).collect();
        for transformation in transformations.into_iter().rev() {
            let sizes = self.tile_sizes(transformation)?;
            if sizes.len() > nest.counters.len() {
                return Err(transformation.error("the loops inside a tile cannot be tiled again"));
            }
            let tiled = std::mem::take(&mut nest.counters);
            for (Counter { variable, first, step, count }, size) in tiled.iter().cloned().zip(&sizes) {
                let step = self.integer("step", format!("{step} * {size}"));
                let count = self.integer("tiles", format!("({count} + {size} - 1) / {size}"));
                nest.counters.push(Counter { variable, first, step, count });
            }
            let within =
                tiled.into_iter().enumerate().map(|(at, counter)| Inner { counter, tile: sizes.get(at).copied() });
            inner.splice(0..0, within);
        }
        let depth = self.collapse_depth(construct)?;
        let shared = if transforms(construct) { 0 } else { depth.min(nest.counters.len()) };
        inner.splice(0..0, nest.counters.drain(shared..).map(|counter| Inner { counter, tile: None }));
        let mut loops = Loops { nest, inner, end: None };
        if shared < depth && !transforms(construct) {
            let numbers = |kind: &&ferry_directive::Clause| match &kind.kind {
                ClauseKind::Reduction(_) => construct.directive.scans(),
                kind => matches!(kind, ClauseKind::Linear { .. } | ClauseKind::Ordered(_)),
            };
            if let Some(clause) = construct.directive.clauses.iter().find(numbers) {
                let message =
                    format!("this `{}` needs collapsed loops that are rectangular and perfectly nested", clause.name);
                return Err(construct.error(message));
            }
            loops.end = self.find_last_iteration(construct, &loops, depth - shared)?;
        }
        Ok(loops)
    }

    /// Writes `contents` within the loops that are not shared out.
    pub(super) fn within_tiles(&mut self, loops: &Loops, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let mut numbers = HashMap::new();
        for Counter { variable, first, step, .. } in loops.nest.counters.iter().filter(|_| loops.is_tiled()) {
            numbers.insert(variable.id, self.integer("tile", format!("({} - {first}) / {step}", variable.name)));
        }
        for Inner { counter: Counter { variable, first, step, count }, tile } in &loops.inner {
            let (number, end) = (self.temporary("integer(8)", "number"), self.define("integer(8)", "end", count));
            let start = tile.zip(numbers.get(&variable.id)).map_or("0".into(), |(size, outer)| {
                emit!(self, "if ({end} > ({outer} + 1) * {size}) {end} = ({outer} + 1) * {size}");
                format!("{outer} * {size}")
            });
            emit!(self, "do {number} = {start}, {end} - 1");
            emit!(self, "{} = {first} + {number} * {step}", variable.name);
            numbers.insert(variable.id, number);
        }
        let outcome = contents(self);
        loops.inner.iter().for_each(|_| emit!(self, "end do"));
        outcome
    }

    /// `tile`, where no other directive takes the loops that it makes.
    pub(super) fn tile(&mut self, construct: &Construct) -> Outcome {
        let loops = self.loops(construct)?;
        self.within_tiles(&loops, |w| w.loop_body(&loops.nest))?;
        // The variables end as they would have without the directive.
        let mut outer_ran = String::from(".true.");
        for group in self.counted_loops(construct)? {
            let Some(counter) = loops.counter_of(self.loop_variable(group)?.id) else { continue };
            emit!(self, "if ({outer_ran}) {} = {}", counter.variable.name, counter.final_value());
            outer_ran += &format!(" .and. {} > 0", counter.count);
        }
        Ok(())
    }

    /// Likewise `unroll`, which changes nothing that the program can see, and so is passed on to the optimiser.
    pub(super) fn unroll(&mut self, construct: &Construct) -> Outcome {
        let partial =
            |it: &Construct| clause!(it, ClauseKind::Partial(Some(factor)) => self.positive_constant(it, *factor));
        let outer = self.ancestors().filter_map(|it| Some(partial(it)?.ok()? as u64));
        let factor = partial(construct).transpose()?.map(|asked| unroll_factor(asked as u64, outer));
        let factor = factor.map_or(String::new(), |factor| factor.to_string());
        if let [Node::Loop(group)] = &construct.body[..] {
            self.loop_variable(group)?;
            emit!(self, "!dir$ unroll {factor}");
        }
        self.body(construct)
    }
}
