//! gfortran and nvfortran let a `data` statement use a variable that is declared further down. Flang does not.

use super::statement::{after, is_specification};
use crate::source::Line;

/// Moves each `data` statement with an implied loop past the declarations that follow it.
pub fn move_after_declarations(lines: &mut [Line]) {
    let is_declaration = |line: &Line| {
        let opens_block =
            |code: &str| code.starts_with("enum") || code.starts_with("type") && !code.starts_with("type(");
        line.statement().is_some_and(|it| is_specification(&it.code) && !opens_block(&it.code))
    };
    for declarations in lines.split_mut(|line| !is_declaration(line)) {
        declarations.sort_by_cached_key(|line| line.statement().is_some_and(|it| after(&it.code, "data(").is_some()));
    }
}
