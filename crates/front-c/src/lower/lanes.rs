//! Tells the race check which variables the iterations of a loop share, even where one thread runs them.

use crate::analysis::{Access, Construct, Storage, Use, Var};
use crate::clang::Shape;
use crate::rewriter::{Rewriter, first_uses};
use crate::source::{is_pinned, quote};

impl<'u> Rewriter<'u> {
    /// Lists the variable as it is bound now.
    pub fn mark_contended(&mut self, variable: &Var<'u>) {
        if !is_pinned(&self.program.source.text, variable.declaration.range())
            && !variable.is_pack
            && (variable.storage == Storage::Automatic || self.binding(variable.id).is_some())
        {
            self.call("mark_contended", &[&quote(&variable.name), &self.void_address(&self.spell(variable))]);
        }
    }

    /// Comes before the private copies of a loop that has lanes, and lists the originals that it may change.
    pub fn open_lanes(&mut self, construct: &Construct<'u>) {
        let may_change = |found: &&Use| {
            let is_own_storage =
                found.whole || matches!(found.variable.shape, Shape::Array | Shape::Record | Shape::Unknown);
            found.access != Access::Read
                && is_own_storage
                && !found.variable.is_const
                && found.variable.storage != Storage::This
        };
        let uses: Vec<_> = self.free_uses(construct).into_iter().filter(may_change).collect();
        first_uses(&uses).into_iter().for_each(|found| self.mark_contended(&found.variable));
        self.call("mark_copies", &[]);
    }
}
