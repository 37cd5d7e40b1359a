//! What declarative directives said about the file, and how that reaches the declarations they name.

use std::collections::HashSet;
use std::ops::Range;

use ferry_directive::MemoryOrder;

use crate::analysis::{Construct, Storage, Variable, VariableId};
use crate::clang::{Cursor, Kind};
use crate::rewriter::Rewriter;

#[derive(Default)]
pub struct Declared<'u> {
    /// Variables that devices have their own copies of, by name and by the stretches of text that declare them.
    pub device_variables: HashSet<VariableId>,
    pub device_blocks: Vec<Range<usize>>,
    /// Those of them that are on a device only while they are mapped.
    pub linked_variables: HashSet<VariableId>,
    pub threadprivate: HashSet<VariableId>,
    pub mappers: Vec<&'u Construct<'u>>,
    pub reductions: Vec<&'u Construct<'u>>,
    pub atomic_order: Option<MemoryOrder>,
}

impl Declared<'_> {
    pub fn is_on_device(&self, variable: &Variable) -> bool {
        let declarations = [Some(variable.declaration), variable.declaration.definition()];
        let mut places = declarations.into_iter().flatten().map(Cursor::name_offset).chain([variable.id]);
        variable.storage == Storage::Static
            && (self.device_variables.contains(&variable.id)
                || places.any(|place| self.device_blocks.iter().any(|block| block.contains(&place))))
    }

    pub fn is_threadprivate(&self, variable: &Variable) -> bool {
        variable.storage == Storage::Thread || self.threadprivate.contains(&variable.id)
    }
}

/// Those of `declarations` that are in sight at `offset`, the nearest first.
pub fn in_sight<'u>(declarations: &[&'u Construct<'u>], offset: usize) -> Vec<&'u Construct<'u>> {
    let is_visible = |declaration: &&Construct| {
        let (is_earlier, is_around) = (declaration.range().start < offset, declaration.scope.range().contains(&offset));
        match declaration.scope.kind() {
            Kind::Compound => is_earlier && is_around,
            Kind::Record => is_earlier || is_around,
            _ => is_earlier,
        }
    };
    let mut visible: Vec<_> = declarations.iter().rev().copied().filter(is_visible).collect();
    visible.sort_by_key(|declaration| !declaration.scope.range().contains(&offset));
    visible
}

impl<'u> Rewriter<'u> {
    /// Gives a declaration an attribute. It goes just after the name, where it applies to that declarator alone.
    pub fn attribute(&mut self, declaration: Cursor, attribute: &str) {
        let source = self.program.source;
        let mut name = source.tokens(declaration.name_offset()..declaration.range().end);
        let end = match name.next() {
            Some(first) if matches!(first.text, "operator" | "~") => declaration.range().start,
            Some(first) => first.end(),
            None => return,
        };
        let is_template = source.token_after(declaration.range().start).is_some_and(|first| first.text == "template");
        let is_specialisation = source.token_after(end).is_some_and(|next| next.text == "<");
        let at = match (is_template, end == declaration.range().start || is_specialisation) {
            (true, true) => return,
            _ => end,
        };
        self.edit(at..at, &format!(" [[{attribute}]] "));
    }

    /// Tells the middle end about a declaration; `markers.h` lists the annotations.
    pub fn annotate(&mut self, declaration: Cursor, annotation: &str) {
        self.attribute(declaration, &format!("clang::annotate(\"{annotation}\")"));
    }

    /// Every declaration of a variable that `construct` can see or that follows it.
    pub fn redeclarations(&self, construct: &Construct, variable: &Variable) -> Vec<Cursor<'u>> {
        let mut found = self.program.declarations_called(construct, &variable.name);
        found.retain(|declaration| declaration.entity() == variable.id);
        found
    }
}
