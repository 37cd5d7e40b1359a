//! `ordered`: as a block that runs in iteration order, and as the waits and posts of a doacross nest.

use ferry_directive::meaning::{IN_TURN, critical_key};
use ferry_directive::{ClauseKind, Doacross};

use crate::Outcome;
use crate::lower::nest::Counter;
use crate::rewriter::{Arg, Rewriter, literal};
use crate::syntax::{Construct, clause};

/// The place in a nest of the iteration where the loop variables have these values.
fn position(counters: &[Counter], values: &[String]) -> String {
    let within = |outer, (it, value): (&Counter, _)| {
        format!("({outer} * {} + ({value} - {}) / {})", it.count, it.first, it.step)
    };
    counters.iter().zip(values).fold(literal(0), within)
}

impl Rewriter<'_> {
    /// Writes a loop with what its `ordered` clause, if any, needs around it.
    pub(super) fn in_order(&mut self, construct: &Construct, contents: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let Some(depth) = clause!(construct, ClauseKind::Ordered(depth) => *depth) else { return contents(self) };
        let Some(depth) = depth else {
            self.call("ordered_open", &[]);
            contents(self)?;
            self.call("ordered_close", &[]);
            return Ok(());
        };
        let depth = self.positive_constant(construct, depth)?;
        let loops = self.collapsed(construct, depth)?;
        if loops.len() < depth || depth < self.collapse_depth(construct)? {
            return Err(construct
                .error("`ordered` must name all the collapsed loops, and only rectangular, perfectly nested ones"));
        }
        let nest = self.nest(&loops)?;
        self.call("doacross_open", &[Arg::int(nest.total())]);
        self.openmp.doacross.push(nest.counters);
        let outcome = contents(self);
        self.openmp.doacross.pop();
        self.call("doacross_close", &[]);
        outcome
    }

    /// Writes the iteration at `position` of such a loop.
    pub(super) fn iteration_in_order(
        &mut self,
        construct: &Construct,
        position: &str,
        contents: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if !construct.has(&ClauseKind::Ordered(None)) {
            return contents(self);
        }
        self.call("ordered_iteration", &[Arg::int(position)]);
        contents(self)?;
        self.call("ordered_done", &[]);
        Ok(())
    }

    pub(super) fn ordered(&mut self, construct: &Construct) -> Outcome {
        let dependences = construct
            .directive
            .kinds()
            .filter_map(|kind| if let ClauseKind::Doacross(it) = kind { Some(it) } else { None });
        let dependences: Vec<_> = dependences.collect();
        if !dependences.is_empty() {
            return dependences.into_iter().try_for_each(|dependence| self.doacross(construct, dependence));
        }
        if construct.has(&ClauseKind::Simd) && !construct.has(&ClauseKind::Threads) {
            return match self.request.check {
                true => self.exclusively(critical_key(IN_TURN), |w| w.body(construct)),
                false => self.body(construct),
            };
        }
        self.call("ordered_enter", &[]);
        self.body(construct)?;
        self.call("ordered_exit", &[]);
        Ok(())
    }

    fn doacross(&mut self, construct: &Construct, dependence: &Doacross) -> Outcome {
        let Some(counters) = self.openmp.doacross.last().cloned() else {
            return Err(construct.error("this `ordered` must be inside a `do` with `ordered(n)`"));
        };
        let names: Vec<_> = counters.iter().map(|counter| counter.variable.name.clone()).collect();
        let current = position(&counters, &names);
        let (awaited, exists) = match dependence {
            Doacross::Source => {
                self.call("doacross_post", &[Arg::int(current)]);
                return Ok(());
            }
            Doacross::SinkPrevious => (format!("{current} - 1"), format!("{current} > 0")),
            Doacross::Sink(indices) => {
                if !indices.iter().map(|index| &index.variable.text).eq(&names) {
                    return Err(construct
                        .error(format!("a sink must name the nest's variables in order: {}", names.join(", "))));
                }
                let values: Vec<_> =
                    indices.iter().map(|index| self.integer("sink", construct.code(index.span))).collect();
                let is_reached = |(it, value): (&Counter, &String)| {
                    let number = format!("({value} - {}) / {}", it.first, it.step);
                    format!(
                        "{number} >= 0 .and. {number} < {} .and. {} + {number} * {} == {value}",
                        it.count, it.first, it.step
                    )
                };
                (
                    position(&counters, &values),
                    counters.iter().zip(&values).map(is_reached).collect::<Vec<_>>().join(" .and. "),
                )
            }
        };
        self.provided(Some(&exists), |w| w.call("doacross_wait", &[Arg::int(awaited)]));
        Ok(())
    }
}
