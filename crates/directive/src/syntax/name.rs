//! Directive names, combined ones included (OpenMP 5.2 section 17.3, OpenACC 3.3 section 2.11).

use std::sync::LazyLock;

use super::lex::TokenKind;
use super::{Cursor, Result, nearest, one_of};
use crate::model::Leaf::{self, *};
use crate::model::{Problem, Standard};

/// The most words in a name.
const MAX_WORDS: usize = 6;

/// Every name, with its leaves.
static NAMES: LazyLock<Vec<(String, Vec<Leaf>)>> = LazyLock::new(|| {
    let mut all: Vec<Vec<Leaf>> = Leaf::ALL.iter().map(|&leaf| vec![leaf]).collect();
    let mut next = 0;
    while let Some(outer) = all.get(next).cloned() {
        all.extend(may_follow(&outer).iter().map(|&inner| [&outer[..], &[inner]].concat()));
        next += 1;
    }
    all.retain(|leaves| !leaves.ends_with(&[Distribute, Parallel]));
    let name = |leaves: &[Leaf]| leaves.iter().map(|leaf| leaf.name()).collect::<Vec<_>>().join(" ");
    all.into_iter().map(|leaves| (name(&leaves), leaves)).collect()
});

fn may_follow(outer: &[Leaf]) -> &'static [Leaf] {
    match outer {
        [Target] => &[Teams, Parallel, Simd],
        [.., Teams] => &[Distribute, Loop],
        [.., Distribute] => &[Parallel, Simd],
        [.., Distribute, Parallel] => &[For],
        [Target, Parallel] => &[For, Loop],
        [Parallel] => &[For, Loop, Sections, Masked, Master],
        [.., Masked | Master] => &[Taskloop],
        [.., For | Taskloop] => &[Simd],
        [AccParallel | AccSerial | AccKernels] => &[AccLoop],
        _ => &[],
    }
}

fn names(standard: Standard) -> impl Iterator<Item = (&'static str, &'static [Leaf])> {
    NAMES.iter().filter(move |(_, leaves)| leaves[0].standard() == standard).map(|(name, leaves)| (&**name, &**leaves))
}

/// `start` with one more word of `input` each time, longest first, and what is left after each.
fn phrases<'a>(start: &str, mut input: Cursor<'a>) -> Vec<(String, Cursor<'a>)> {
    let (mut phrase, mut found) = (start.to_owned(), Vec::new());
    while input.at(TokenKind::Word) && found.len() < MAX_WORDS {
        phrase = format!("{phrase} {}", input.peek()).trim_start().to_owned();
        input.skip();
        found.insert(0, (phrase.clone(), input));
    }
    found
}

/// The longest name that is `start` followed by words of `input`, which are taken.
pub fn longest(start: &str, input: &mut Cursor, standard: Standard) -> Option<(&'static str, &'static [Leaf])> {
    phrases(start, *input).into_iter().find_map(|(phrase, rest)| {
        let found = names(standard).find(|(name, _)| *name == phrase)?;
        *input = rest;
        Some(found)
    })
}

/// The name that `start` and the words of `input` are most likely a misspelling of.
pub fn misspelt(start: &str, input: Cursor, standard: Standard) -> Option<&'static str> {
    phrases(start, input).iter().find_map(|(phrase, _)| {
        let name = nearest(phrase, names(standard).map(|(name, _)| name).filter(|name| name.starts_with(start)))?;
        (name != start && strsim::osa_distance(&phrase.to_lowercase(), name) <= 2).then_some(name)
    })
}

/// Takes the directive's name.
pub fn leaves(input: &mut Cursor, standard: Standard) -> Result<Vec<Leaf>> {
    if let Some((_, leaves)) = longest("", input, standard) {
        return Ok(leaves.to_vec());
    }
    if !input.at(TokenKind::Word) {
        return Err(input.expected(&format!("the name of an {} directive", standard.name())));
    }
    let word = input.peek();
    let problem = Problem::new(input.here(), format!("unknown {} directive `{word}`", standard.name()));
    let (other, sentinel) = match standard {
        Standard::OpenMp => (Standard::OpenAcc, "acc"),
        Standard::OpenAcc => (Standard::OpenMp, "omp"),
    };
    let longer: Vec<_> =
        names(standard).map(|(name, _)| name).filter(|name| name.split(' ').next() == Some(word)).collect();
    Err(if let Some((name, _)) = longest("", &mut input.clone(), other) {
        problem.hint(format!("`{name}` is an {} directive, written after `{sentinel}`", other.name()))
    } else if let Some(name) = misspelt("", *input, standard) {
        problem.hint(format!("did you mean `{name}`?"))
    } else if !longer.is_empty() {
        problem.hint(format!("the names that start so are {}", one_of(longer)))
    } else {
        problem
    })
}

/// All of `input`, as the name of a directive that is not combined.
pub fn single_leaf(input: Cursor) -> Result<Leaf> {
    match input.whole(|rest| leaves(rest, Standard::OpenMp))?[..] {
        [leaf] => Ok(leaf),
        _ => Err(Problem::new(input.span(), "a combined directive cannot be named here").hint("name one of its parts")),
    }
}
