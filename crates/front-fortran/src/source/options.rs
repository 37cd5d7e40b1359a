//! `compiler_options()`, which Flang would answer with the command that Ferry gave it, temporary paths and all.

use super::Line;
use super::text::{is_name_byte, lower, strings};

const NAME: &str = "compiler_options";

/// Puts the user's own options in the place of each call, unless the file has a function of that name itself.
pub fn answer_calls(lines: &mut [Line], options: &str) {
    let has = |words: &str| lines.iter().filter_map(Line::statement).any(|it| it.code.contains(words));
    if !has(NAME) || !has("iso_fortran_env") || has(&format!("function{NAME}(")) {
        return;
    }
    let literal = format!("'{}'", options.replace('\'', "''").replace('\\', "\\\\").replace('\n', "\\n"));
    for line in lines {
        let Line::Statement(statement) = line else { continue };
        let (mut text, lowered, quoted) = (statement.text.clone(), lower(&statement.text), strings(&statement.text));
        for (start, _) in lowered.rmatch_indices(NAME) {
            let is_inside = lowered[..start].bytes().next_back().is_some_and(|it| is_name_byte(it) || it == b'%');
            let arguments = lowered[start + NAME.len()..].trim_start().strip_prefix('(');
            if let Some(rest) = arguments.and_then(|it| it.trim_start().strip_prefix(')'))
                && !is_inside
                && !quoted.iter().any(|string| string.contains(&start))
            {
                text.replace_range(start..lowered.len() - rest.len(), &literal);
            }
        }
        if text != statement.text {
            *statement = statement.replaced(text);
        }
    }
}
