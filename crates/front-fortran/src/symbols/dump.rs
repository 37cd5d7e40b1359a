//! Reads the output of `flang -fc1 -fdebug-dump-symbols`, in which indentation shows what a scope holds.
//!
//! ```text
//!   Module scope: m size=56 alignment=8 sourceRange=729 bytes
//!     g, ALLOCATABLE, PUBLIC size=48 offset=0: ObjectEntity type: REAL(8) shape: :
//! ```

use super::{Entity, Scope, ScopeId, Symbol, Symbols, Type};
use crate::source::text::{name, parenthesised, split};

pub fn read(dump: &str) -> Symbols {
    let (mut symbols, mut open) = (Symbols::default(), Vec::<(usize, ScopeId)>::new());
    for line in dump.lines() {
        let (text, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        open.truncate(open.iter().take_while(|&&(own, _)| own < indent).count());
        let parent = open.last().map(|&(_, scope)| scope);
        let (word, rest) = name(text);
        if let Some(rest) = rest.strip_prefix(" scope: ") {
            let name = rest.split(' ').next().filter(|name| !name.contains('=')).unwrap_or_default().to_lowercase();
            let bytes = number(rest, "size=").unwrap_or(0);
            let id = symbols.scopes.len();
            open.push((indent, id));
            parent.inspect(|&parent| symbols.scopes[parent].children.push(id));
            symbols.modules.extend((word == "Module").then_some(id));
            symbols.scopes.push(Scope { kind: word.to_owned(), name, parent, bytes, ..Scope::default() });
        } else if let (Some(sets), Some(scope)) = (text.strip_prefix("Equivalence Sets:"), parent) {
            for word in sets.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
                if let Some(&id) = symbols.scopes[scope].names.get(word) {
                    symbols.all[id].attributes.push("Equivalenced".into());
                }
            }
        } else if let (Some(pairs), Some(scope)) = (text.strip_prefix("Cray Pointers:"), parent) {
            for (pointer, pointee) in pairs.split(' ').filter_map(|pair| parenthesised(pair)?.0.split_once(',')) {
                if let Some(&id) = symbols.scopes[scope].names.get(pointee) {
                    symbols.all[id].cray_pointer = symbols.scopes[scope].names.get(pointer).copied();
                }
            }
        } else if let Some(symbol) = parent.and_then(|scope| symbol(text, scope)) {
            // A common block may have the name of a variable.
            let key =
                if let Entity::Common(_) = symbol.entity { format!("/{}/", symbol.name) } else { symbol.name.clone() };
            symbols.scopes[symbol.scope].names.insert(key, symbols.all.len());
            symbols.all.push(symbol);
        }
    }
    symbols
}

fn number(text: &str, key: &str) -> Option<u64> {
    text.split_once(key)?.1.split([' ', ':']).next()?.parse().ok()
}

/// What follows `key`, up to a blank outside brackets.
fn field<'t>(details: &'t str, key: &str) -> Option<&'t str> {
    Some(split(details.split_once(key)?.1.trim_start(), b' ')[0])
}

fn symbol(text: &str, scope: ScopeId) -> Option<Symbol> {
    let (head, details) = text.split_once(": ")?;
    let (name, attributes) = head.split_at(head.find([',', ' ']).unwrap_or(head.len()));
    let (kind, rest) = details.split_once(' ').unwrap_or((details, ""));
    let (facts, value) = rest.split_once("init:").map_or((rest, None), |(facts, value)| (facts, Some(value)));
    let facts = facts.split(" expr:").next().unwrap_or_default();
    let attributes = attributes.split([',', ' ', '(', ')']).filter(|word| !word.is_empty() && !word.contains('='));
    let mut attributes: Vec<_> = attributes.map(str::to_owned).collect();
    attributes
        .extend(facts.split(' ').take(2).filter(|word| matches!(*word, "dummy" | "funcResult")).map(str::to_owned));
    let entity = match kind {
        "HostAssoc" => return None,
        "Use" => {
            let (original, module) = rest.strip_prefix("from ")?.split_once(" in ")?;
            Entity::Use { original: original.to_owned(), module: module.split(' ').next()?.to_owned() }
        }
        "ObjectEntity" | "Entity" | "AssocEntity" if facts.contains("type: ") => {
            attributes.extend((kind == "AssocEntity").then(|| "Associated".to_owned()));
            // A case of `select rank` has no shape, but a rank.
            let shape = match field(facts, " RANK").map(|rank| rank.trim_matches(['(', ')'])) {
                Some("DEFAULT") => vec![".."],
                Some("*") => vec!["1_8:*"],
                Some(rank) => vec![":"; rank.parse().ok()?],
                None => field(facts, " shape: ").map_or(Vec::new(), |shape| split(shape, b',')),
            };
            Entity::Object { ty: ty(field(facts, "type: ")?), shape: shape.into_iter().map(str::to_owned).collect() }
        }
        "CommonBlockDetails" | "CommonBlockDetails:" => {
            Entity::Common(details.rsplit(':').next()?.split_whitespace().map(str::to_owned).collect())
        }
        "Subprogram" | "ProcEntity" | "Generic" | "SubprogramName" => Entity::Procedure,
        _ => Entity::Other,
    };
    let specifics = match kind {
        "Generic" => field(facts, "procs:"),
        "ProcBinding" => field(facts, "=>"),
        _ => None,
    };
    let interface = match kind {
        "ProcEntity" => split(facts, b' ').into_iter().next().filter(|it| !it.contains([':', '='])).unwrap_or(""),
        _ => name,
    };
    Some(Symbol {
        interface: interface.to_lowercase(),
        cray_pointer: None,
        name: name.to_owned(),
        scope,
        attributes,
        entity,
        offset: number(head, "offset=").unwrap_or(0),
        bytes: number(head, "size=").unwrap_or(0),
        value: value.map(str::to_owned),
        binding: field(facts, "bindName:").map(str::to_owned),
        dummies: if kind == "Subprogram" { dummies(facts) } else { Vec::new() },
        specifics: specifics.map_or(Vec::new(), |list| list.split(',').map(str::to_owned).collect()),
    })
}

/// The names in `… (REAL(4) a,p) …`.
fn dummies(facts: &str) -> Vec<String> {
    let list = split(facts, b' ').into_iter().find_map(parenthesised).map_or("", |(list, _)| list);
    split(list, b',').into_iter().filter_map(|dummy| dummy.split_whitespace().last()).map(str::to_owned).collect()
}

/// The value of a literal such as `-3_8`.
pub fn integer(text: &str) -> Option<i64> {
    let (digits, kind) = text.split_once('_').unwrap_or((text, "4"));
    kind.parse::<u8>().ok().and(digits.parse().ok())
}

fn ty(text: &str) -> Type {
    let (word, rest) = name(text);
    let inside = parenthesised(rest).map_or("", |(inside, _)| inside);
    let parameters = split(inside, b',');
    let kind = parameters.last().and_then(|kind| integer(kind)).unwrap_or(1) as u8;
    match word {
        "INTEGER" => Type::Integer(kind),
        "REAL" => Type::Real(kind),
        "COMPLEX" => Type::Complex(kind),
        "LOGICAL" => Type::Logical(kind),
        "CHARACTER" => Type::Character { kind, length: integer(parameters[0]), is_deferred: parameters[0] == ":" },
        "TYPE" | "CLASS" => Type::Derived { name: inside.to_owned(), is_class: word == "CLASS" },
        _ => Type::Other(text.to_lowercase()),
    }
}
