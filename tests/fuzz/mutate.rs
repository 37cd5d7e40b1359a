//! Damages the test programs as a careless edit might, mostly in ways that get past the directive parser.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use fastrand::Rng;
use ferry_directive::{Dialect, Standard};
use ferry_tests::{compiler_for, sources_in};

const ODD_TOKENS: [&str; 24] = [
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    "::",
    "*",
    "-1",
    "0",
    "2",
    "1.5",
    "\"s\"",
    "'",
    "99999999999999999999",
    "%",
    "&",
    "\\",
    "é",
    "\0",
    "this",
    "\n",
];

pub struct Source {
    pub path: PathBuf,
    lines: Vec<String>,
}

/// A line that holds a whole directive.
#[derive(Clone, Copy)]
pub struct DirectiveLine<'a> {
    /// Up to the end of the sentinel.
    head: &'a str,
    pub text: &'a str,
    pub standard: Standard,
    pub dialect: Dialect,
}

impl<'a> DirectiveLine<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let sentinels = ["#pragma omp ", "#pragma acc ", "!$omp ", "!$acc "];
        let sentinel = sentinels.into_iter().find(|sentinel| line.trim_start().starts_with(sentinel))?;
        let (head, text) = line.split_at(line.find(sentinel)? + sentinel.len());
        let standard = if sentinel.contains("omp") { Standard::OpenMp } else { Standard::OpenAcc };
        let dialect = if sentinel.starts_with('!') { Dialect::Fortran } else { Dialect::Cxx };
        (!text.ends_with(['&', '\\'])).then_some(Self { head, text, standard, dialect })
    }
}

/// Words, numbers and single other characters, without blanks.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut found: Vec<Range<usize>> = Vec::new();
    for (at, c) in text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        match found.last_mut() {
            Some(last) if last.end == at && is_word(c) && text[..at].ends_with(is_word) => last.end += c.len_utf8(),
            _ => found.push(at..at + c.len_utf8()),
        }
    }
    found
}

/// The parts of a directive between blanks that are outside brackets: the words of its name, and its clauses.
fn parts(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_break = |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ' ' && depth == 0
    };
    text.split(is_break).filter(|part| !part.is_empty()).collect()
}

pub struct Corpus(Vec<Source>);

impl Corpus {
    pub fn read() -> Self {
        let read = |path: PathBuf| {
            let lines =
                String::from_utf8_lossy(&fs::read(&path).expect("it is readable")).lines().map(String::from).collect();
            Source { path, lines }
        };
        let has_directive = |source: &Source| source.lines.iter().any(|line| DirectiveLine::of(line).is_some());
        Self(
            ["tests/programs", "tests/diagnostics"]
                .into_iter()
                .flat_map(sources_in)
                .map(read)
                .filter(has_directive)
                .collect(),
        )
    }

    pub fn directives(&self) -> Vec<DirectiveLine<'_>> {
        self.0.iter().flat_map(|source| &source.lines).filter_map(|line| DirectiveLine::of(line)).collect()
    }

    /// A damaged copy of a file in the language that `compiler` is for.
    pub fn mutant(&self, rng: &mut Rng, compiler: &str) -> (&Source, String) {
        let sources: Vec<_> = self.0.iter().filter(|source| compiler_for(&source.path) == Some(compiler)).collect();
        let source = rng.choice(sources).expect("there are programs in each language");
        let (mut lines, donors) = (source.lines.clone(), self.directives());
        for _ in 0..rng.usize(1..3) {
            damage_file(rng, &mut lines, &donors);
        }
        (source, lines.join("\n") + "\n")
    }
}

fn damage_file(rng: &mut Rng, lines: &mut Vec<String>, donors: &[DirectiveLine]) {
    let directives: Vec<_> = (0..lines.len()).filter(|&at| DirectiveLine::of(&lines[at]).is_some()).collect();
    let Some(at) = rng.choice(directives) else { return };
    let near = |rng: &mut Rng| rng.usize(at.saturating_sub(6)..lines.len().min(at + 7));
    let (other, next) = (near(rng), (at + 1).min(lines.len() - 1));
    let nearby = lines[at.saturating_sub(12)..lines.len().min(at + 8)].join(" ");
    let own = DirectiveLine::of(&lines[at]).expect("it was chosen as one");
    let alike: Vec<_> =
        donors.iter().filter(|it| (it.standard, it.dialect) == (own.standard, own.dialect)).copied().collect();
    let may_be_malformed = rng.u8(..10) == 0;
    let is_wanted = |text: &String| {
        let is_valid = || ferry_directive::parse(text, own.standard, own.dialect).problems.is_empty();
        text != own.text && (may_be_malformed || is_valid())
    };
    let changed = (0..200).map(|_| damage_directive(rng, own.text, &alike, &nearby)).find(is_wanted);
    let changed = format!("{}{}", own.head, changed.unwrap_or_default());
    match rng.u8(..20) {
        0 => drop(lines.remove(at)),
        1 => drop(lines.remove(other)),
        2 => lines.swap(at, other),
        3 => lines.insert(rng.usize(..=lines.len()), changed),
        4..7 => lines.insert(other, changed),
        7..10 => lines[next] = damage_tokens(rng, &lines[next], &nearby),
        _ => lines[at] = changed,
    }
}

/// Mixes a directive with another, whose variables are renamed to words of `nearby`, or damages its tokens.
pub fn damage_directive(rng: &mut Rng, text: &str, donors: &[DirectiveLine], nearby: &str) -> String {
    let donor = donors[rng.usize(..donors.len())].text;
    let donor = renamed(rng, donor, nearby);
    let (mut own, given) = (parts(text), parts(&donor));
    let clauses = |parts: &[&str]| parts.iter().position(|part| part.contains('(')).unwrap_or(parts.len());
    match rng.u8(..8) {
        0 => donor.clone(),
        1 => [&given[..clauses(&given)], &own[clauses(&own)..]].concat().join(" "),
        2 if !own.is_empty() => {
            own.remove(rng.usize(..own.len()));
            own.join(" ")
        }
        3..6 => [own, given.last().copied().into_iter().collect()].concat().join(" "),
        _ => damage_tokens(rng, text, nearby),
    }
}

/// Replaces the short names inside brackets, which are seldom keywords.
fn renamed(rng: &mut Rng, text: &str, nearby: &str) -> String {
    let is_name =
        |word: &str| word.starts_with(char::is_alphabetic) && word.len() <= 3 && !["to", "in", "out"].contains(&word);
    let names: Vec<_> = tokens(nearby).into_iter().map(|token| &nearby[token]).filter(|word| is_name(word)).collect();
    let mut result = text.to_owned();
    for token in tokens(text).into_iter().rev() {
        let is_inside = text[..token.start].matches('(').count() > text[..token.start].matches(')').count();
        if let Some(name) = rng.choice(&names).filter(|_| is_inside && is_name(&text[token.clone()])) {
            result.replace_range(token, name);
        }
    }
    result
}

fn damage_tokens(rng: &mut Rng, text: &str, nearby: &str) -> String {
    let Some(token) = rng.choice(tokens(text)) else { return text.to_owned() };
    let odd = ODD_TOKENS[rng.usize(..ODD_TOKENS.len())];
    let word = rng.choice(tokens(nearby)).map_or(odd, |token| &nearby[token]);
    let (before, old, after) = (&text[..token.start], &text[token.clone()], &text[token.end..]);
    match rng.u8(..8) {
        0 => [before, after].concat(),
        1 => before.to_owned(),
        2 => [before, old, odd, after].concat(),
        3 => [before, odd, after].concat(),
        _ => [before, word, after].concat(),
    }
}
