//! `metadirective` and `begin metadirective`.
//!
//! ```c
//! #pragma omp metadirective when(user = {condition(n > 99)}: parallel for) otherwise(simd)
//! LOOP        =>   if (n > 99) { #pragma omp parallel for  LOOP } else { #pragma omp simd  LOOP }
//! ```

use std::ops::Range;

use ferry_directive::{Association, ClauseKind, Directive, Leaf};

use super::Resolver;
use super::choice::{Alternative, Subject};
use crate::Outcome;
use crate::analysis::Construct;

impl<'u> Resolver<'u> {
    pub(super) fn metadirective(&mut self, construct: &'u Construct<'u>) -> Outcome<String> {
        let name = |directive: Option<&Directive>| directive.map_or("nothing".to_owned(), Directive::name);
        let (mut alternatives, mut directives, mut otherwise) = (Vec::new(), Vec::new(), None);
        for kind in construct.directive.kinds() {
            if let ClauseKind::When { selector, .. } = kind {
                alternatives.push(Alternative { construct, selector, name: name(kind.variant()) });
                directives.push(kind.variant());
            } else {
                otherwise = kind.variant();
            }
        }
        let body = if construct.directive.has(Leaf::BeginMetadirective) {
            let unended = || self.program.error(construct, "this has no `end metadirective` in the same block");
            construct.body.end..self.matching_end(construct).ok_or_else(unended)?.range().start
        } else {
            construct.body.clone()
        };
        let subject = Subject {
            range: construct.range().start..body.end,
            location: self.program.name_location(construct),
            name: "this metadirective".to_owned(),
            fallback: format!("`{}` (the default)", name(otherwise)),
        };
        let branches = self.choose(&subject, &alternatives, None)?;
        let write = |resolver: &mut Self, chosen: Option<usize>| {
            resolver.variant(construct, chosen.map_or(otherwise, |index| directives[index]), body.clone())
        };
        match &branches[..] {
            // With no braces around it, this can be a `section`, or the loop that another directive governs.
            [only] => write(self, only.chosen),
            _ => self.chain(construct, &branches, |resolver, branch| write(resolver, branch.chosen)),
        }
    }

    fn variant(
        &mut self,
        construct: &'u Construct<'u>,
        directive: Option<&'u Directive>,
        body: Range<usize>,
    ) -> Outcome<String> {
        let is_block = construct.directive.has(Leaf::BeginMetadirective);
        let Some(directive) = directive.filter(|directive| !directive.has(Leaf::Nothing)) else {
            return Ok(if body.is_empty() { "{}".to_owned() } else { self.statements(body) });
        };
        match directive.association() {
            Association::Statement => self.directive(construct, directive, body, is_block),
            Association::LoopNest => self.directive(construct, directive, body, false),
            _ if body.is_empty() => self.directive(construct, directive, body, false),
            // Another variant governs the next statement; after this one, it just runs.
            _ => {
                let alone = self.directive(construct, directive, body.start..body.start, false)?;
                Ok(format!("{{{alone}{}}}", self.statements(body)))
            }
        }
    }

    /// Where the text that `construct` stands for ends.
    pub(super) fn end_of(&self, construct: &'u Construct<'u>) -> usize {
        // An `end` directive leaves only a space.
        self.matching_end(construct).map_or(construct.range().end, |end| end.range().end + 1)
    }

    /// `None` too if `begin` is no `begin metadirective`.
    fn matching_end(&self, begin: &Construct) -> Option<&'u Construct<'u>> {
        let mut depth = 0;
        let end = self.program.constructs[begin.index..].iter().find(|construct| {
            depth += i32::from(construct.directive.has(Leaf::BeginMetadirective));
            depth -= i32::from(construct.directive.has(Leaf::EndMetadirective));
            depth <= 0
        })?;
        (end.index > begin.index && end.scope.range() == begin.scope.range()).then_some(end)
    }
}
