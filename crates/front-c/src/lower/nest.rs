//! Loop nests: counts each loop's iterations, and rebuilds the loop variables from iteration numbers.
//!
//! ```c
//! for (int i = a; i < b; i += s) body   =>   count = a < b ? (b - a - 1) / s + 1 : 0;
//!                                            if (__ferry_mark_loop(1, …, count, a, s, 32, 1)) {
//!                                              int i = __ferry_mark_index(1, 0); do body while (0); … }
//! ```

use std::fmt::Display;
use std::ops::Range;

use ferry_abi::parallel::{LoopFlags, Schedule};
use ferry_directive::{ClauseKind, Leaf};

use crate::Outcome;
use crate::analysis::loops::{Counted, Header, Loop};
use crate::analysis::{Construct, Var};
use crate::clang::Shape;
use crate::rewriter::{Rewriter, call, emit};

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

/// A loop of the source, with the variables that describe it.
pub struct Counter<'u> {
    source: Loop<'u>,
    ty: String,
    first: String,
    pub step: String,
    pub count: String,
    /// The variable that holds its iteration number inside the body.
    pub number: String,
}

/// A loop of the output.
struct Axis {
    count: String,
    number: String,
    /// Whether its count is the same in every iteration of the loops around it.
    is_rectangular: bool,
}

pub struct Nest<'u> {
    pub counters: Vec<Counter<'u>>,
    axes: Vec<Axis>,
    /// How many axes are shared out; the rest run in order.
    shared: usize,
    /// Iteration numbers in terms of those of tiles, innermost transformation first.
    definitions: Vec<(String, String)>,
    pub body: Range<usize>,
    /// The loops that the directive names but that stay inside `body`.
    pub inner: Vec<Loop<'u>>,
}

impl Sharing {
    pub fn new(flags: LoopFlags) -> Self {
        Self { flags, schedule: Schedule::Default, chunk: None, team_chunk: None, lanes: None, safe_lanes: None }
    }
}

impl<'u> Counter<'u> {
    pub fn variable(&self) -> Option<&Var<'u>> {
        self.source.variable()
    }

    fn shape(&self) -> Shape {
        self.variable().map_or(Shape::Record, |variable| variable.shape)
    }

    /// The index of the first iteration: an integer variable's first value, and 0 for any other.
    fn origin(&self) -> String {
        match self.shape() {
            Shape::Integer => format!("(long){}", self.first),
            Shape::Pointer => "0L".into(),
            _ => format!("__ferry::counter<{}>::origin({})", self.ty, self.first),
        }
    }

    /// The marker's five arguments for this loop.
    fn description(&self) -> String {
        let Self { ty, step, count, .. } = self;
        let width = match self.shape() {
            Shape::Integer => format!("(int)sizeof({ty}) * 8, (int)(({ty})-1 < ({ty})0)"),
            Shape::Pointer => "64, 1".into(),
            _ => format!("(int)__ferry::counter<{ty}>::bits, (int)__ferry::counter<{ty}>::is_signed"),
        };
        format!("{count}, {}, {step}, {width}", self.origin())
    }

    fn value_at_index(&self, index: &str) -> String {
        match self.shape() {
            Shape::Integer => format!("({}){index}", self.ty),
            Shape::Pointer => format!("{} + {index}", self.first),
            _ => format!("__ferry::counter<{}>::at({}, {index})", self.ty, self.first),
        }
    }

    /// The variable's value in the iteration with that number.
    pub fn value_at(&self, number: &str) -> String {
        self.value_at_index(&format!("(long)({} + {number} * {})", self.origin(), self.step))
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
        let at_end = |axis: &Axis| format!("({} + 1 == {})", axis.number, axis.count);
        self.axes[..self.shared].iter().map(at_end).collect::<Vec<_>>().join(" & ")
    }

    /// The variables that the body needs, for a task to take with it.
    pub fn temporaries(&self) -> Vec<String> {
        let of_counters = self.counters.iter().flat_map(|counter| [&counter.first, &counter.step, &counter.count]);
        let mut names: Vec<_> = of_counters.filter(|name| name.starts_with("__ferry")).cloned().collect();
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
        let axis = |counter: &Counter| Axis {
            count: counter.count.clone(),
            number: counter.number.clone(),
            is_rectangular: true,
        };
        let mut nest = Nest {
            axes: counters.iter().map(axis).collect(),
            counters,
            shared: 0,
            definitions: Vec::new(),
            body,
            inner,
        };
        for sizes in tilings {
            self.tile(construct, &mut nest, &sizes)?;
        }
        nest.shared = nest.axes.iter().take(wanted.collapse.max(1)).take_while(|axis| axis.is_rectangular).count();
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
            let is_change = |it: &&crate::analysis::Use| it.variable.id == variable.id && it.assigns();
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
                let declared_there = |found: &crate::analysis::Use| found.variable.is_declared_in(&outer.header_range);
                let header = &loops[depth].header_range;
                outer.variable().is_some_and(|variable| self.program.mentions(header, variable.id))
                    || self.program.uses_in(header).iter().any(declared_there)
            };
            loops[depth - 1].body.lone_statement().range() == loops[depth].statement.range()
                && !loops[..depth].iter().any(depends)
        };
        1 + (1..loops.len()).take_while(is_regular).count()
    }

    fn counter(&mut self, source: Loop<'u>) -> Counter<'u> {
        let number = self.fresh("number");
        let (first, step, counted) = match &source.header {
            Header::Counted(counted) => (self.first_value(counted), self.step(counted), Some(counted)),
            Header::Each { range, .. } => {
                let range = self.text(range.clone());
                let range = self.define("auto &&", "range", range);
                let first = self.define("auto", "first", format!("__ferry::first_of({range}, 0)"));
                let count = self.define(COUNT, "count", format!("__ferry::end_of({range}, 0) - {first}"));
                let ty = self.alias(format!("__typeof__({first})"));
                return Counter { source, ty, first, step: "1L".into(), count, number };
            }
        };
        let ty = self.alias(format!("__typeof__({first})"));
        let test = counted.map(|counted| (counted.relation, counted.bound));
        let mut counter = Counter { source, ty, first, step, count: String::new(), number };
        if let Some((relation, bound)) = test {
            let bound = self.code(bound);
            let bound = self.define("__auto_type", "bound", bound);
            counter.count = self.count(&counter, relation, &bound);
        }
        counter
    }

    fn first_value(&mut self, counted: &Counted<'u>) -> String {
        match &counted.declaration {
            Some(declaration) => {
                let declaration = self.text(declaration.clone());
                self.define("__auto_type", "first", format!("({{ {declaration}; {}; }})", counted.variable.name))
            }
            None => {
                let (ty, first) = (self.writable_type_of(&counted.variable), self.code(counted.first));
                self.define(&ty, "first", first)
            }
        }
    }

    fn step(&mut self, counted: &Counted<'u>) -> String {
        let sign = if counted.subtracts { "-" } else { "" };
        match counted.step.map(|step| (step, step.integer_value())) {
            None => format!("({sign}1L)"),
            Some((_, Some(constant))) => format!("({sign}({constant}L))"),
            Some((step, None)) => {
                let step = self.code(step);
                self.define("long", "step", format!("{sign}(long){step}"))
            }
        }
    }

    fn count(&mut self, counter: &Counter, relation: &str, bound: &str) -> String {
        let Counter { ty, first, step, .. } = counter;
        let limit = match counter.shape() {
            Shape::Integer => format!("(long){bound}"),
            Shape::Pointer => format!("{bound} - {first}"),
            _ => format!("__ferry::counter<{ty}>::limit({first}, {bound})"),
        };
        let limit = self.define("long", "limit", limit);
        let (up, down) = (
            format!("(({COUNT}){limit} - {})", counter.origin()),
            format!("({} - ({COUNT}){limit})", counter.origin()),
        );
        // Whether the limit itself is reached; this is exact for a floating bound too.
        let closed = match counter.shape() {
            Shape::Integer => format!("({limit} {relation} {bound})"),
            _ => i32::from(relation.ends_with('=')).to_string(),
        };
        let count = match relation {
            "!=" => format!("{step} > 0 ? {up} / {step} : {down} / -{step}"),
            "<" | "<=" => format!("{first} {relation} {bound} ? ({up} + {closed} - 1) / {step} + 1 : 0"),
            _ => format!("{first} {relation} {bound} ? ({down} + {closed} - 1) / -{step} + 1 : 0"),
        };
        self.define(COUNT, "count", count)
    }

    /// Replaces the outer axes by a floor axis each, followed by a tile axis each.
    fn tile(&mut self, construct: &Construct, nest: &mut Nest, sizes: &[String]) -> Outcome {
        if nest.axes.iter().take_while(|axis| axis.is_rectangular).count() < sizes.len() {
            return Err(Box::new(self.program.error(construct, "the loops inside a tile cannot be tiled again")));
        }
        let (mut floors, mut tiles) = (Vec::new(), Vec::new());
        for (Axis { count, number, .. }, size) in nest.axes.drain(..sizes.len()).zip(sizes) {
            let (floor, tile) = (self.fresh("floor"), self.fresh("tile"));
            let left = format!("{count} - {floor} * {size}");
            nest.definitions.push((number, format!("{floor} * {size} + {tile}")));
            floors.push(Axis {
                count: format!("(({count} + {size} - 1) / {size})"),
                number: floor,
                is_rectangular: true,
            });
            tiles.push(Axis {
                count: format!("({left} < {size} ? {left} : {size})"),
                number: tile,
                is_rectangular: false,
            });
        }
        nest.axes.splice(0..0, floors.into_iter().chain(tiles));
        Ok(())
    }

    /// Drops the last iterations of the outer loop for as long as the loop inside them is empty, so that the last one
    /// that is left is the last to run the body.
    pub fn trim_empty_rows(&mut self, construct: &Construct<'u>, nest: &mut Nest<'u>) -> Outcome {
        let is_perfect =
            |outer: &Counter, inner: &Loop| outer.source.body.lone_statement().range() == inner.statement.range();
        let (outer, inner) = match (&nest.counters[..], &nest.inner[..]) {
            (_, []) => return Ok(()),
            ([.., outer], [inner, ..]) if !is_perfect(outer, inner) => return Ok(()),
            ([outer], [inner]) => (outer, self.program.canonical_loop(inner.statement)?),
            _ => {
                let message = "`lastprivate` is not supported on a non-rectangular nest of more than two loops";
                return Err(Box::new(self.program.error(construct, message).hint("use `collapse(2)` at most")));
            }
        };
        let rows = self.define(COUNT, "rows", &outer.count);
        self.under(format!("for (; {rows} > 0; {rows}--)"), |w| {
            w.scoped(construct, |w| {
                w.declare_counter(outer, &outer.value_at(&format!("({rows} - 1)")));
                let row = w.counter(inner);
                emit!(w, "if ({}) break;", row.count);
                Ok(())
            })
        })?;
        nest.axes[0].count = rows;
        Ok(())
    }

    fn declare_counter(&mut self, counter: &Counter<'u>, value: &str) {
        match &counter.source.header {
            Header::Counted(counted) => {
                let name = self.bind_local(&counted.variable);
                emit!(self, "{} {name} = {value};", counter.ty);
            }
            Header::Each { declaration, .. } => {
                let declaration = self.text(declaration.clone());
                emit!(self, "{declaration} = *{value};");
            }
        }
    }

    /// A `__ferry_mark_loop` region over loops that are described as the marker wants them.
    pub fn loop_region(
        &mut self,
        construct: &Construct,
        sharing: &Sharing,
        loops: &[String],
        contents: impl FnOnce(&mut Self, u32) -> Outcome,
    ) -> Outcome {
        let sizes = [&sharing.chunk, &sharing.team_chunk, &sharing.lanes, &sharing.safe_lanes];
        let sizes = sizes.map(|size| size.as_deref().unwrap_or("0")).join(", ");
        let (site, schedule) = (self.site(construct), sharing.schedule as u32);
        self.region(
            "loop",
            &[&site, &sharing.flags.bits(), &schedule, &sizes, &loops.len(), &loops.join(", ")],
            contents,
        )
    }

    /// Runs the nest. `iteration` writes one shared iteration, and calls [`Self::run_body`] for the work of it.
    pub fn iterate(
        &mut self,
        construct: &Construct<'u>,
        nest: &Nest<'u>,
        sharing: &Sharing,
        iteration: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let counter_of =
            |axis: &Axis| nest.counters.iter().find(|it| it.number == axis.number && it.count == axis.count);
        let shared = &nest.axes[..nest.shared];
        let describe = |axis| counter_of(axis).map_or_else(|| numbered_loop(&axis.count), Counter::description);
        self.loop_region(construct, sharing, &shared.iter().map(describe).collect::<Vec<_>>(), |w, id| {
            w.framed(crate::rewriter::Region::Inline, construct, |w| {
                for (depth, axis) in shared.iter().enumerate() {
                    emit!(w, "{COUNT} {} = {};", axis.number, call("mark_number", &[&id, &depth]));
                    if let Some(counter) = counter_of(axis).filter(|counter| counter.variable().is_some()) {
                        w.declare_counter(counter, &counter.value_at_index(&call("mark_index", &[&id, &depth])));
                    }
                }
                w.block(iteration)
            })
        })
    }

    /// Runs the shared iterations whose positions are in `start..end`, in order.
    pub fn iterate_range(
        &mut self,
        construct: &Construct<'u>,
        nest: &Nest<'u>,
        sharing: &Sharing,
        Range { start, end }: Range<&str>,
        iteration: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        self.loop_region(construct, sharing, &[numbered_loop(&format!("{end} - {start}"))], |w, id| {
            let rest = w.define(COUNT, "position", format!("{start} + {}", call("mark_number", &[&id, &0])));
            for axis in nest.axes[1..nest.shared].iter().rev() {
                emit!(w, "{COUNT} {0} = {rest} % {1}; {rest} /= {1};", axis.number, axis.count);
            }
            emit!(w, "{COUNT} {} = {rest};", nest.axes[0].number);
            w.scoped(construct, iteration)
        })
    }

    /// Runs the loops that are not shared, with `body` inside them and every loop variable set. A `continue` in it
    /// ends one iteration.
    pub fn run_body(
        &mut self,
        construct: &Construct<'u>,
        nest: &Nest<'u>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let is_set = |counter: &Counter| match counter.variable() {
            Some(variable) => self.frames.last().is_some_and(|frame| frame.bindings.contains_key(&variable.id)),
            None => false,
        };
        let unset: Vec<_> = nest.counters.iter().filter(|counter| !is_set(counter)).collect();
        for Axis { count, number, .. } in &nest.axes[nest.shared..] {
            emit!(self, "for ({COUNT} {number} = 0; {number} < {count}; {number}++)");
        }
        self.scoped(construct, |w| {
            for (number, value) in nest.definitions.iter().rev() {
                emit!(w, "{COUNT} {number} = {value};");
            }
            unset.into_iter().for_each(|counter| w.declare_counter(counter, &counter.value_at(&counter.number)));
            w.under("do", body)?;
            w.push("while (0);");
            Ok(())
        })
    }
}

/// The marker's five arguments for a loop that only counts.
pub fn numbered_loop(count: &str) -> String {
    format!("({COUNT})({count}), 0L, 1L, 64, 0")
}
