//! `tile` (section 2.9.8). The loops over tiles and those inside a tile are shared out as one nest, so that a GPU's
//! neighbouring threads get neighbouring elements of one tile.
//!
//! ```fortran
//! do i = 1, n    =>    do i = 1, n, size;  do e = 0, size - 1;  i = i + e;  if (i <= n) …
//! ```

use ferry_directive::Size;
use ferry_directive::meaning::DEFAULT_TILE;

use crate::Outcome;
use crate::lower::nest::{Counter, Nest, Sharing};
use crate::rewriter::{Rewriter, emit, literal};
use crate::symbols::{ARRAY_INDICES, Variable};
use crate::syntax::Construct;

impl Rewriter<'_> {
    /// As `iterate`, in tiles of these sizes, of which the first is the innermost loop's. `iteration` is given the
    /// condition that it is the nest's last.
    pub(super) fn iterate_tiles(
        &mut self,
        construct: &Construct,
        nest: &Nest,
        sizes: &[Size],
        sharing: &Sharing,
        scalars: &[Variable],
        iteration: impl FnOnce(&mut Self, String) -> Outcome,
    ) -> Outcome {
        let (mut tiled, mut offsets) = (nest.clone(), Vec::new());
        for ((counter, size), name) in tiled.counters.iter_mut().zip(sizes.iter().rev()).zip(ARRAY_INDICES) {
            let (Counter { variable, step, count, .. }, Some(index)) = (counter.clone(), self.variable(name)) else {
                break;
            };
            let size = self.integer_or(construct, size.given(), DEFAULT_TILE);
            self.fail_if(construct, &format!("{size} < 1"), "the size of a tile must be positive".into())?;
            counter.count = self.integer("tiles", format!("({count} + {size} - 1) / {size}"));
            counter.step = self.integer("step", format!("{step} * {size}"));
            let variable = Variable { id: index.id, ..variable.element(name) };
            offsets.push(Counter { variable, first: literal(0), step, count: size });
        }
        tiled.counters.extend(offsets.iter().cloned());
        self.iterate(construct, &tiled, sharing, scalars, |w, _| {
            let mut is_inside = Vec::new();
            for (counter, offset) in nest.counters.iter().zip(&offsets) {
                let (name, offset) = (&counter.variable.name, &offset.variable.name);
                is_inside.push(format!("({name} - ({})) * {} < 0", counter.final_value(), counter.step));
                emit!(w, "{name} = {name} + {offset}");
            }
            let is_last = |it: &Counter| format!("{} + {} == {}", it.variable.name, it.step, it.final_value());
            let is_last = nest.counters.iter().map(is_last).collect::<Vec<_>>().join(" .and. ");
            let is_inside = (!is_inside.is_empty()).then(|| is_inside.join(" .and. "));
            w.provided(is_inside.as_deref(), |w| iteration(w, is_last))
        })
    }
}
