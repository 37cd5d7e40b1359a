//! gfortran's `-finit-local-zero`, which Flang lacks: each procedure and `block` starts by assigning its variables.
//! Saved ones are zero already.

use std::rc::Rc;

use ferry_directive::Leaf;

use crate::declared::Declared;
use crate::source::Statement;
use crate::symbols::{ScopeId, Storage, SymbolId, Symbols, Type};
use crate::syntax::statement::{after, guarded, named};
use crate::syntax::{Node, UnitKind};

pub fn add(symbols: &Symbols, declared: &Declared, nodes: &mut [Node]) {
    for node in nodes {
        let (body, own) = match node {
            Node::Unit(unit) => {
                add(symbols, declared, &mut unit.contained);
                let has_code = matches!(unit.kind, UnitKind::Program | UnitKind::Procedure);
                (&mut unit.body, has_code.then(|| (symbols.scope_of(unit.anchor), &unit.end)))
            }
            // A `block` is known by a scope just inside it.
            Node::Scope(group) if named(&group.head.code).1 == "block" => {
                (&mut group.body, symbols.scopes[symbols.scope_of(group.end.anchor)].parent.zip(Some(&group.end)))
            }
            Node::Loop(group) | Node::Scope(group) => (&mut group.body, None),
            Node::Construct(construct) => (&mut Rc::make_mut(construct).body, None),
            Node::Statement(_) | Node::Declaration(_) => continue,
        };
        add(symbols, declared, body);
        own.into_iter().for_each(|(scope, end)| start_with_zeroes(symbols, declared, scope, end, body));
    }
}

fn start_with_zeroes(symbols: &Symbols, declared: &Declared, scope: ScopeId, end: &Statement, body: &mut Vec<Node>) {
    let mut start = body.iter().take_while(|node| symbols.is_declaration(node)).count();
    // An `allocate` statement must stay right after its directives.
    if body.get(start).and_then(Node::head).is_some_and(|it| after(guarded(&it.code).1, "allocate").is_some()) {
        let is_directive = |node: &&Node| node.construct().is_some_and(|it| it.directive.has(Leaf::Allocate));
        start -= body[..start].iter().rev().take_while(is_directive).count();
    }
    let is_local = |&id: &SymbolId| {
        let is_static = declared.is_threadprivate(symbols, id) || declared.is_on_device(symbols, id);
        symbols.is_automatic(id) && !is_static && !symbols.all[id].has("CrayPointee")
    };
    let assignment = |id: SymbolId| {
        let variable = symbols.object(id, &symbols.all[id].name).filter(|it| it.storage == Storage::Plain)?;
        let zero = match variable.ty {
            Type::Integer(_) | Type::Real(_) | Type::Complex(_) => "0",
            Type::Logical(_) => ".false.",
            Type::Character { .. } | Type::Derived { .. } | Type::Procedure(_) | Type::Other(_) => return None,
        };
        Some(Node::Statement(end.beside(format!("{} = {zero}", variable.name))))
    };
    body.splice(start..start, symbols.members(scope).into_iter().filter(is_local).filter_map(assignment));
}
