//! Tells the race check which variables the iterations of a loop share, even where one thread runs them.

use crate::rewriter::{Arg, Rewriter};
use crate::symbols::{Access, Variable, first_uses};
use crate::syntax::Construct;

impl Rewriter<'_> {
    /// Lists the variable as it is bound now.
    pub fn mark_contended(&mut self, variable: &Variable) {
        let variable = self.current(variable);
        let is_local = self.binding(variable.id).is_some() || self.symbols.is_automatic(variable.id);
        if is_local && !variable.is_dynamic() && variable.fixed.is_some() {
            let name = self.text(&variable.name);
            self.call("mark_contended", &[name, Arg::reference(&variable.name)]);
        }
    }

    /// Comes before the private copies of a loop that has lanes, and lists the originals that it may change. Compilers
    /// give each lane its own variable for a `do` loop.
    pub fn open_lanes(&mut self, construct: &Construct) {
        let mut uses = self.uses(&construct.body);
        let counters: Vec<_> = uses.iter().filter(|it| it.access == Access::Count).map(|it| it.variable.id).collect();
        uses.retain(|it| !it.is_hidden && it.access != Access::Read && !counters.contains(&it.variable.id));
        first_uses(&uses).into_iter().for_each(|found| self.mark_contended(&found.variable));
        self.call("mark_copies", &[]);
    }
}
