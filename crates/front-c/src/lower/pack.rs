//! Parameter packs in kernels. A pack cannot be declared again, so its elements travel in one table, and each use
//! becomes a pattern that expands the pack's types together with the table's words.
//!
//! ```c++
//! f(args...)   =>   auto &[...word, spare] = table; f(__ferry::unpack<__typeof__(args)>(word)...)
//! ```

use ferry_abi::data::MapFlags;

use crate::analysis::Variable;
use crate::rewriter::{Binding, Rewriter, emit};
use crate::source::quote;

/// The prelude's `captures`, which maps what closures refer to. `copy` is the closure's address if it is passed by
/// value.
pub fn capture_mapper(op: &str, variable: &Variable, copy: Option<&str>) -> String {
    let (to, from) = ((MapFlags::TO | MapFlags::IMPLICIT).bits(), MapFlags::FROM.bits());
    format!("__ferry::captures{{{op}, {}, {to}, {from}, {}, 0, 0}}", quote(&variable.name), copy.unwrap_or("0"))
}

impl Rewriter<'_> {
    /// Adds one argument for the whole pack, with each element treated by the default rule for its type.
    pub(super) fn pass_pack(&mut self, op: &str, pack: &Variable) {
        emit!(self, "__ferry::pass_pack({}, {}...);", capture_mapper(op, pack, None), self.spell(pack));
    }

    pub(super) fn receive_pack(&mut self, pack: &Variable, table: &str) {
        let (name, word, spare) = (&pack.name, self.fresh("word"), self.fresh("spare"));
        emit!(self, "auto &[...{word}, {spare}] = *(unsigned long (*)[sizeof...({name}) + 1]){table};");
        let text = format!("__ferry::unpack<__typeof__({name})>({word})");
        self.bind(pack, Binding { text, in_decltype: Some(name.clone()), ..Binding::default() });
    }
}
