//! Constants, from gfortran's notation to that of Flang's module files. An expression is a list of its sort, its type,
//! its rank and then its value.

use crate::file::Object;
use crate::translate::Translator;
use crate::tree::{DAMAGED, Node};
use crate::{Reason, Result};

const UNREADABLE: Reason = "has a value that Ferry cannot translate";

/// The digits, if the expression is an integer constant.
pub fn integer<'a>(expression: &Node<'a>) -> Option<&'a str> {
    expression.word(3).ok().filter(|_| expression.word(0) == Ok("CONSTANT"))
}

impl<'a> Translator<'a, '_> {
    pub fn constant(&mut self, expression: &'a Node<'a>) -> Result<String> {
        let (type_spec, value) = (expression.at(1)?, expression.at(3).or(Err(UNREADABLE))?);
        let kind = type_spec.word(1)?;
        Ok(match (expression.word(0)?, type_spec.word(0)?) {
            ("CONSTANT", "INTEGER") => format!("{}_{kind}", value.text()?),
            ("CONSTANT", "LOGICAL") => format!(".{}._{kind}", value.text()? != "0"),
            ("CONSTANT", "REAL") => real(value.text()?, kind).ok_or(UNREADABLE)?,
            ("CONSTANT", "COMPLEX") => {
                let part = |index| real(expression.word(index)?, kind).ok_or(UNREADABLE);
                format!("({},{})", part(3)?, part(4)?)
            }
            ("CONSTANT", "CHARACTER") if kind == "1" => string(expression.word(4)?).ok_or(DAMAGED)?,
            ("ARRAY", _) if !value.is_empty() => {
                let elements = value.items().iter().map(|element| self.constant(element.at(0)?));
                let list = elements.collect::<Result<Vec<_>>>()?.join(",");
                match &expression.at(4)?.words(0).collect::<Vec<_>>()[..] {
                    [] | [_] => format!("[{list}]"),
                    extents => format!("reshape([{list}],[{}])", extents.join(",")),
                }
            }
            ("STRUCTURE", "DERIVED") if !self.file.symbol(kind)?.module.starts_with('_') => {
                let mut given = Vec::new();
                for (component, element) in self.file.symbol(kind)?.components.iter().zip(value.items()) {
                    if !element.at(0)?.is_empty() {
                        given.push(format!(
                            "{}={}",
                            Object::component(component)?.name,
                            self.constant(element.at(0)?)?
                        ));
                    }
                }
                format!("{}({})", self.entity(kind)?, given.join(","))
            }
            _ => return Err(UNREADABLE),
        })
    }
}

/// From `-0.1a8@2`, which is hexadecimal digits and a power of 16.
fn real(text: &str, kind: &str) -> Option<String> {
    let (sign, text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let (digits, power) = text.strip_prefix("0.")?.split_once('@')?;
    let fraction = u64::from_str_radix(digits, 16).ok()? as f64 / 16f64.powi(digits.len() as i32);
    // In two steps, since 16 to the whole power may be out of range.
    let half = 4f64.powi(power.parse().ok()?);
    let value = sign * fraction * half * half;
    match kind {
        "4" => Some(format!("{:e}_4", value as f32)),
        "8" => Some(format!("{value:e}_8")),
        _ => None,
    }
}

/// gfortran doubles quotes and backslashes, and writes other odd characters as `\U` and eight digits.
fn string(text: &str) -> Option<String> {
    let (mut rest, mut literal) = (text, String::new());
    while let Some(first) = rest.bytes().next() {
        let (byte, length) = match rest.strip_prefix("\\U") {
            Some(code) => (u8::from_str_radix(code.get(..8)?, 16).ok()?, 10),
            None => (first, if matches!(first, b'\\' | b'\'') { 2 } else { 1 }),
        };
        literal += &if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("\\{byte:03o}") };
        rest = rest.get(length..)?;
    }
    Some(format!("\"{literal}\""))
}

#[cfg(test)]
mod tests {
    #[test]
    fn reals_are_exact_at_the_ends_of_their_range() {
        let read = |text| super::real(text, "8").unwrap().strip_suffix("_8").unwrap().parse::<f64>().unwrap();
        assert_eq!(read("0.fffffffffffff8@256"), f64::MAX);
        assert_eq!(read("0.40000000000000@-255"), f64::MIN_POSITIVE);
        assert_eq!(read("-0.1999999999999a@0"), -0.1);
        assert_eq!(super::real("@Inf@", "8"), None);
    }
}
