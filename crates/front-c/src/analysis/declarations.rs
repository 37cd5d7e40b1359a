//! Finds declarations by name or by entity, for the directives that change what was declared before them.

use super::{Construct, Program};
use crate::clang::{Cursor, Kind};

/// The names of the namespaces, classes and functions that `declaration` belongs to, then its own.
pub fn path(declaration: Cursor) -> Vec<String> {
    let scopes = std::iter::successors(Some(declaration), |inner| inner.parent());
    let mut names: Vec<_> = scopes.filter(|scope| scope.parent().is_some()).map(Cursor::name).collect();
    names.retain(|name| !name.is_empty());
    names.reverse();
    names
}

impl<'u> Program<'u> {
    /// The declarations of functions and variables called `name`.
    pub fn declarations_called(&self, construct: &Construct, name: &str) -> Vec<Cursor<'u>> {
        self.declarations(construct, |declaration| declaration.name() == name)
    }

    /// The declarators of the declaration that `declarator` is one of, as in `int a, b;`.
    pub fn declared_with(&self, construct: &Construct, declarator: Cursor) -> Vec<Cursor<'u>> {
        let all = self.declarations(construct, |_| true);
        let joins = |a: &Cursor, b: &Cursor| {
            let next = self.source.token_after(a.range().end);
            a.range().end <= b.name_offset() && next.is_some_and(|next| next.text == ",")
        };
        let is_own = |group: &&[Cursor]| group.iter().any(|it| it.name_offset() == declarator.name_offset());
        all.chunk_by(joins).find(is_own).unwrap_or_default().to_vec()
    }

    /// Those that `wanted` accepts: outside functions, and in the one that holds `construct`.
    pub fn declarations(&self, construct: &Construct, wanted: impl Fn(Cursor) -> bool) -> Vec<Cursor<'u>> {
        let here = construct.range().start;
        let mut found = Vec::new();
        self.root.visit(&mut |node| {
            let kind = node.kind();
            if matches!(kind, Kind::Function | Kind::Variable) && wanted(node) {
                found.push(node);
            }
            let in_this_function = || construct.function.is_some_and(|it| it.range().contains(&node.range().start));
            matches!(kind, Kind::Namespace | Kind::Record) || in_this_function() || node.range().contains(&here)
        });
        found
    }

    /// Each name that `construct`'s namespace or class declares, with its qualified spelling, unless `offset` lies in
    /// that scope too. A combiner needs these when it is written out elsewhere.
    pub fn names_beside(&self, construct: &Construct, offset: usize) -> Vec<(String, String)> {
        let (scope, prefix) = (construct.scope, path(construct.scope).join("::"));
        if prefix.is_empty() || scope.range().contains(&offset) {
            return Vec::new();
        }
        let names = scope.children().into_iter().map(Cursor::name).filter(|name| !name.is_empty());
        names.map(|name| (name.clone(), format!("::{prefix}::{name}"))).collect()
    }

    /// The declarations that the possibly qualified `name` means at `construct`: a whole set of overloads, with their
    /// redeclarations.
    pub fn look_up(&self, construct: &Construct<'u>, name: &str) -> Vec<Cursor<'u>> {
        let without_arguments = |part: &str| part.split('<').next().unwrap_or(part).trim().to_owned();
        let wanted: Vec<_> = name.split("::").map(without_arguments).filter(|part| !part.is_empty()).collect();
        let Some(last) = wanted.last() else { return Vec::new() };
        let mut candidates = self.declarations_called(construct, last);
        candidates.retain(|&candidate| path(candidate).ends_with(&wanted));
        let here =
            if name.starts_with("::") { Vec::new() } else { path(construct.function.unwrap_or(construct.scope)) };
        let in_scope = |depth: usize| -> Vec<_> {
            let full = [&here[..depth], &wanted[..]].concat();
            candidates.iter().copied().filter(|&candidate| path(candidate) == full).collect()
        };
        // What no enclosing scope declares can only be in sight through a using-directive.
        (0..=here.len()).rev().map(in_scope).find(|found| !found.is_empty()).unwrap_or(candidates)
    }
}
