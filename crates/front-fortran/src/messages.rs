//! Reads what Flang prints about rewritten text. Its lines are the user's, but its columns and quotations are not.

use std::path::Path;

use ferry_diag::{Diagnostic, Location, Severity};

use crate::support::GENERATED;

/// The place and the rest of `FILE:LINE:COLUMN: …`, or of `error: loc("FILE":LINE:COLUMN): …`.
fn placed(line: &str) -> Option<(Location, &str)> {
    let (position, rest) = match line.strip_prefix("error: loc(\"") {
        Some(rest) => rest.split_once("): ")?,
        None => line.split_once(": ").filter(|_| !line.starts_with(' '))?,
    };
    let (position, column) = position.rsplit_once(':')?;
    let (file, line) = position.rsplit_once(':').filter(|_| column.parse::<u32>().is_ok())?;
    let file = file.trim_end_matches('"').trim_start_matches("./").to_owned();
    Some((Location { file, line: line.parse().ok()?, column: 0, width: 0 }, rest))
}

/// A message of its own; `None` for a note on the one before.
fn headline(line: &str, text: &str) -> Option<Diagnostic> {
    if let Some(message) = text.strip_prefix("warning: ").or(text.strip_prefix("portability: ")) {
        let named = message.strip_suffix(']').and_then(|start| start.rsplit_once(" [-W"));
        return Some(named.map_or(Diagnostic::new(Severity::Warning, message), |it| Diagnostic::warning(it.1, it.0)));
    }
    let lacking = text.split_once("not yet implemented: ").map(|(_, what)| format!("Flang does not implement {what}"));
    let message = text.strip_prefix("error: ").or(line.starts_with("error: ").then_some(text));
    lacking.or(message.map(str::to_owned)).map(Diagnostic::error)
}

/// The messages in Flang's standard error for `source`. There is an error among them unless Flang `succeeded`.
pub fn read_messages(source: &Path, stderr: &[u8], succeeded: bool) -> Vec<Diagnostic> {
    let (stderr, mut all) = (String::from_utf8_lossy(stderr), Vec::<Diagnostic>::new());
    for (line, (location, text)) in stderr.lines().filter_map(|line| Some((line, placed(line)?))) {
        match (headline(line, text), all.last_mut()) {
            (Some(diagnostic), _) => all.push(diagnostic.at(location)),
            (None, Some(last)) if !text.starts_with("in the context: ") => {
                last.notes.push((Some(location), text.trim_start_matches("because: ").to_owned()));
            }
            (None, _) => {}
        }
    }
    // A statement that cannot be parsed draws one message for each thing that it might have been.
    let is_guess = |it: &Diagnostic| it.message.starts_with("expected ");
    all.dedup_by(|next, first| next == first || next.location == first.location && is_guess(next) && is_guess(first));
    all.retain(|it| it.is_error() || !it.message.contains(GENERATED) && !it.message.starts_with("missing space"));
    if !succeeded && !all.iter().any(Diagnostic::is_error) {
        let start: Vec<_> = stderr.lines().take(5).collect();
        all.push(match stderr.contains("PLEASE submit a bug report") {
            true => Diagnostic::error(format!("Flang crashed on `{}`", source.display()))
                .hint("that is a fault in Flang; see whether `flang` crashes on the file by itself too"),
            false => Diagnostic::error(format!("Flang failed: {}", start.join("\n"))),
        });
    }
    all
}
