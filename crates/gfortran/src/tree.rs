//! The syntax of a gfortran module file: nested lists of words and quoted strings.

use crate::{Reason, Result};

pub const DAMAGED: Reason = "cannot be read: the module file is damaged";
/// Lists may be nested this deep. Only long expressions come near 20.
const DEEPEST: usize = 200;

pub enum Node<'a> {
    /// A number, a keyword, or what is between a string's quotes.
    Word(&'a str),
    List(Vec<Node<'a>>),
}

/// The whole text, as a list.
pub fn parse(mut text: &str) -> Result<Node<'_>> {
    let (mut outer, mut items) = (Vec::new(), Vec::new());
    loop {
        text = text.trim_ascii_start();
        let length = match text.as_bytes().first() {
            None if outer.is_empty() => return Ok(Node::List(items)),
            None => return Err(DAMAGED),
            Some(b'(') if outer.len() == DEEPEST => return Err(DAMAGED),
            Some(b'(') => {
                outer.push(std::mem::take(&mut items));
                1
            }
            Some(b')') => {
                let list = std::mem::replace(&mut items, outer.pop().ok_or(DAMAGED)?);
                items.push(Node::List(list));
                1
            }
            Some(b'\'') => {
                // A doubled quote reads as the end of one string and the start of the next.
                let mut end = 0;
                while text[end..].starts_with('\'') {
                    end += text[end + 1..].find('\'').ok_or(DAMAGED)? + 2;
                }
                items.push(Node::Word(&text[1..end - 1]));
                end
            }
            Some(_) => {
                let end = text.bytes().position(|c| matches!(c, b'(' | b')') || c.is_ascii_whitespace());
                let end = end.unwrap_or(text.len());
                items.push(Node::Word(&text[..end]));
                end
            }
        };
        text = &text[length..];
    }
}

impl<'a> Node<'a> {
    /// Nothing for a word.
    pub fn items(&self) -> &[Node<'a>] {
        match self {
            Node::List(items) => items,
            Node::Word(_) => &[],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.items().is_empty()
    }

    pub fn at(&self, index: usize) -> Result<&Node<'a>> {
        self.items().get(index).ok_or(DAMAGED)
    }

    pub fn text(&self) -> Result<&'a str> {
        match self {
            Node::Word(word) => Ok(word),
            Node::List(_) => Err(DAMAGED),
        }
    }

    pub fn word(&self, index: usize) -> Result<&'a str> {
        self.at(index)?.text()
    }

    /// The words among its items from `start` on.
    pub fn words(&self, start: usize) -> impl Iterator<Item = &'a str> {
        self.items().iter().skip(start).filter_map(|item| item.text().ok())
    }
}
