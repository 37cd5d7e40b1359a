//! `ordered`: as a block that runs in iteration order, and as the waits and posts of a doacross nest.

use ferry_directive::meaning::{IN_TURN, critical_key};
use ferry_directive::{ClauseKind, Doacross as Dependence, Leaf, SinkIndex};

use super::{clause, has};
use crate::Outcome;
use crate::analysis::Construct;
use crate::lower::nest::{Nest, position, product};
use crate::rewriter::{Rewriter, emit};

/// The loops of a doacross nest.
pub(super) struct Doacross(Vec<Dimension>);

struct Dimension {
    name: String,
    number: String,
    count: String,
    step: String,
}

/// Writes one iteration, given what writes its work.
pub(super) type Iteration<'a, 'u> =
    &'a dyn Fn(&mut Rewriter<'u>, &mut dyn FnMut(&mut Rewriter<'u>) -> Outcome) -> Outcome;

impl<'u> Rewriter<'u> {
    /// Writes a loop with what its `ordered` clause, if any, needs around it and around each iteration.
    pub(super) fn in_order(
        &mut self,
        construct: &Construct<'u>,
        nest: &Nest<'u>,
        is_shared: bool,
        write_loop: impl FnOnce(&mut Self, Iteration<'_, 'u>) -> Outcome,
    ) -> Outcome {
        // Since OpenMP 5.2, a doacross nest need not give its depth.
        let is_dependence = |inner: &Construct| inner.directive.has(Leaf::Ordered) && inner.statement.is_none();
        let has_dependences = || self.program.constructs_in(&construct.body).iter().any(is_dependence);
        match clause!(construct, ClauseKind::Ordered(depth) if is_shared => depth.is_some() || has_dependences()) {
            None => write_loop(self, &|w, work| work(w)),
            Some(false) => {
                self.call("ordered_open", &[]);
                write_loop(self, &|w, work| {
                    w.call("ordered_iteration", &[&nest.position()]);
                    work(w)?;
                    w.call("ordered_done", &[]);
                    Ok(())
                })?;
                self.call("ordered_close", &[]);
                Ok(())
            }
            Some(true) => {
                let dimensions = nest.counters.iter().map(|counter| Dimension {
                    name: counter.variable().map(|variable| variable.name.clone()).unwrap_or_default(),
                    number: counter.number.clone(),
                    count: counter.count.clone(),
                    step: counter.step.clone(),
                });
                self.call("doacross_open", &[&product(nest.counters.iter().map(|counter| &counter.count))]);
                self.openmp.doacross.push(Doacross(dimensions.collect()));
                let outcome = write_loop(self, &|w, work| work(w));
                self.openmp.doacross.pop();
                self.call("doacross_close", &[]);
                outcome
            }
        }
    }

    pub(super) fn ordered(&mut self, construct: &Construct<'u>) -> Outcome {
        if construct.statement.is_none() {
            let dependences = construct
                .directive
                .kinds()
                .filter_map(|kind| if let ClauseKind::Doacross(it) = kind { Some(it) } else { None });
            return dependences.into_iter().try_for_each(|dependence| self.doacross(construct, dependence));
        }
        if has(construct, &ClauseKind::Simd) && !has(construct, &ClauseKind::Threads) {
            if self.request.check {
                return self.exclusively(construct, critical_key(IN_TURN));
            }
            // No vectoriser moves code across a fence, even one in a function that it has inlined.
            self.push("__atomic_signal_fence(5);");
            return self.body(construct);
        }
        self.call("ordered_enter", &[]);
        self.body(construct)?;
        self.call("ordered_exit", &[]);
        Ok(())
    }

    fn doacross(&mut self, construct: &Construct<'u>, dependence: &Dependence) -> Outcome {
        let Some(Doacross(loops)) = self.openmp.doacross.last() else {
            return Err(Box::new(
                self.program.error(construct, "this `ordered` must be inside a `for` with `ordered(n)`"),
            ));
        };
        let current = position(loops.iter().map(|it| (&it.number, &it.count)));
        match dependence {
            Dependence::Source => self.call("doacross_post", &[&current]),
            Dependence::SinkPrevious => emit!(self, "if ({current} > 0) __ferry_doacross_wait({current} - 1);"),
            Dependence::Sink(indices) => {
                let names: Vec<_> = loops.iter().map(|it| it.name.as_str()).collect();
                if !indices.iter().map(|index| index.variable.text.as_str()).eq(names.iter().copied()) {
                    let message = format!("a sink must name the nest's variables in order: {}", names.join(", "));
                    return Err(Box::new(self.program.error(construct, message)));
                }
                let (numbers, exists): (Vec<_>, Vec<_>) =
                    indices.iter().zip(loops).map(|(index, it)| self.sink(construct, index, it)).unzip();
                let awaited = position(numbers.iter().zip(loops).map(|(number, it)| (number, &it.count)));
                emit!(self, "if ({}) __ferry_doacross_wait({awaited});", exists.join(" && "));
            }
        }
        Ok(())
    }

    /// The number of the iteration that `index` names, and whether the loop has such an iteration.
    fn sink(
        &self,
        construct: &Construct<'u>,
        index: &SinkIndex,
        Dimension { number, count, step, .. }: &Dimension,
    ) -> (String, String) {
        let offset =
            format!("{}(long){}", if index.negative { "-" } else { "" }, self.expr_or(construct, index.offset, 0));
        let awaited = format!("({number} + {offset} / {step})");
        (awaited.clone(), format!("{offset} % {step} == 0 && {awaited} < {count}"))
    }
}
