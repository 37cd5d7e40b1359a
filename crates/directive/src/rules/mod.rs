//! What the standards demand of a directive beyond its syntax, as far as that needs no types.

mod combined;
mod lists;
mod nesting;
mod restrictions;

pub use nesting::check_nesting;

use crate::model::{Directive, Problem};

/// Adds every restriction that `directive`, parsed from `text`, breaks.
pub(crate) fn check(directive: &Directive, text: &str, problems: &mut Vec<Problem>) {
    restrictions::check(directive, problems);
    lists::check(directive, text, problems);
    for variant in directive.kinds().filter_map(|kind| kind.variant()) {
        check(variant, text, problems);
    }
}
