//! `tile`, where no other directive takes the loops that it makes.

use ferry_directive::ClauseKind;

use crate::Outcome;
use crate::rewriter::{Rewriter, emit};
use crate::syntax::{Construct, clause};

impl Rewriter<'_> {
    pub(super) fn tile(&mut self, construct: &Construct) -> Outcome {
        let spans = clause!(construct, ClauseKind::Sizes(sizes) => sizes.clone()).unwrap_or_default();
        let sizes = spans.iter().map(|&size| self.positive_constant(construct, size)).collect::<Outcome<Vec<_>>>()?;
        let loops = self.collapsed(construct, sizes.len())?;
        if loops.len() < sizes.len() {
            return Err(construct.error("the loops of `tile` must be perfectly nested and rectangular"));
        }
        let nest = self.nest(&loops)?;
        let starts: Vec<_> = sizes.iter().map(|_| self.temporary("integer(8)", "tile")).collect();
        for ((counter, size), start) in nest.counters.iter().zip(&sizes).zip(&starts) {
            emit!(self, "do {start} = 0, {} - 1, {size}", counter.count);
        }
        for ((counter, size), start) in nest.counters.iter().zip(&sizes).zip(&starts) {
            let number = self.temporary("integer(8)", "number");
            emit!(self, "do {number} = {start}, {start} + {size} - 1");
            emit!(self, "if ({number} >= {}) exit", counter.count);
            emit!(self, "{} = {} + {number} * {}", counter.variable.name, counter.first, counter.step);
        }
        self.loop_body(&nest)?;
        (0..2 * sizes.len()).for_each(|_| emit!(self, "end do"));
        let mut outer_ran = String::from(".true.");
        for counter in &nest.counters {
            emit!(self, "if ({outer_ran}) {} = {}", counter.variable.name, counter.final_value());
            outer_ran += &format!(" .and. {} > 0", counter.count);
        }
        Ok(())
    }
}
