//! Fortran's tokens, list items and reduction operators.

use super::lex::{TokenKind, in_word};
use super::{Cursor, Result, one_of};
use crate::model::*;

const PAIRS: [&str; 6] = ["::", "==", "/=", "<=", ">=", "=>"];

pub const REDUCTION_OPS: [(&str, ReductionOp); 12] = [
    ("+", ReductionOp::Add),
    ("-", ReductionOp::Subtract),
    ("*", ReductionOp::Multiply),
    ("max", ReductionOp::Max),
    ("min", ReductionOp::Min),
    ("iand", ReductionOp::BitAnd),
    ("ior", ReductionOp::BitOr),
    ("ieor", ReductionOp::BitXor),
    (".and.", ReductionOp::And),
    (".or.", ReductionOp::Or),
    (".eqv.", ReductionOp::Eqv),
    (".neqv.", ReductionOp::Neqv),
];

/// The offset of the first token at or after `start`.
pub fn skip_blanks(text: &str, start: usize) -> usize {
    let rest = text[start..].trim_start();
    if rest.starts_with('!') { text.len() } else { text.len() - rest.len() }
}

/// The kind and length of the token that starts `rest`; `None` for a string that does not end.
pub fn measure(rest: &str) -> Option<(TokenKind, usize)> {
    let word = rest.find(|letter| !in_word(letter)).unwrap_or(rest.len());
    Some(match rest.chars().next()? {
        quote @ ('\'' | '"') => (TokenKind::String, string(rest, quote)?),
        '0'..='9' => (TokenKind::Constant, word),
        _ if word > 0 => (TokenKind::Word, word),
        _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (TokenKind::Punctuation, 2),
        _ => (TokenKind::Punctuation, dotted_operator(rest).unwrap_or(1)),
    })
}

/// A quote is doubled to stand for itself.
fn string(rest: &str, quote: char) -> Option<usize> {
    let mut end = 0;
    while rest[end..].starts_with(quote) {
        end += rest[end + 1..].find(quote)? + 2;
    }
    Some(end)
}

/// The length of the `.letters.` that starts `rest`.
fn dotted_operator(rest: &str) -> Option<usize> {
    let after = rest.strip_prefix('.')?;
    let letters = after.find(|letter: char| !letter.is_ascii_alphabetic())?;
    (letters > 0 && after[letters..].starts_with('.')).then_some(letters + 2)
}

/// An operator, an intrinsic's name, or the name or `.operator.` of a `declare reduction`.
pub fn reduction_op(input: Cursor) -> Result<ReductionOp> {
    let written = input.peek();
    input.whole(|rest| {
        let built_in = REDUCTION_OPS.into_iter().find(|(spelling, _)| *spelling == written).map(|(_, op)| op);
        let is_named = rest.at(TokenKind::Word) || dotted_operator(written).is_some();
        let op = built_in.or_else(|| is_named.then(|| ReductionOp::Named(written.to_owned()))).ok_or_else(|| {
            let known = one_of(REDUCTION_OPS.map(|(spelling, _)| spelling));
            rest.expected("a reduction operator").hint(format!("use {known}"))
        })?;
        rest.skip();
        Ok(op)
    })
}

/// `/ name /`, or `name` followed by any number of `% name` and `(subscript, …)`
pub fn item(mut input: Cursor) -> Result<Item> {
    let span = input.span();
    if input.eat("/") {
        let root = Root::Common(input.word()?.text);
        return input.exactly("/").map(|()| Item { span, root, root_span: span, steps: Vec::new() });
    }
    let name = input.word().map_err(|_| input.expected("a variable"))?;
    let mut steps = Vec::new();
    while !input.is_empty() {
        let kind = if input.eat("%") {
            StepKind::Member(input.word()?)
        } else if let Some(inside) = input.group("(") {
            StepKind::Subscripts(inside.list(subscript)?)
        } else {
            let problem = input.expected("`,` or the end of the list");
            return Err(if input.peek() == "[" {
                problem.hint("a section is written `array(lower:upper)`")
            } else {
                problem
            });
        };
        steps.push(Step { kind, end: input.since(span.start).end });
    }
    Ok(Item { span, root: Root::Name(name.text), root_span: name.span, steps })
}

/// `index` or `[lower] : [upper] [: stride]`
fn subscript(mut input: Cursor) -> Result<Subscript> {
    let span = input.span();
    if let Some(lower) = input.before("::") {
        return Ok(Subscript::Triplet { lower: lower.optional_expr()?, upper: None, stride: Some(input.expr()?) });
    }
    let (lower, upper, stride) = match input.split(":")[..] {
        [index] => return index.expr().map(Subscript::Index),
        [lower, upper] => (lower, upper, None),
        [lower, upper, stride] => (lower, upper, Some(stride.expr()?)),
        _ => return Err(Problem::new(span, "a section has at most three parts: `lower:upper:stride`")),
    };
    Ok(Subscript::Triplet { lower: lower.optional_expr()?, upper: upper.optional_expr()?, stride })
}
