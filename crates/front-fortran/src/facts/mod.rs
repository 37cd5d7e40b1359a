//! Describes each program unit that holds an executable directive, for `ferry_sema`.

#![allow(dead_code)]

mod table;

use ferry_diag::Diagnostic;
use ferry_directive::Dialect;
use ferry_sema::facts::Facts;
pub use table::Table;

use crate::declared::Declared;
use crate::symbols::Symbols;
use crate::syntax::Node;

/// The errors are for list items that designate nothing.
pub fn gather<'t>(_nodes: &'t [Node], _symbols: &Symbols, _declared: &Declared) -> (Facts, Table<'t>, Vec<Diagnostic>) {
    (Facts::new(Dialect::Fortran), Table::default(), Vec::new())
}
