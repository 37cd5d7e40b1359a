//! Reads what Flang prints about rewritten text. Its lines are the user's, but its columns and quotations are not.
//!
//! ```text
//! ./a.f90:3:5: error: No explicit type declared for 'y'
//!   x = y + 1
//!       ^
//! ```

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ferry_diag::{Diagnostic, Location, Severity};

use crate::source::Place;
use crate::source::text::name;
use crate::support::{GENERATED, TWIN};

/// The place and the rest of `FILE:LINE:COLUMN: …`, or of `error: loc("FILE":LINE:COLUMN): …`.
fn placed(line: &str) -> Option<(Place, &str)> {
    let (position, rest) = match line.strip_prefix("error: loc(\"") {
        Some(rest) => rest.split_once("): ")?,
        None => line.split_once(": ").filter(|_| !line.starts_with(' '))?,
    };
    let (position, column) = position.rsplit_once(':')?;
    let (file, line) = position.rsplit_once(':').filter(|_| column.parse::<u32>().is_ok())?;
    Some((Place::new(file.trim_end_matches('"').trim_start_matches("./"), line.parse().ok()?), rest))
}

/// Where the user wrote what is underlined in the lines that follow a message.
fn underlined(place: &Place, following: &[&str]) -> Option<Location> {
    let [quoted, marks, ..] = following else { return None };
    let start = marks.find('^').filter(|_| marks.trim().bytes().all(|mark| mark == b'^'))?;
    let (before, rest) = quoted.split_at_checked(start)?;
    // A single mark stands for all of a word.
    Some(place.locate(before, rest.get(..marks.trim().len().max(name(rest).0.len()))?))
}

/// The message, with the user's name or a plain word for each generated one.
fn without_generated_names(message: &str) -> String {
    let message = message.replace(TWIN, "");
    let mut pieces = message.split(GENERATED);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for (generated, rest) in pieces.map(name) {
        // Only an intrinsic's has no number.
        plain += if generated.contains(|letter: char| letter.is_ascii_digit()) { "(temporary)" } else { generated };
        plain += rest;
    }
    plain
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
    let (lines, mut files) = (stderr.lines().collect::<Vec<_>>(), HashMap::new());
    for (number, line) in lines.iter().enumerate() {
        let Some((place, text)) = placed(line) else { continue };
        // Each file is read once.
        let known: &mut Place = files.entry(place.file().to_owned()).or_insert(place.clone());
        known.line = place.line;
        let location = underlined(known, &lines[number + 1..]).unwrap_or(place.location());
        match (headline(line, text), all.last_mut()) {
            (Some(diagnostic), _) => all.push(diagnostic.at(location)),
            (None, Some(last)) if !text.starts_with("in the context: ") => {
                // A module's file is no text of the user's, and may be a temporary one.
                let location = Some(location).filter(|it| !it.file.ends_with(".mod"));
                last.notes.push((location, text.trim_start_matches("because: ").to_owned()));
            }
            (None, _) => {}
        }
    }
    // A statement that cannot be parsed draws one message for each thing that it might have been.
    let is_guess = |it: &Diagnostic| it.message.starts_with("expected ");
    let line = |it: &Diagnostic| it.location.clone().map(|at| (at.file, at.line));
    all.dedup_by(|next, first| line(next) == line(first) && is_guess(next) && is_guess(first));
    // Flang prints some warnings twice.
    let mut seen = HashSet::new();
    all.retain(|it| seen.insert((it.message.clone(), line(it), it.location.as_ref().map(|at| at.column))));
    all.retain(|it| it.is_error() || !it.message.contains(GENERATED) && !it.message.starts_with("missing space"));
    for diagnostic in &mut all {
        diagnostic.message = without_generated_names(&diagnostic.message);
        diagnostic.notes.retain(|(_, note)| !note.contains(GENERATED));
    }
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
