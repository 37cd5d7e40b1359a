//! From the output of `flang -E` to whole statements and directives, and back to text.
//!
//! The preprocessor has already turned both source forms into one: comments are gone, sentinels start with `!$`, and
//! lines continue with `&`. Only the meaning of blanks still differs. In strings, a backslash starts an escape.

pub mod cuda;
mod format;
mod include;
pub mod options;
mod place;
mod simd;
pub mod text;

use std::fmt::Write;

use ferry_directive::{Dialect, Standard};

pub use self::format::encode;
pub use self::place::Place;
pub use self::simd::only_simd;
use crate::{Outcome, Request};

#[derive(Clone, Debug, Default)]
pub struct Statement {
    pub place: Place,
    pub label: Option<u32>,
    /// What is written out again, without the label.
    pub text: String,
    /// The same in lower case and with no blanks, outside strings. It is empty for a directive of Flang's own.
    pub code: String,
    /// Identifies the scope that its names are looked up in.
    pub anchor: usize,
    /// Its position among the lines that were parsed.
    pub number: usize,
}

impl Statement {
    /// A statement that takes this one's place.
    pub fn replaced(&self, code: impl Into<String>) -> Self {
        let code = code.into();
        Self { text: code.clone(), code: text::squeeze(&code), ..self.clone() }
    }

    /// A statement that is added beside this one.
    pub fn beside(&self, code: impl Into<String>) -> Self {
        Self { label: None, ..self.replaced(code) }
    }

    pub fn labelled_text(&self) -> String {
        self.label.map_or_else(|| self.text.clone(), |label| format!("{label} {}", self.text))
    }
}

#[derive(Clone, Debug)]
pub enum Line {
    Statement(Statement),
    /// The text follows the sentinel, and is in lower case outside strings.
    Directive {
        place: Place,
        standard: Standard,
        text: String,
    },
}

impl Line {
    pub fn statement(&self) -> Option<&Statement> {
        if let Self::Statement(statement) = self { Some(statement) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sentinel {
    None,
    /// `!$`, or nvfortran's `!@acc`. With no standard, its `!@cuf`.
    Conditional(Option<Standard>),
    Directive(Standard),
    Compiler,
}

fn sentinel(line: &str) -> Option<(Sentinel, &str)> {
    let line = line.trim_start();
    const SENTINELS: [(&str, Sentinel); 6] = [
        ("!$omp", Sentinel::Directive(Standard::OpenMp)),
        ("!$acc", Sentinel::Directive(Standard::OpenAcc)),
        ("!dir$", Sentinel::Compiler),
        ("!$", Sentinel::Conditional(Some(Standard::OpenMp))),
        ("!@acc", Sentinel::Conditional(Some(Standard::OpenAcc))),
        ("!@cuf", Sentinel::Conditional(None)),
    ];
    for (word, kind) in SENTINELS {
        let Some((start, rest)) = line.split_at_checked(word.len()) else { continue };
        let is_longer = matches!(kind, Sentinel::Conditional(_)) && rest.starts_with(|c: char| c.is_ascii_alphabetic());
        if start.eq_ignore_ascii_case(word) && !is_longer {
            return Some((kind, rest));
        }
    }
    (!line.is_empty() && !line.starts_with('!')).then_some((Sentinel::None, line))
}

/// Follows `#line "FILE" N`, `#line N` or `# N "FILE"`.
fn follow_marker(marker: &str, next: &mut Place) {
    let mut parts = marker.trim_start_matches("line").split('"');
    let (before, file, after) = (parts.next(), parts.next(), parts.next());
    if let Some(file) = file {
        *next = Place::new(file.trim_start_matches("./"), next.line);
    }
    let number = [before, after].into_iter().flatten().find_map(|part| part.split_whitespace().next()?.parse().ok());
    next.line = number.unwrap_or(next.line);
}

/// The bytes as text. One that is not UTF-8 can only be in a string, so it becomes an escape.
fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:03o}"));
    }
    text
}

/// The statements, and the directives of the models that are on.
pub fn read(request: &Request) -> Outcome<Vec<Line>> {
    include::expand(request, lines_of(request, request.preprocessed)?, 0)
}

fn lines_of(request: &Request, preprocessed: &[u8]) -> Outcome<Vec<Line>> {
    let preprocessed = decode(preprocessed);
    let mut next = Place::new(&request.source.to_string_lossy(), 1);
    let (mut lines, mut open) = (Vec::new(), None::<(Place, Sentinel, String)>);
    for physical in preprocessed.lines() {
        if let Some(marker) = physical.strip_prefix('#') {
            follow_marker(marker, &mut next);
            continue;
        }
        let place = next.clone();
        next.line += 1;
        if request.has_cuda_flag {
            cuda::refuse_directive(physical, &place)?;
        }
        let is_on = |(kind, _): &(Sentinel, &str)| match kind {
            Sentinel::Conditional(None) => request.has_cuda_flag,
            Sentinel::Conditional(Some(Standard::OpenMp)) | Sentinel::Directive(Standard::OpenMp) => request.openmp,
            Sentinel::Conditional(Some(Standard::OpenAcc)) | Sentinel::Directive(Standard::OpenAcc) => request.openacc,
            Sentinel::None | Sentinel::Compiler => true,
        };
        let Some((kind, rest)) = sentinel(physical).filter(is_on) else { continue };
        // In fixed form, the preprocessor puts no `&` at the end of the line that a conditional one continues.
        let continues =
            matches!(kind, Sentinel::Conditional(_)) && open.is_none() && rest.trim_start().starts_with('&');
        if let Some(Line::Statement(start)) = lines.pop_if(|last| continues && matches!(last, Line::Statement(_))) {
            open = Some((start.place.clone(), kind, start.labelled_text()));
        }
        let (place, kind, mut joined) = match open.take() {
            Some((place, kind, start)) => (place, kind, start + rest.trim_start().strip_prefix('&').unwrap_or(rest)),
            None => (place, kind, rest.to_owned()),
        };
        if rest.contains('!') {
            joined.truncate(text::comment_start(&joined));
        }
        match joined.trim_end().strip_suffix('&') {
            Some(start) => open = Some((place, kind, start.to_owned())),
            None => finish(place, kind, joined.trim(), request.fixed_form, &mut lines),
        }
    }
    if let Some((place, kind, rest)) = open {
        finish(place, kind, rest.trim(), request.fixed_form, &mut lines);
    }
    Ok(lines)
}

/// `use, intrinsic` would find Flang's own `omp_lib`, whose constants are those of another runtime.
fn own_module(statement: &str) -> Option<String> {
    let code = text::squeeze(statement);
    let rest = code.strip_prefix("use,intrinsic::")?;
    ["omp_lib", "omp_lib_kinds", "openacc"].contains(&text::name(rest).0).then(|| format!("use {rest}"))
}

/// A fixed-form directive with its blanks put right, if it cannot be read as it stands but can be then.
fn respaced(written: &str, standard: Standard) -> Option<String> {
    let is_sound = |text: &str| ferry_directive::parse(text, standard, Dialect::Fortran).problems.is_empty();
    match text::squeeze(written) {
        _ if written.starts_with("end") || is_sound(written) => None,
        squeezed if squeezed.starts_with("end") => Some(squeezed),
        squeezed => ferry_directive::separate_keywords(&squeezed, standard).filter(|text| is_sound(text)),
    }
}

fn finish(place: Place, kind: Sentinel, joined: &str, fixed_form: bool, lines: &mut Vec<Line>) {
    match kind {
        Sentinel::Directive(standard) => {
            // In fixed form, a zero after the sentinel marks a first line.
            let text = text::lower(joined.strip_prefix('0').filter(|_| fixed_form).unwrap_or(joined).trim_start());
            let text = fixed_form.then(|| respaced(&text, standard)).flatten().unwrap_or(text);
            lines.push(Line::Directive { place, standard, text });
        }
        Sentinel::Compiler => {
            lines.push(Line::Statement(Statement { place, text: format!("!dir$ {joined}"), ..Statement::default() }));
        }
        Sentinel::None | Sentinel::Conditional(_) => {
            for one in text::split(joined, b';').into_iter().map(str::trim).filter(|one| !one.is_empty()) {
                let rest = one.trim_start_matches(|c: char| c.is_ascii_digit() || c.is_whitespace());
                let label = text::squeeze(&one[..one.len() - rest.len()]).parse().ok();
                let own = own_module(rest);
                let rest = own.as_deref().unwrap_or(rest);
                let code = text::squeeze(rest);
                let text = if fixed_form { code.clone() } else { rest.to_owned() };
                lines.push(Line::Statement(Statement {
                    place: place.clone(),
                    label,
                    text,
                    code,
                    ..Statement::default()
                }));
            }
        }
    }
}

/// Free-form text in which each line keeps its place.
pub fn write(lines: impl IntoIterator<Item = (Place, String)>) -> String {
    let (mut text, mut next) = (String::new(), Place::default());
    for (place, line) in lines {
        if place != next {
            _ = writeln!(text, "# {} \"{}\"", place.line, place.file());
        }
        _ = writeln!(text, "{line}");
        next = place;
        next.line += 1;
    }
    text
}
