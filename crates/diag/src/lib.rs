//! Messages at the user's own file, line and column.
//!
//! Every stage of the compiler returns [`Diagnostic`]s as data; only the driver prints them.

mod prefixes;

pub use prefixes::Prefixes;

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

/// A place in a source file. Lines and byte columns count from 1; column 0 means the whole line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// How many bytes to underline.
    pub width: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column > 0 { write!(f, ":{}", self.column) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub location: Option<Location>,
    /// The `NAME` of the `-Wno-NAME` that silences a warning.
    pub option: Option<String>,
    pub notes: Vec<(Option<Location>, String)>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, message: message.into(), location: None, option: None, notes: Vec::new(), hint: None }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(option: &str, message: impl Into<String>) -> Self {
        Self { option: Some(option.to_owned()), ..Self::new(Severity::Warning, message) }
    }

    pub fn remark(message: impl Into<String>) -> Self {
        Self::new(Severity::Remark, message)
    }

    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.location = location.into();
        self
    }

    pub fn note(mut self, location: impl Into<Option<Location>>, message: impl Into<String>) -> Self {
        self.notes.push((location.into(), message.into()));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The text to print, with the source lines quoted from their files.
    pub fn render(&self, colour: bool) -> String {
        let (level, title) = match (self.severity, &self.option) {
            (Severity::Remark, _) => (Level::INFO.with_name("remark"), self.message.clone()),
            (Severity::Warning, Some(option)) => (Level::WARNING, format!("{} [-W{option}]", self.message)),
            (Severity::Warning, None) => (Level::WARNING, self.message.clone()),
            (Severity::Error, _) => (Level::ERROR, self.message.clone()),
        };
        let mut report = vec![quote(Group::with_title(level.primary_title(title)), self.location.as_ref())];
        for (location, message) in &self.notes {
            report.push(quote(Group::with_title(Level::NOTE.primary_title(message)), location.as_ref()));
        }
        report.extend(self.hint.iter().map(|hint| Group::with_title(Level::HELP.primary_title(hint))));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&report) + "\n"
    }
}

/// The lines of a source file, without their endings; none if it cannot be read.
pub fn source_lines(file: &str) -> Vec<String> {
    let bytes = std::fs::read(file).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
}

fn quote<'a>(group: Group<'a>, location: Option<&'a Location>) -> Group<'a> {
    let Some(location) = location else { return group };
    let Some(text) = source_lines(&location.file).into_iter().nth((location.line as usize).wrapping_sub(1)) else {
        return group.element(Origin::path(&location.file).line(location.line as usize));
    };
    let span = match location.column as usize {
        0 => text.len() - text.trim_start().len()..text.trim_end().len().max(text.len() - text.trim_start().len()),
        column => {
            let start = text.floor_char_boundary(column - 1);
            start..text.ceil_char_boundary(start + location.width.max(1) as usize)
        }
    };
    let snippet = Snippet::source(text).path(&location.file).line_start(location.line as usize);
    group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
}
