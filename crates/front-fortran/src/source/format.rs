//! The text of a `format` statement is the one place where Flang heeds no escape, even under `-fbackslash`.
//!
//! ```text
//! 10 format('\260C \\ s')   =>   10 format('°C ',1h\,' s')      with the degree sign as the one byte that it was
//! ```

use super::text::{digits, outer_bytes, parenthesised, strings};

/// The bytes of rewritten text, as Flang must read them.
pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let mut copied = 0;
        if line.contains('\\') && is_format(line) {
            for string in strings(line) {
                bytes.extend(line[copied..string.start].bytes());
                unescape(line[string.clone()].as_bytes(), &mut bytes);
                copied = string.end;
            }
        }
        bytes.extend(line[copied..].bytes());
    }
    bytes
}

fn is_format(line: &str) -> bool {
    let (label, rest) = digits(line.trim());
    let start = outer_bytes(rest).find(|&(_, byte)| byte == b'(').map_or(0, |(at, _)| at);
    let is_all = parenthesised(&rest[start..]).is_some_and(|(_, after)| after.is_empty());
    !label.is_empty() && rest[..start].trim().eq_ignore_ascii_case("format") && is_all
}

/// `string` has its quotes.
fn unescape(mut string: &[u8], bytes: &mut Vec<u8>) {
    let quote = string[0];
    loop {
        string = match string {
            [] => return,
            // In a string, a backslash would still hide a quote after it from Flang's scanner.
            [b'\\', b'\\', rest @ ..] => {
                bytes.extend([&[quote][..], br",1h\,", &[quote]].concat());
                rest
            }
            [b'\\', high @ b'2'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', rest @ ..] => {
                bytes.push((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'));
                rest
            }
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_strings_of_a_format_lose_their_escapes() {
        assert_eq!(encode(r"10 format('\260\\',4h\260)"), b"10 format('\xb0',1h\\,'',4h\\260)");
        assert_eq!(encode(r"10 format(1)='\260'"), br"10 format(1)='\260'");
    }
}
