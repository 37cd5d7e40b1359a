//! The parser and model of OpenMP 5.2 and OpenACC 3.3 directives.
//!
//! [`parse`] turns the text after the sentinel (`omp` or `acc`) into a [`Directive`] and checks the restrictions that
//! need no types. This crate knows no files, no LLVM and no types: expressions and type names of the base language
//! are only delimited, as [`Span`]s into the directive's text.

mod model;

pub use model::*;

/// The result of [`parse`]. Every problem is an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsed {
    /// `None` if the directive's name or argument could not be read. Clauses that could not be read are left out.
    pub directive: Option<Directive>,
    pub problems: Vec<Problem>,
}

/// Parses `text`, which follows the sentinel and has its macros expanded and its continuation lines joined.
pub fn parse(text: &str, _standard: Standard, _dialect: Dialect) -> Parsed {
    Parsed { directive: None, problems: vec![Problem::new(Span::new(0, text.len()), "directives cannot be read yet")] }
}
