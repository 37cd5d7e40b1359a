//! Writes the loops that run a nest.

use std::ops::Range;

use super::{Axis, COUNT, Counter, Nest, Sharing, numbered_loop};
use crate::Outcome;
use crate::analysis::Construct;
use crate::analysis::loops::Loop;
use crate::rewriter::{Region, Rewriter, call, emit};

impl<'u> Rewriter<'u> {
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
            w.framed(Region::Inline, construct, |w| {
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
            w.declare_numbers(nest, &format!("{start} + {}", call("mark_number", &[&id, &0])));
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
        let unshared = &nest.axes[nest.shared..];
        for Axis { count, number, tiled } in unshared {
            emit!(self, "for ({COUNT} {number} = 0; {number} < {count}; {number}++) {{");
            tiled.iter().for_each(|(number, value)| emit!(self, "{COUNT} {number} = {value};"));
        }
        self.scoped(construct, |w| {
            unset.into_iter().for_each(|counter| w.declare_counter(counter, &counter.value_at(&counter.number)));
            w.under("do", body)?;
            w.push("while (0);");
            Ok(())
        })?;
        self.push(&"}".repeat(unshared.len()));
        Ok(())
    }

    /// Declares the shared axes' numbers for the iteration at `position`.
    fn declare_numbers(&mut self, nest: &Nest, position: &str) {
        let rest = self.define(COUNT, "position", position);
        for axis in nest.axes[1..nest.shared].iter().rev() {
            emit!(self, "{COUNT} {0} = {rest} % {1}; {rest} /= {1};", axis.number, axis.count);
        }
        emit!(self, "{COUNT} {} = {rest};", nest.axes[0].number);
    }

    /// Makes [`Nest::is_last`] mean the last shared iteration that reaches the body. In a triangle, the loops inside
    /// the very last are often empty.
    pub fn find_last_iteration(&mut self, construct: &Construct<'u>, nest: &mut Nest<'u>) -> Outcome {
        let outer =
            nest.counters.iter().map(|counter| &counter.source).chain(&nest.inner).skip(nest.counters.len() - 1);
        let is_perfect =
            |(outer, inner): &(&Loop, &Loop)| outer.body.lone_statement().range() == inner.statement.range();
        let depth = outer.zip(&nest.inner).take_while(is_perfect).count();
        if depth == 0 {
            return Ok(());
        }
        let (end, found) = (self.define(COUNT, "end", nest.total()), self.fresh("found"));
        self.under(format!("for (; {end} > 0; {end}--)"), |w| {
            w.declare_numbers(nest, &format!("{end} - 1"));
            w.scoped(construct, |w| {
                w.run_body(construct, nest, |w| w.jump_if_reached(construct, &nest.inner[..depth], &found))
            })
        })?;
        emit!(self, "{found}:;");
        nest.end = Some(end);
        Ok(())
    }

    fn jump_if_reached(&mut self, construct: &Construct<'u>, loops: &[Loop<'u>], label: &str) -> Outcome {
        let Some((outer, inner)) = loops.split_first() else {
            emit!(self, "goto {label};");
            return Ok(());
        };
        let counter = self.counter(self.program.canonical_loop(outer.statement)?);
        self.repeat(&counter.count, |w, number| {
            w.scoped(construct, |w| {
                w.declare_counter(&counter, &counter.value_at(number));
                w.jump_if_reached(construct, inner, label)
            })
        })
    }
}
