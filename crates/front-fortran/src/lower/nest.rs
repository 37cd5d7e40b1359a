//! Loop nests: counts each loop's iterations, and rebuilds the loop variables from iteration numbers.
//!
//! ```fortran
//! do i = a, b, s         count = max((b - a + s) / s, 0)
//!   body           =>    if (mark_loop(1, …, count, a, s, 32, 1) /= 0) then
//! end do                   block;  integer :: i;  i = mark_index(1, 0);  body
//! ```

use std::collections::HashSet;

use ferry_abi::parallel::{LoopFlags, Schedule};

use super::shadow::{Shadow, Shape};
use crate::Outcome;
use crate::rewriter::{Arg, Rewriter, emit, literal};
use crate::source::Statement;
use crate::source::text::references;
use crate::support::GENERATED;
use crate::symbols::{SymbolId, Type, Variable};
use crate::syntax::statement::{after, counted, guarded, named};
use crate::syntax::{Construct, Group, Node, first_jump_out, only_loop, statements_in};

/// How a nest's iterations are handed out; the fields are those of `__ferry_mark_loop`.
#[derive(Clone)]
pub struct Sharing {
    pub flags: LoopFlags,
    pub schedule: Schedule,
    pub chunk: String,
    pub team_chunk: String,
    pub lanes: String,
    pub safe_lanes: String,
}

impl Sharing {
    pub fn new(flags: LoopFlags) -> Self {
        let [chunk, team_chunk, lanes, safe_lanes] = [0; 4].map(literal);
        Self { flags, schedule: Schedule::Default, chunk, team_chunk, lanes, safe_lanes }
    }
}

/// A loop whose bounds have been evaluated.
#[derive(Clone)]
pub struct Counter {
    pub variable: Variable,
    pub first: String,
    pub step: String,
    pub count: String,
}

/// The loops that are shared out as one.
#[derive(Clone)]
pub struct Nest<'n> {
    pub counters: Vec<Counter>,
    pub innermost: &'n Group,
}

impl Counter {
    /// What the variable holds after the loop.
    pub fn final_value(&self) -> String {
        format!("{} + {} * {}", self.first, self.count, self.step)
    }
}

impl Nest<'_> {
    pub fn total(&self) -> String {
        self.counters.iter().map(|counter| counter.count.as_str()).collect::<Vec<_>>().join(" * ")
    }
}

/// The outermost loops of a nest, up to `depth`, as far as they are perfectly nested and rectangular, and none is cut
/// short.
pub fn regular_loops(outermost: &Group, depth: usize) -> Vec<&Group> {
    let mut loops = vec![outermost];
    while let Some(inner) = loops.last().and_then(|outer| only_loop(&outer.body)).filter(|_| loops.len() < depth) {
        let Some(header) = counted(&inner.head.code) else { break };
        let is_counter =
            |name: &str| loops.iter().any(|it| counted(&it.head.code).is_some_and(|it| it.variable == name));
        let bounds = [header.first, header.last, header.step.unwrap_or("1")];
        if bounds.iter().flat_map(|bound| references(bound)).any(|reference| is_counter(reference.name())) {
            break;
        }
        if loops.last().is_some_and(|outer| first_jump_out(&outer.body, true).is_some()) {
            break;
        }
        loops.push(inner);
    }
    loops
}

/// How many loops lie one inside the other.
fn depth_of(group: &Group) -> usize {
    1 + group
        .body
        .iter()
        .filter_map(|node| if let Node::Loop(inner) = node { Some(depth_of(inner)) } else { None })
        .max()
        .unwrap_or(0)
}

impl Rewriter<'_> {
    /// The loops of `construct` that can be shared out as one, of the `depth` that it names.
    pub fn collapsed<'n>(&self, construct: &'n Construct, depth: usize) -> Outcome<Vec<&'n Group>> {
        let Some(outermost) = construct.associated_loop() else {
            return Err(construct.error(format!("`{}` must be followed by a `do` loop", construct.name())));
        };
        if depth > depth_of(outermost) {
            return Err(
                construct.error(format!("the directive names {depth} loops, but the nest has {}", depth_of(outermost)))
            );
        }
        Ok(regular_loops(outermost, depth))
    }

    pub fn loop_variable(&self, group: &Group) -> Outcome<Variable> {
        let variable = counted(&group.head.code).and_then(|header| self.variable(header.variable));
        let error =
            || group.head.place.error("a directive's loop must count an integer variable from a start to a bound");
        variable.filter(|variable| matches!(variable.ty, Type::Integer(_))).ok_or_else(error)
    }

    /// Evaluates one of the expressions in a `do` statement.
    fn bound(&mut self, head: &Statement, code: &str) -> Outcome<String> {
        Ok(self.at(&head.place, |w| w.integer("bound", w.user_code(code))))
    }

    /// Gives the loops' variables the values that they have at `position` among the nest's iterations.
    pub fn set_loop_variables(&mut self, nest: &Nest, position: &str) {
        let mut rest = position.to_owned();
        for (depth, Counter { variable, first, step, count }) in nest.counters.iter().enumerate().rev() {
            let outer = if depth == 0 { literal(0) } else { self.integer("outer", format!("{rest} / {count}")) };
            emit!(self, "{} = {first} + ({rest} - {outer} * {count}) * {step}", variable.name);
            rest = outer;
        }
    }

    /// Evaluates the bounds of `loops`, of which there is at least one.
    pub fn nest<'n>(&mut self, loops: &[&'n Group]) -> Outcome<Nest<'n>> {
        let mut counters = Vec::new();
        for group in loops {
            let variable = self.loop_variable(group)?;
            let Some(header) = counted(&group.head.code) else { continue };
            counters.push(self.at(&group.head.place, |w| {
                let bounds = [header.first, header.last, header.step.unwrap_or("1")];
                let [first, last, step] = bounds.map(|bound| w.bound(&group.head, bound));
                let (first, last, step) = (first?, last?, step?);
                let count = w.define("integer(8)", "count", format!("({last} - {first} + {step}) / {step}"));
                emit!(w, "if ({count} < 0) {count} = 0");
                Outcome::Ok(Counter { variable, first, step, count })
            })?);
        }
        Ok(Nest { counters, innermost: loops[loops.len() - 1] })
    }

    /// Writes a loop region over `(count, first, step, bits)` for each loop. `contents` is given its id.
    pub fn loop_region(
        &mut self,
        construct: &Construct,
        sharing: &Sharing,
        loops: &[(&str, &str, &str, i32)],
        contents: impl FnOnce(&mut Self, &Arg) -> Outcome,
    ) -> Outcome {
        let Sharing { flags, schedule, chunk, team_chunk, lanes, safe_lanes } = sharing;
        let mut arguments = vec![self.site(construct), Arg::number(flags.bits()), Arg::number(*schedule as u32)];
        arguments.extend([chunk, team_chunk, lanes, safe_lanes].map(Arg::int));
        arguments.push(Arg::number(loops.len() as i64));
        for &(count, first, step, bits) in loops {
            arguments.extend([count, first, step].map(Arg::int).into_iter().chain([bits, 1].map(Arg::small)));
        }
        self.region("loop", &arguments, contents)
    }

    /// Runs `iteration` for each of the nest's, with the loop variables set. It is given an expression for the
    /// iteration's place among all, from 0. Each iteration has its own `scalars`.
    pub fn iterate(
        &mut self,
        construct: &Construct,
        nest: &Nest,
        sharing: &Sharing,
        scalars: &[Variable],
        iteration: impl FnOnce(&mut Self, &str) -> Outcome,
    ) -> Outcome {
        let mut own: HashSet<SymbolId> = HashSet::new();
        let variables =
            nest.counters.iter().map(|counter| &counter.variable).chain(scalars).filter(|it| own.insert(it.id));
        let shadows: Vec<_> =
            variables.map(|variable| Shadow::private(variable.element(&variable.name), Shape::default())).collect();
        self.mark_shared(construct, &own);
        let bits = |counter: &Counter| {
            self.symbols.element_bytes(&counter.variable).map_or(64, |bytes| (8 * bytes as i32).min(64))
        };
        let loops: Vec<_> = nest.counters.iter().map(|it| (&*it.count, &*it.first, &*it.step, bits(it))).collect();
        self.loop_region(construct, sharing, &loops, |w, id| {
            w.shadowed(&shadows, |w| {
                let mut position = literal(0);
                for (depth, counter) in nest.counters.iter().enumerate() {
                    let [index, number] =
                        ["mark_index", "mark_number"].map(|it| w.ask(it, &[id.clone(), Arg::number(depth as i64)]));
                    emit!(w, "{} = {index}", counter.variable.name);
                    position = if depth == 0 { number } else { format!("({position} * {} + {number})", counter.count) };
                }
                iteration(w, &position)
            })
        })
    }

    /// Writes the body of the nest's innermost loop, in a loop of one iteration if it has a `cycle`.
    pub fn loop_body(&mut self, nest: &Nest) -> Outcome {
        let Group { head, body, end } = nest.innermost;
        let cycles = statements_in(body).any(|statement| after(guarded(&statement.code).1, "cycle").is_some());
        if cycles {
            let once = self.temporary("integer", "once");
            emit!(self, "{}do {once} = 1, 1", named(&head.code).0.map_or(String::new(), |name| format!("{name}: ")));
        }
        self.nodes(body);
        cycles.then(|| self.copy(end));
        Ok(())
    }

    /// Whether the host can evaluate the bounds of `loops` without harm. The count is a hint, so it may be stale.
    pub fn host_can_count(&self, loops: &[&Group]) -> bool {
        const INQUIRIES: [&str; 3] = ["size", "lbound", "ubound"];
        let is_safe = |code: &str| {
            let is_plain = |reference: &crate::source::text::Reference| match self.path(&code[reference.range.clone()])
            {
                Some(path)
                    if reference
                        .argument_of
                        .is_some_and(|it| INQUIRIES.contains(&it.trim_start_matches(GENERATED))) =>
                {
                    path.is_whole_variable() && !path.root().is_optional
                }
                Some(path) => path
                    .parts
                    .iter()
                    .all(|part| part.object.rank == 0 && !part.object.is_dynamic() && !part.object.is_optional),
                None => self
                    .symbols
                    .find(self.anchor, reference.name())
                    .map_or(INQUIRIES.contains(&reference.name().trim_start_matches(GENERATED)), |it| {
                        it.has("PARAMETER") || it.has("INTRINSIC") && INQUIRIES.contains(&reference.name())
                    }),
            };
            !code.contains('/') && references(code).iter().all(is_plain)
        };
        loops.iter().all(|group| {
            counted(&group.head.code).is_some_and(|it| {
                is_safe(it.first) && is_safe(it.last) && it.step.is_none_or(|step| step.parse::<i64>().is_ok())
            })
        })
    }

    /// Tells the runtime the launch's size. `loops` are those that are all of the kernel.
    pub fn size_launch(&mut self, op: &Arg, [teams, threads]: [&str; 2], loops: &[&Group]) -> Outcome {
        let is_counted = !loops.is_empty() && self.host_can_count(loops);
        let iterations = if is_counted { self.nest(loops)?.total() } else { literal(0) };
        self.call("op_size", &[op.clone(), Arg::int(teams), Arg::int(threads), Arg::int(iterations)]);
        Ok(())
    }
}
