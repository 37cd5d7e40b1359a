//! What one executable statement does. Its expressions are left as squeezed code.

use super::statement::{Assignment, after, assignment, is_specification, keyword, typed};
use crate::source::text::{digits, name, parenthesised, split};

pub enum Action<'t> {
    /// `continue`, `format`, `data` or the like.
    Nothing,
    Assign(Assignment<'t>),
    /// What follows `call`.
    Call(&'t str),
    /// A one-line statement's condition, mask or header, and the statement that it governs.
    If(&'t str, &'t str),
    Where(&'t str, &'t str),
    Forall(&'t str, &'t str),
    /// These two have a construct's name, which may be empty.
    Exit(&'t str),
    Cycle(&'t str),
    Goto(u32),
    /// A computed or assigned `goto`, or an arithmetic `if`. With no labels, it may go to any.
    Branch {
        selector: &'t str,
        labels: Vec<u32>,
    },
    /// These two have an expression, which may be empty.
    Return(&'t str),
    Stop(&'t str),
    /// A statement of input or output, or one that allocates or frees.
    Listed {
        verb: &'static str,
        /// What stands in its parentheses, each with its keyword.
        controls: Vec<(Option<&'t str>, &'t str)>,
        /// What is read or written.
        items: Vec<&'t str>,
    },
    Other,
}

const VERBS: [&str; 14] = [
    "allocate",
    "deallocate",
    "nullify",
    "read",
    "write",
    "print",
    "open",
    "close",
    "inquire",
    "rewind",
    "backspace",
    "endfile",
    "flush",
    "wait",
];

fn labels(list: &str) -> Vec<u32> {
    list.split(',').filter_map(|label| label.parse().ok()).collect()
}

impl<'t> Action<'t> {
    pub fn of(code: &'t str) -> Self {
        if let Some(assigned) = assignment(code) {
            return Self::Assign(assigned);
        }
        let (word, rest) = name(code);
        match (word, parenthesised(rest)) {
            ("if", Some((selector, list))) if !digits(list).0.is_empty() => {
                return Self::Branch { selector, labels: labels(list) };
            }
            ("if", Some((condition, action))) => return Self::If(condition, action),
            ("where", Some((mask, action))) => return Self::Where(mask, action),
            ("forall", Some((header, action))) => return Self::Forall(header, action),
            _ => {}
        }
        let rest = |word: &str| code.strip_prefix(word);
        (rest("call").map(Self::Call))
            .or_else(|| rest("exit").map(Self::Exit))
            .or_else(|| rest("cycle").map(Self::Cycle))
            .or_else(|| rest("goto").map(Self::goto))
            .or_else(|| rest("return").map(Self::Return))
            .or_else(|| rest("stop").or(rest("errorstop")).map(Self::Stop))
            .or_else(|| VERBS.into_iter().find_map(|verb| Some(Self::listed(verb, rest(verb)?))))
            .unwrap_or(if code == "continue" || is_specification(code) { Self::Nothing } else { Self::Other })
    }

    fn goto(rest: &'t str) -> Self {
        if let Some((list, selector)) = parenthesised(rest) {
            return Self::Branch { selector: selector.trim_start_matches(','), labels: labels(list) };
        }
        let (selector, list) = name(rest);
        rest.parse()
            .map_or_else(|_| Self::Branch { selector, labels: labels(list.trim_matches([',', '(', ')'])) }, Self::Goto)
    }

    fn listed(verb: &'static str, rest: &'t str) -> Self {
        let (controls, items) = match parenthesised(rest).filter(|_| verb != "print") {
            Some(lists) => lists,
            None => rest.split_at(split(rest, b',')[0].len()),
        };
        let (ty, controls) = if verb == "allocate" { typed(controls) } else { (None, controls) };
        let controls = split(controls, b',').into_iter().map(keyword).chain(ty.map(|ty| (Some("type"), ty))).collect();
        Self::Listed { verb, controls, items: split(items, b',').into_iter().filter(|item| !item.is_empty()).collect() }
    }

    /// The labels that it may jump to.
    pub fn targets(&self) -> Vec<u32> {
        match self {
            Self::Goto(label) => vec![*label],
            Self::Branch { labels, .. } => labels.clone(),
            Self::If(_, action) => Self::of(action).targets(),
            Self::Call(code) if code.ends_with(')') => {
                let arguments = crate::source::text::designator(code).0.pop().and_then(|mut last| last.lists.pop());
                let items = split(arguments.unwrap_or_default(), b',');
                items.into_iter().filter_map(|item| item.strip_prefix(['*', '&'])?.parse().ok()).collect()
            }
            Self::Listed { controls, .. } => {
                let jumps = controls.iter().filter(|(keyword, _)| matches!(keyword, Some("err" | "end" | "eor")));
                jumps.filter_map(|(_, label)| label.parse().ok()).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The labels that a statement may jump to, or hands to an assigned `goto`.
pub fn labels_named(code: &str) -> Vec<u32> {
    let assigned = after(super::statement::guarded(code).1, "assign").and_then(|rest| digits(rest).0.parse().ok());
    Action::of(code).targets().into_iter().chain(assigned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_jump_names_its_labels() {
        assert_eq!(labels_named("if(x)10,20,30"), [10, 20, 30]);
        assert_eq!(labels_named("if(x)goto(1,2),k"), [1, 2]);
        assert_eq!(labels_named("gotok,(7,8)"), [7, 8]);
        assert_eq!(labels_named("read(5,*,end=99)x"), [99]);
        assert_eq!(labels_named("callt(1)%f(a,*10,&20)"), [10, 20]);
        assert_eq!(labels_named("assign40tok"), [40]);
        assert_eq!(labels_named("goto10=1"), []);
    }
}
