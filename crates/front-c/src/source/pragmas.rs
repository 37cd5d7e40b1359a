//! Finds the directives in preprocessed text, as pragmas or as C++ attributes.

use std::ops::Range;

use ferry_directive::Standard;

use super::{Token, outer_tokens, tokens};

pub struct Pragma {
    pub standard: Standard,
    /// What follows the sentinel.
    pub text: String,
    /// What it occupies in the source.
    pub range: Range<usize>,
}

pub fn find_pragmas(text: &str) -> Vec<Pragma> {
    let mut found = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let mut end = text[at..].find('\n').map_or(text.len(), |length| at + length);
        let line = &text[at..end];
        if let Some(rest) = line.trim_start().strip_prefix("#pragma ") {
            found.extend(pragma(rest, at..end));
        } else if line.contains("[[") || line.contains("R\"") {
            end = end.max(scan_code(text, at..end, &mut found));
        }
        at = text.ceil_char_boundary(end + usize::from(text[end..].starts_with('\n')));
    }
    found
}

fn pragma(rest: &str, range: Range<usize>) -> Option<Pragma> {
    let sentinel = tokens(rest, 0..rest.len()).next()?;
    let standard = match sentinel.text {
        "omp" => Standard::OpenMp,
        "acc" => Standard::OpenAcc,
        _ => return None,
    };
    Some(Pragma { standard, text: rest[sentinel.end()..].trim().to_owned(), range })
}

/// Collects the attributes that start in `line`. Returns where its last token ends, which for a raw string or an
/// attribute may be lines later.
fn scan_code(text: &str, line: Range<usize>, found: &mut Vec<Pragma>) -> usize {
    let mut end = line.start;
    for token in tokens(text, line) {
        if token.start >= end {
            end = attribute(text, token, found).unwrap_or(token.end());
        }
    }
    end
}

/// `[[omp::directive(…)]]`, `[[omp::sequence(…)]]`, or either after `using omp:`. Returns its end.
fn attribute(text: &str, open: Token, found: &mut Vec<Pragma>) -> Option<usize> {
    let head = text[open.start..].strip_prefix("[[").map(|_| open.start + 2)?;
    let mut words = tokens(text, head..text.len()).map(|token| token.text).skip_while(|&word| word == "using");
    words.next().filter(|&word| word == "omp")?;
    let close = outer_tokens(text, open.start..text.len()).nth(1)?;
    let mut range = open.start..close.end();
    let mut at = head;
    while let Some(name) = tokens(text, at..close.start).find(|token| token.text == "directive") {
        let mut brackets = outer_tokens(text, name.end()..close.start);
        let (left, right) = (brackets.next()?, brackets.next()?);
        let lines = text.get(left.end()..right.start)?.lines().filter(|line| !line.starts_with('#'));
        let directive = lines.collect::<Vec<_>>().join(" ").trim().to_owned();
        found.push(Pragma { standard: Standard::OpenMp, text: directive, range: range.clone() });
        range.start = range.end;
        at = right.end();
    }
    Some(close.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_both_spellings_but_not_text_in_strings() {
        let text = "#pragma omp for\nauto s = R\"(\n#pragma omp task\n)\";\n#pragma ompx a\n\
                    [[using omp: sequence(directive(parallel),\n directive(single nowait))]] f(a[[]{return 0;}()]);\n\
                    #pragma acc wait(1)\n";
        let found: Vec<_> = find_pragmas(text).into_iter().map(|pragma| pragma.text).collect();
        assert_eq!(found, ["for", "parallel", "single nowait", "wait(1)"]);
    }
}
