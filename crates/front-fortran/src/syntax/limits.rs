//! Refuses input that is too large or too deep, before Flang or any step that recurses sees it.

use super::parse::{MAX_DEPTH, ends_unit};
use super::statement::{after, depth_change, do_control, named};
use crate::Outcome;
use crate::source::text::bracket_depth;
use crate::source::{Line, Statement};

/// The Fortran standard's own.
const MAX_STATEMENT_BYTES: usize = 1_000_000;

/// How a statement changes the depth of constructs of any kind. Loops that end at a label are left to the parser.
fn change(code: &str) -> isize {
    let starts = |words: &[&str]| words.iter().any(|word| after(named(code).1, word).is_some());
    let opens =
        named(code).1 == "block" || starts(&["associate(", "select"]) || matches!(do_control(code), Some((None, _)));
    let closes = starts(&["enddo", "endblock", "endassociate", "endselect"]);
    depth_change(code) + isize::from(opens) - isize::from(closes)
}

pub fn check_limits(lines: &[Line]) -> Outcome {
    let mut depth = 0usize;
    for line in lines {
        let Line::Statement(Statement { place, code, .. }) = line else { continue };
        if code.len() > MAX_STATEMENT_BYTES {
            return Err(place.error(format!("this statement is longer than {MAX_STATEMENT_BYTES} bytes")));
        }
        if bracket_depth(code) > MAX_DEPTH {
            return Err(place.error(format!("brackets nest more than {MAX_DEPTH} deep")));
        }
        depth = if ends_unit(code) { 0 } else { depth.saturating_add_signed(change(code)) };
        if depth > MAX_DEPTH {
            return Err(place.error(format!("constructs nest more than {MAX_DEPTH} deep")));
        }
    }
    Ok(())
}
