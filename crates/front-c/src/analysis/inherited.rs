//! Members of base classes that depend on template arguments. Clang leaves their names unresolved, so they are looked
//! up in the primary templates, which tells a data member from a constant or a function.

use crate::clang::{Cursor, Kind};
use crate::source::Source;

/// A template may derive from itself, with other arguments.
const MAX_BASES: usize = 64;

/// The base specifiers of `class`, then theirs, and so on.
fn bases(class: Cursor) -> Vec<Cursor> {
    let (mut found, mut next, mut searched) = (Vec::new(), Some(class), 0);
    while found.len() < MAX_BASES {
        found.extend(next.iter().flat_map(|class| class.children()).filter(|child| child.kind() == Kind::Base));
        let Some(base) = found.get(searched) else { break };
        next = definition(*base);
        searched += 1;
    }
    found
}

/// The class or primary template that a base specifier or a type's name stands for.
fn definition(name: Cursor) -> Option<Cursor> {
    let named = name.referenced()?;
    named.template().unwrap_or(named).definition().filter(|class| class.kind() == Kind::Record)
}

/// What `name` is declared as in the bases of `class`.
pub fn declaration<'u>(class: Cursor<'u>, name: &str) -> Option<Cursor<'u>> {
    let mut found = None;
    for base in bases(class).into_iter().filter_map(definition) {
        for member in base.children() {
            member.visit(&mut |it| {
                let is_entity = matches!(it.kind(), Kind::Field | Kind::Variable | Kind::Function | Kind::Enumerator);
                if is_entity && it.name() == name {
                    found.get_or_insert(it);
                }
                it.kind() == Kind::Enumeration || (it.kind() == Kind::Record && it.is_anonymous())
            });
        }
    }
    found
}

/// Whether the qualified `name` is of the form `Base::member`, for `class` itself or one of its bases.
pub fn is_qualified_by_base(class: Cursor, name: Cursor, source: &Source) -> bool {
    let Some(qualifier) = name.children().into_iter().find(|child| child.kind() == Kind::TypeName) else {
        return false;
    };
    let (mut depth, mut scopes) = (0, 0);
    for token in source.tokens(qualifier.range().start..name.range().end) {
        match token.text {
            "<" => depth += 1,
            ">" | ">>" => depth -= token.text.len() as i32,
            "::" if depth == 0 => scopes += 1,
            _ => {}
        }
    }
    let entity = |it: Cursor| definition(it).map(Cursor::entity);
    let is_named = |base: &Cursor| {
        base.ty().same_as(qualifier.ty()) || (entity(*base).is_some() && entity(*base) == entity(qualifier))
    };
    let is_own = entity(qualifier) == Some(class.entity());
    scopes == 1 && (is_own || bases(class).iter().any(is_named))
}
