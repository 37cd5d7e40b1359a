//! Scanning one statement's text: strings, brackets, lists, names and designators.

use std::ops::Range;

/// Each byte that is outside strings and Hollerith constants, with its offset.
fn plain_bytes(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, &byte) = (at, bytes.get(at)?);
            at += 1;
            match byte {
                b'"' | b'\'' => {
                    while let Some(&next) = bytes.get(at) {
                        at += 1 + usize::from(next == b'\\');
                        if next == byte {
                            break;
                        }
                    }
                }
                _ => {
                    // Flang counts characters, not bytes.
                    let length = hollerith_length(&bytes[..at]);
                    if length > 0 {
                        at += text[at..].chars().take(length).map(char::len_utf8).sum::<usize>();
                    }
                    return Some((start, byte));
                }
            }
        }
    })
}

/// How many characters follow as a Hollerith constant, if `before` ends with the `nH` of one.
fn hollerith_length(before: &[u8]) -> usize {
    let [start @ .., b'h' | b'H'] = before else { return 0 };
    let (lead, digits) = start.split_at(start.iter().rposition(|it| !it.is_ascii_digit()).map_or(0, |last| last + 1));
    let first_word = &lead[lead.iter().position(u8::is_ascii_alphabetic).unwrap_or(0)..];
    let is_in = |word: &[u8]| first_word.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let starts_operand = match lead.trim_ascii_end().last() {
        Some(b'x' | b'X') => is_in(b"format(") || is_in(b"format "),
        Some(b'*') => is_in(b"data"),
        last => last.is_some_and(|last| b"(,/=".contains(last)),
    };
    str::from_utf8(digits)
        .ok()
        .and_then(|digits| digits.parse::<u16>().ok())
        .filter(|_| starts_operand)
        .map_or(0, usize::from)
}

/// Where each string lies, with its quotes. Strings that touch, as around a doubled quote, are one.
pub fn strings(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut next, mut previous) = (Vec::new(), 0, 0);
    for (at, byte) in plain_bytes(text).chain([(text.len(), 0)]) {
        let is_hollerith = matches!(previous, b'h' | b'H');
        if at > next && !is_hollerith {
            found.push(next..at);
        }
        (next, previous) = (at + 1, byte);
    }
    found
}

/// Applies `change` to each byte outside strings, dropping those for which it has no answer.
fn map_plain(text: &str, change: impl Fn(u8) -> Option<u8>) -> String {
    let (mut changed, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (at, byte) in plain_bytes(text) {
        changed.extend(&text.as_bytes()[copied..at]);
        changed.extend(change(byte));
        copied = at + 1;
    }
    changed.extend(&text.as_bytes()[copied..]);
    String::from_utf8_lossy(&changed).into_owned()
}

pub fn lower(text: &str) -> String {
    map_plain(text, |byte| Some(byte.to_ascii_lowercase()))
}

/// In lower case and with no blanks, outside strings.
pub fn squeeze(text: &str) -> String {
    map_plain(text, |byte| (!byte.is_ascii_whitespace()).then(|| byte.to_ascii_lowercase()))
}

pub fn comment_start(text: &str) -> usize {
    plain_bytes(text).find(|&(_, byte)| byte == b'!').map_or(text.len(), |(at, _)| at)
}

/// The bytes outside strings and brackets. The outermost brackets themselves are among them.
pub fn outer_bytes(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut depth = 0usize;
    plain_bytes(text).filter(move |&(_, byte)| {
        depth = depth.saturating_sub(usize::from(matches!(byte, b')' | b']')));
        let is_outer = depth == 0;
        depth += usize::from(matches!(byte, b'(' | b'['));
        is_outer
    })
}

pub fn bracket_depth(text: &str) -> usize {
    let depths = plain_bytes(text).scan(0usize, |depth, (_, byte)| {
        *depth = (*depth + usize::from(b"([".contains(&byte))).saturating_sub(usize::from(b")]".contains(&byte)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// Splits at each `separator` outside strings and brackets.
pub fn split(text: &str, separator: u8) -> Vec<&str> {
    let ends = outer_bytes(text).filter(|&(_, byte)| byte == separator).map(|(at, _)| at).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end])).collect()
}

/// What is inside the parentheses that `text` starts with, and what follows them.
pub fn parenthesised(text: &str) -> Option<(&str, &str)> {
    let (end, _) = outer_bytes(text).nth(1).filter(|_| text.starts_with('('))?;
    Some((&text[1..end], &text[end + 1..]))
}

/// `code` with `(x)` for each `int(x,kind=8)`.
pub fn without_conversions(code: &str) -> String {
    let mut code = code.to_owned();
    let starts: Vec<_> = code.rmatch_indices("int(").map(|(start, _)| start).collect();
    for start in starts {
        let is_whole_name = !code[..start].bytes().next_back().is_some_and(is_name_byte);
        if let Some((arguments, rest)) = parenthesised(&code[start + "int".len()..]).filter(|_| is_whole_name)
            && let Some(operand) = arguments.strip_suffix(",kind=8")
        {
            code = format!("{}({operand}){rest}", &code[..start]);
        }
    }
    code
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// The name that `text` starts with, which may be empty, and what follows it.
pub fn name(text: &str) -> (&str, &str) {
    let length = text.bytes().take_while(|&byte| is_name_byte(byte)).count();
    text.split_at(if text.starts_with(|c: char| c.is_ascii_digit()) { 0 } else { length })
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name(text).1.is_empty()
}

/// The digits that `text` starts with, and what follows them.
pub fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Where `part`, which is a slice of `text`, starts.
pub fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// One `name(…)…` of a designator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part<'t> {
    pub name: &'t str,
    /// What each pair of parentheses holds: subscripts or arguments, then perhaps a substring's range.
    pub lists: Vec<&'t str>,
    /// The offset just past the name.
    pub name_end: usize,
}

/// The designator or function reference that squeezed `code` starts with, and its length.
pub fn designator(code: &str) -> (Vec<Part<'_>>, usize) {
    let (mut parts, mut rest) = (Vec::new(), code);
    loop {
        let (name, after) = self::name(rest);
        let mut part = Part { name, lists: Vec::new(), name_end: code.len() - after.len() };
        rest = after;
        while let Some((list, after)) = parenthesised(rest).filter(|_| !name.is_empty()) {
            part.lists.push(list);
            rest = after;
        }
        parts.push(part);
        match rest.strip_prefix('%') {
            Some(after) => rest = after,
            None => return (parts, code.len() - rest.len()),
        }
    }
}

/// The first name of a designator or function reference, somewhere in an expression.
#[derive(Clone, Debug)]
pub struct Reference<'t> {
    pub parts: Vec<Part<'t>>,
    pub range: Range<usize>,
    /// What stands before the parentheses, such as `f` or `x(1)%f`, if this is all of one item in them.
    pub argument_of: Option<&'t str>,
}

impl Reference<'_> {
    pub fn name(&self) -> &str {
        self.parts[0].name
    }
}

/// Every reference in squeezed `code`, outer ones first. Argument keywords are left out.
pub fn references(code: &str) -> Vec<Reference<'_>> {
    let bytes = code.as_bytes();
    let (mut found, mut callers, mut word, mut skip_to) = (Vec::new(), Vec::new(), 0..0, 0);
    // Where the latest designator starts; `callers` keeps that for each open bracket.
    let mut start = 0;
    for (at, byte) in plain_bytes(code) {
        match byte {
            _ if at < skip_to => {}
            b'(' | b'[' => callers.push((start, if word.end == at { &code[start..at] } else { "" })),
            b')' | b']' => start = callers.pop().map_or(at, |(start, _)| start),
            b'.' => {
                let letters = bytes[at + 1..].iter().take_while(|it| it.is_ascii_alphabetic()).count();
                let is_operator = letters > 0 && bytes.get(at + 1 + letters) == Some(&b'.');
                let is_exponent = at > 0 && bytes[at - 1].is_ascii_digit();
                skip_to = match (is_operator, is_exponent) {
                    (true, _) => at + letters + 2,
                    (_, true) => at + 1 + name(&code[at + 1..]).0.len(),
                    _ => 0,
                };
            }
            _ if is_name_byte(byte) => {
                word = at..at + bytes[at..].iter().take_while(|&&it| is_name_byte(it)).count();
                skip_to = word.end;
                let (before, after) = (at.checked_sub(1).map(|last| bytes[last]), &code[word.end..]);
                if before != Some(b'%') {
                    start = at;
                }
                let is_keyword = !callers.is_empty() && after.starts_with('=') && !after.starts_with("==");
                if !byte.is_ascii_digit() && before != Some(b'%') && !is_keyword && !after.starts_with(['"', '\'']) {
                    let (parts, length) = designator(&code[at..]);
                    let is_item = matches!(before, Some(b'(' | b',' | b'=' | b'>'))
                        && code[at + length..].starts_with([',', ')']);
                    let argument_of =
                        callers.last().map(|&(_, caller)| caller).filter(|caller| is_item && !caller.is_empty());
                    found.push(Reference { parts, range: at..at + length, argument_of });
                }
            }
            _ => {}
        }
    }
    found
}

/// Those of them that lie in no other.
pub fn outermost_references(code: &str) -> Vec<Reference<'_>> {
    let mut all = references(code);
    all.dedup_by(|next, outer| next.range.start < outer.range.end);
    all
}

/// Replaces the outermost references for which `replacement` has an answer.
pub fn substitute(code: &str, mut replacement: impl FnMut(&Reference) -> Option<String>) -> String {
    let (mut changed, mut copied) = (String::new(), 0);
    for reference in references(code) {
        if reference.range.start >= copied
            && let Some(new) = replacement(&reference)
        {
            changed += &code[copied..reference.range.start];
            changed += &new;
            copied = reference.range.end;
        }
    }
    changed + &code[copied..]
}

/// Replaces the first name of each reference, at any depth, for which `new_name` has an answer.
pub fn rename(code: &str, mut new_name: impl FnMut(&Reference) -> Option<String>) -> String {
    let (mut changed, mut copied) = (String::new(), 0);
    for reference in references(code) {
        if let Some(new) = new_name(&reference) {
            changed.extend([&code[copied..reference.range.start], &new]);
            copied = reference.range.start + reference.name().len();
        }
    }
    changed + &code[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_hollerith_constants_are_left_alone() {
        assert_eq!(squeeze("CALL F('A b''!', 4HX !', N 1)"), "callf('A b''!',4hX !',n1)");
        assert_eq!(split("a=';';b=(/1,2/)", b';'), ["a=';'", "b=(/1,2/)"]);
        assert_eq!(comment_start("x='!' ! y"), 6);
    }

    #[test]
    fn only_the_names_of_entities_are_references() {
        let names = |code| references(code).iter().map(|it| it.name().to_owned()).collect::<Vec<_>>().join(" ");
        assert_eq!(names("a(i)%b(j)=1.e5_dp+2.d0*f(dim=k,mask=x==z'ff').and.1.eq.y"), "a i j f k x y");
        let found = references("g(a,b+1,(c))");
        assert_eq!(found.iter().map(|it| it.argument_of).collect::<Vec<_>>(), [None, Some("g"), None, None]);
    }
}
