//! Finds the strings that a format of `printf` or `scanf` takes, and the numbers that one of `scanf` stores.

use super::libraries::{Effect, READS, Size, WRITES};

/// The part of each conversion between its `%` and its letter, with that letter. It ends where arguments are numbered.
fn conversions(format: &str) -> impl Iterator<Item = (&str, char)> {
    let mut rest = format;
    std::iter::from_fn(move || {
        let after = rest.split_once('%')?.1;
        let end = after.find(|c: char| !c.is_ascii_digit() && !"#-+ '.*hlLqjzt".contains(c))?;
        let letter = after[end..].chars().next().filter(|&letter| letter != '$')?;
        rest = &after[end + letter.len_utf8()..];
        Some((&after[..end], letter))
    })
}

/// `first` is the position of the first argument after the format.
pub fn of_printing(format: &str, first: usize) -> Vec<Effect> {
    let (mut next, mut effects) = (first, Vec::new());
    for (options, letter) in conversions(format).filter(|(_, letter)| !"%m".contains(*letter)) {
        next += options.matches('*').count();
        let size = match options.split_once('.').map(|(_, precision)| precision) {
            None => Size::Text,
            Some("*") => Size::TextUpTo(next - 1),
            Some(digits) => Size::TextOfAtMost(digits.parse().unwrap_or(0)),
        };
        effects.extend((letter == 's' && !options.contains('l')).then_some((next, READS, size)));
        next += 1;
    }
    effects
}

/// It follows the format only as far as that reads numbers.
pub fn of_scanning(format: &str, first: usize) -> Vec<Effect> {
    let stored = conversions(format).filter(|(options, letter)| *letter != '%' && !options.contains('*'));
    let bytes = stored.map_while(|(options, letter)| match (options.trim_start_matches(char::is_numeric), letter) {
        ("", 'd' | 'i' | 'u' | 'x' | 'f' | 'e' | 'g') => Some(4),
        ("l" | "ll" | "z", 'd' | 'i' | 'u' | 'x') | ("l", 'f' | 'e' | 'g') => Some(8),
        _ => None,
    });
    (first..).zip(bytes).map(|(position, bytes)| (position, WRITES, Size::Scanned(position - first, bytes))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_strings_among_other_arguments() {
        let found: Vec<_> =
            of_printing("%% %-8.3f%s %*d %.*s %ls é%.4s %1$s %s", 1).iter().map(|it| (it.0, it.2)).collect();
        assert_eq!(found, [(2, Size::Text), (6, Size::TextUpTo(5)), (8, Size::TextOfAtMost(4))]);
    }
}
