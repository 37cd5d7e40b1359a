//! Tests of the directive parser, through its public interface.

mod errors;
mod fortran;
mod model;
mod nesting;
mod properties;

use ferry_directive::{Dialect, Directive, Parsed, Standard, parse};

fn read(line: &str) -> (Parsed, &str) {
    read_in(line, Dialect::Cxx)
}

/// Parses a line that starts with its sentinel; also returns the text that the spans point into.
fn read_in(line: &str, dialect: Dialect) -> (Parsed, &str) {
    let (sentinel, text) = line.split_at(3);
    let standard = if sentinel == "acc" { Standard::OpenAcc } else { Standard::OpenMp };
    (parse(text, standard, dialect), text)
}

fn valid(line: &str) -> (Directive, &str) {
    let (parsed, text) = read(line);
    assert_eq!(parsed.problems, [], "{line}");
    (parsed.directive.unwrap(), text)
}
