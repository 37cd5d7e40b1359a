//! Reads the output of `flang -fc1 -fdebug-dump-symbols`, in which indentation shows what a scope holds.
//!
//! ```text
//!   Module scope: m size=56 alignment=8 sourceRange=729 bytes
//!     g, ALLOCATABLE, PUBLIC size=48 offset=0: ObjectEntity type: REAL(8) shape: :
//! ```

use std::collections::HashMap;

use super::{Entity, Scope, ScopeId, Symbol, SymbolId, Symbols, Type};
use crate::source::text::{name, parenthesised, split};

/// The kinds of entity that are neither data nor procedures.
const OTHER_KINDS: [&str; 12] = [
    "MainProgram",
    "Module",
    "DerivedType",
    "ProcBinding",
    "Namelist",
    "TypeParam",
    "Misc",
    "Unknown",
    "UseError",
    "Entity",
    "ObjectEntity",
    "AssocEntity",
];

/// Fails with the first line that is not understood, since it may tell of another way to reach some variable.
pub fn read(dump: &str) -> Result<Symbols, &str> {
    let (mut symbols, mut open) = (Symbols::default(), Vec::<(usize, ScopeId)>::new());
    for line in dump.lines() {
        let (text, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        open.truncate(open.iter().take_while(|&&(own, _)| own < indent).count());
        let parent = open.last().map(|&(_, scope)| scope);
        let (word, rest) = name(text);
        if let Some(rest) = rest.strip_prefix(" scope: ") {
            open.push((indent, symbols.add_scope(word, rest, parent)));
        } else {
            parent.and_then(|scope| symbols.add_line(text, scope)).ok_or(text)?;
        }
    }
    symbols.mark_overlaid_blocks();
    Ok(symbols)
}

impl Symbols {
    /// Another name reaches the variables of a common block if one of them is equivalenced, or if some scope may see
    /// two declarations of the block.
    fn mark_overlaid_blocks(&mut self) {
        let mut blocks: HashMap<&str, Vec<(ScopeId, Vec<SymbolId>)>> = HashMap::new();
        for Symbol { name, scope, entity, .. } in &self.all {
            if let Entity::Common(members) = entity {
                let members = members.iter().filter_map(|member| self.look_up(*scope, member)).collect();
                blocks.entry(name).or_default().push((*scope, members));
            }
        }
        let reaches = |one: ScopeId, other| self.scopes[one].is_module() || self.around(other).any(|it| it == one);
        let mut overlaid = Vec::<SymbolId>::new();
        for layouts in blocks.values() {
            for &(scope, ref members) in layouts {
                let meets =
                    |&(other, _): &(ScopeId, _)| other != scope && (reaches(scope, other) || reaches(other, scope));
                if layouts.iter().any(meets) || members.iter().any(|&id| self.all[id].has("Overlaid")) {
                    overlaid.extend(members);
                }
            }
        }
        for id in overlaid {
            self.all[id].attributes.push("Overlaid".into());
        }
    }

    fn add_scope(&mut self, kind: &str, details: &str, parent: Option<ScopeId>) -> ScopeId {
        let name = details.split(' ').next().filter(|name| !name.contains('=')).unwrap_or_default().to_lowercase();
        let (id, bytes) = (self.scopes.len(), number(details, "size=").unwrap_or(0));
        if let Some(parent) = parent {
            self.scopes[parent].children.push(id);
        }
        if kind == "Module" {
            self.modules.push(id);
        }
        let instance = field(details, "instantiation of ").unwrap_or_default().to_owned();
        self.scopes.push(Scope { kind: kind.to_owned(), name, parent, bytes, instance, ..Scope::default() });
        id
    }

    fn add_line(&mut self, text: &str, scope: ScopeId) -> Option<()> {
        let member = |symbols: &Self, item: &str| symbols.scopes[scope].names.get(name(item).0).copied();
        if let Some(sets) = text.strip_prefix("Equivalence Sets:") {
            for set in split(sets.trim(), b' ') {
                let items = split(parenthesised(set)?.0, b',').into_iter();
                let members: Vec<_> = items.filter_map(|item| member(self, item)).collect();
                // They last as long as any of them does.
                let is_saved = members.iter().any(|&id| !self.is_automatic(id));
                for id in members {
                    self.all[id].attributes.push("Overlaid".into());
                    self.all[id].attributes.extend(is_saved.then(|| "SAVE".into()));
                }
            }
        } else if let Some(pairs) = text.strip_prefix("Cray Pointers:") {
            for pair in pairs.split_whitespace() {
                let (pointer, pointee) = parenthesised(pair)?.0.split_once(',')?;
                let pointee = member(self, pointee)?;
                self.all[pointee].cray_pointer = member(self, pointer);
            }
        } else if text.split_once(": ")?.1.starts_with("HostAssoc") {
            let original = self.look_up(scope, name(text).0);
            if let Some(id) = original.filter(|&id| self.unit_of(self.all[id].scope) != self.unit_of(scope)) {
                self.all[id].attributes.push("HostAssociated".into());
            }
        } else {
            let symbol = symbol(text, scope)?;
            // A common block may have the name of a variable.
            let key =
                if let Entity::Common(_) = symbol.entity { format!("/{}/", symbol.name) } else { symbol.name.clone() };
            self.scopes[scope].names.insert(key, self.all.len());
            self.all.push(symbol);
        }
        Some(())
    }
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
    let attributes = attributes.replace("INTENT(", "INTENT_");
    let attributes = attributes.split([',', ' ', '(', ')']).filter(|word| !word.is_empty() && !word.contains('='));
    let mut attributes: Vec<_> = attributes.map(str::to_owned).collect();
    attributes
        .extend(facts.split(' ').take(2).filter(|word| matches!(*word, "dummy" | "funcResult")).map(str::to_owned));
    attributes.extend(facts.contains(" ignoreTKR:").then(|| "IgnoreTkr".to_owned()));
    let entity = match kind.trim_end_matches(':') {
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
        "CommonBlockDetails" => {
            Entity::Common(details.rsplit(':').next()?.split_whitespace().map(str::to_owned).collect())
        }
        "Subprogram" | "ProcEntity" | "Generic" | "SubprogramName" => Entity::Procedure,
        other if OTHER_KINDS.contains(&other) => Entity::Other,
        _ => return None,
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
        passed: field(facts, "passName:").map(str::to_owned),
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

pub fn ty(text: &str) -> Type {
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
