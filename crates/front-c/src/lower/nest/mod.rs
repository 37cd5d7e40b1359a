//! Loop nests: counts each loop's iterations, and rebuilds the loop variables from iteration numbers.
//!
//! ```c
//! for (int i = a; i < b; i += s) body   =>   count = a < b ? (b - a - 1) / s + 1 : 0;
//!                                            if (__ferry_mark_loop(1, …, count, a, s, 32, 1)) {
//!                                              int i = __ferry_mark_index(1, 0); do body while (0); … }
//! ```

mod counter;
mod depth;
mod run;

use std::fmt::Display;
use std::ops::Range;

use ferry_abi::parallel::{LoopFlags, Schedule};
use ferry_directive::{ClauseKind, Leaf};

use crate::Outcome;
use crate::analysis::loops::Loop;
use crate::analysis::{Construct, Use};
use crate::rewriter::Rewriter;
pub use counter::Counter;

const COUNT: &str = "unsigned long";

/// How a nest's iterations are handed out; the fields are those of `__ferry_mark_loop`.
#[derive(Clone)]
pub struct Sharing {
    pub flags: LoopFlags,
    pub schedule: Schedule,
    pub chunk: Option<String>,
    pub team_chunk: Option<String>,
    pub lanes: Option<String>,
    pub safe_lanes: Option<String>,
}

/// What a directive wants of its loops.
#[derive(Clone, Default)]
pub struct Wanted {
    /// How many loops are shared out as one, at most. Loops that are not rectangular or perfectly nested are left
    /// inside the body.
    pub collapse: usize,
    /// How many loops must be counted whatever their form, if any.
    pub exactly: usize,
    /// Tile sizes from the outermost loop, applied after those of the `tile` directives below.
    pub tile: Vec<String>,
}

/// A loop of the output.
struct Axis {
    count: String,
    number: String,
    /// For a loop over one tile, whose count depends on the loops around it: the tiled loop's number, and its value.
    tiled: Option<(String, String)>,
}

pub struct Nest<'u> {
    pub counters: Vec<Counter<'u>>,
    axes: Vec<Axis>,
    /// How many axes are shared out; the rest run in order.
    shared: usize,
    pub body: Range<usize>,
    /// The loops that the directive names but that stay inside `body`.
    pub inner: Vec<Loop<'u>>,
    /// The position just past the last shared iteration that reaches the body, where that has been looked for.
    end: Option<String>,
}

impl Sharing {
    pub fn new(flags: LoopFlags) -> Self {
        Self { flags, schedule: Schedule::Default, chunk: None, team_chunk: None, lanes: None, safe_lanes: None }
    }
}

impl Nest<'_> {
    /// The number of shared iterations.
    pub fn total(&self) -> String {
        product(self.axes[..self.shared].iter().map(|axis| &axis.count))
    }

    /// Inside the body: this iteration's place among the shared ones.
    pub fn position(&self) -> String {
        position(self.axes[..self.shared].iter().map(|axis| (&axis.number, &axis.count)))
    }

    /// Inside the body: whether this is the last shared iteration.
    pub fn is_last(&self) -> String {
        if let Some(end) = &self.end {
            return format!("({} + 1 == {end})", self.position());
        }
        let at_end = |axis: &Axis| format!("({} + 1 == {})", axis.number, axis.count);
        self.axes[..self.shared].iter().map(at_end).collect::<Vec<_>>().join(" & ")
    }

    /// The variables that the body needs, for a task to take with it.
    pub fn temporaries(&self) -> Vec<String> {
        let of_counters = self.counters.iter().flat_map(|counter| [&counter.first, &counter.step, &counter.count]);
        let mut names: Vec<_> =
            of_counters.chain(&self.end).filter(|name| name.starts_with("__ferry")).cloned().collect();
        names.dedup();
        names
    }
}

pub fn product(factors: impl Iterator<Item = impl Display>) -> String {
    format!("({})", factors.map(|factor| factor.to_string()).collect::<Vec<_>>().join(" * "))
}

/// The place of an iteration in a nest, given each loop's number and count.
pub fn position(loops: impl Iterator<Item = (impl Display, impl Display)>) -> String {
    loops.fold("0UL".into(), |outer, (number, count)| format!("({outer} * {count} + {number})"))
}

impl<'u> Rewriter<'u> {
    /// Evaluates the bounds of `construct`'s loops.
    pub fn nest(&mut self, construct: &Construct<'u>, wanted: &Wanted) -> Outcome<Nest<'u>> {
        let (transformations, _) = self.program.transformations(construct);
        let mut tilings = Vec::new();
        for transformation in transformations.iter().rev() {
            tilings.push(self.tile_sizes(transformation)?);
        }
        tilings.extend((!wanted.tile.is_empty()).then(|| wanted.tile.clone()));
        let required = tilings.iter().map(Vec::len).fold(wanted.exactly, usize::max);
        let loops = self.read_loops(construct, required.max(wanted.collapse))?;
        self.nest_of(construct, loops, tilings, wanted)
    }

    /// Evaluates the bounds of `loops`, and applies each of `tilings` in turn.
    pub fn nest_of(
        &mut self,
        construct: &Construct<'u>,
        mut loops: Vec<Loop<'u>>,
        tilings: Vec<Vec<String>>,
        wanted: &Wanted,
    ) -> Outcome<Nest<'u>> {
        let required = tilings.iter().map(Vec::len).fold(wanted.exactly, usize::max);
        let regular = self.regular_depth(&loops);
        if regular < required {
            let error = self
                .program
                .error_in_code(loops[regular].statement, "this loop must be rectangular and perfectly nested");
            return Err(Box::new(error.note(self.program.name_location(construct), "because of this directive")));
        }
        let inner = loops.split_off(regular);
        let body = loops[regular - 1].body_range.clone();
        let counters: Vec<_> = loops.into_iter().map(|source| self.counter(source)).collect();
        let axis =
            |counter: &Counter| Axis { count: counter.count.clone(), number: counter.number.clone(), tiled: None };
        let mut nest = Nest { axes: counters.iter().map(axis).collect(), counters, shared: 0, body, inner, end: None };
        for sizes in tilings {
            self.tile(construct, &mut nest, &sizes)?;
        }
        nest.shared = nest.axes.iter().take(wanted.collapse.max(1)).take_while(|axis| axis.tiled.is_none()).count();
        Ok(nest)
    }

    /// The sizes of a `tile`, or the factor of an `unroll`, which makes one-dimensional tiles.
    pub fn tile_sizes(&self, transformation: &Construct<'u>) -> Outcome<Vec<String>> {
        let sizes = transformation.directive.kinds().find_map(|kind| match kind {
            ClauseKind::Sizes(sizes) => Some(sizes.iter().copied().map(Some).collect()),
            ClauseKind::Partial(factor) => Some(vec![*factor]),
            _ => None,
        });
        let Some(sizes) = sizes else {
            let error =
                self.program.error(transformation, "`unroll` leaves a loop for another directive only with `partial`");
            return Err(Box::new(error));
        };
        let size = |size: Option<_>| size.map_or(Ok(2), |size| self.positive_constant(transformation, size));
        sizes.into_iter().map(|given| Ok(format!("{}UL", size(given)?))).collect()
    }

    pub fn read_loops(&self, construct: &Construct<'u>, depth: usize) -> Outcome<Vec<Loop<'u>>> {
        let statements = self.program.associated_loops(construct);
        if statements.len() < depth.max(1) {
            let name = construct.directive.name();
            let message = match statements.len() {
                0 => format!("`{name}` must be followed by a `for` loop"),
                found => format!("`{name}` needs {depth} nested loops here, but finds only {found}"),
            };
            return Err(Box::new(self.program.error(construct, message)));
        }
        let loops: Vec<_> = statements.into_iter().map(|it| self.program.canonical_loop(it)).collect::<Outcome<_>>()?;
        for (found, variable) in loops.iter().filter_map(|found| Some((found, found.variable()?))) {
            let is_change = |it: &&Use| it.variable.id == variable.id && it.assigns();
            let change = self.program.uses_in(&found.body_range).iter().find(is_change);
            if let Some(change) = change.filter(|_| !construct.directive.has(Leaf::Unroll)) {
                let message = format!("`{}` cannot be changed inside the loop that it counts", variable.name);
                let error =
                    ferry_diag::Diagnostic::error(message).at(self.program.source.location(change.range.clone()));
                return Err(Box::new(error.note(self.program.name_location(construct), "because of this directive")));
            }
        }
        Ok(loops)
    }

    /// How many of the loops are perfectly nested, with bounds that do not depend on each other.
    pub fn regular_depth(&self, loops: &[Loop<'u>]) -> usize {
        let is_regular = |&depth: &usize| {
            let depends = |outer: &Loop| {
                let declared_there = |found: &Use| found.variable.is_declared_in(&outer.header_range);
                let header = &loops[depth].header_range;
                outer.variable().is_some_and(|variable| self.program.mentions(header, variable.id))
                    || self.program.uses_in(header).iter().any(declared_there)
            };
            loops[depth - 1].body.lone_statement().range() == loops[depth].statement.range()
                && !loops[..depth].iter().any(depends)
        };
        1 + (1..loops.len()).take_while(is_regular).count()
    }

    /// Replaces the outer axes by a floor axis each, followed by a tile axis each.
    fn tile(&mut self, construct: &Construct, nest: &mut Nest, sizes: &[String]) -> Outcome {
        if nest.axes.iter().take_while(|axis| axis.tiled.is_none()).count() < sizes.len() {
            return Err(Box::new(self.program.error(construct, "the loops inside a tile cannot be tiled again")));
        }
        let (mut floors, mut tiles) = (Vec::new(), Vec::new());
        for (Axis { count, number, .. }, size) in nest.axes.drain(..sizes.len()).zip(sizes) {
            let (floor, tile) = (self.fresh("floor"), self.fresh("tile"));
            let left = format!("{count} - {floor} * {size}");
            floors.push(Axis {
                count: format!("(({count} + {size} - 1) / {size})"),
                number: floor.clone(),
                tiled: None,
            });
            tiles.push(Axis {
                count: format!("({left} < {size} ? {left} : {size})"),
                number: tile.clone(),
                tiled: Some((number, format!("{floor} * {size} + {tile}"))),
            });
        }
        nest.axes.splice(0..0, floors.into_iter().chain(tiles));
        Ok(())
    }
}

/// The marker's five arguments for a loop that only counts.
pub fn numbered_loop(count: &str) -> String {
    format!("({COUNT})({count}), 0L, 1L, 64, 0")
}
