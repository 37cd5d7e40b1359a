//! What a statement may call. Flang does not say how it resolved a generic name, an operator or a binding, so each
//! counts for all that it can stand for.

use super::{Entity, Symbol, SymbolId, Symbols, Type};
use crate::source::Statement;
use crate::source::text::references;
use crate::syntax::statement::{assignment, expressions, guarded};

/// The two spellings of each relational operator.
const RELATIONS: [[&str; 2]; 6] =
    [["==", ".eq."], ["/=", ".ne."], ["<", ".lt."], ["<=", ".le."], [">", ".gt."], [">=", ".ge."]];

impl Symbols {
    /// The generic names, operators and bindings that may stand for a procedure anywhere in the file. Flang gives only
    /// the names of their specific procedures, so there may be too many.
    pub fn aliases(&self, procedure: SymbolId) -> Vec<String> {
        let (mut names, mut aliases) = (vec![&self.all[procedure].name], Vec::new());
        let is_namesake = |it: &&Symbol| it.name == *names[0] && it.specifics.contains(&it.name);
        aliases.extend(self.all.iter().find(is_namesake).map(|it| it.name.clone()));
        let mut next = 0;
        while let Some(&known) = names.get(next) {
            next += 1;
            for symbol in &self.all {
                let is_renamed = matches!(&symbol.entity, Entity::Use { original, .. } if original == known);
                let is_alias = symbol.specifics.contains(known) || is_renamed && aliases.contains(known);
                aliases.extend((is_alias && !aliases.contains(&symbol.name)).then(|| symbol.name.clone()));
                names.extend(((is_alias || is_renamed) && !names.contains(&&symbol.name)).then_some(&symbol.name));
            }
        }
        aliases
    }

    /// Whether the statement may call something through this generic name, operator or binding.
    pub fn may_call(&self, Statement { anchor, code, .. }: &Statement, alias: &str) -> bool {
        // Each reference's names, and its type if it is a variable or a part of one.
        let operands = || {
            expressions(code).into_iter().flat_map(|part| {
                references(part).into_iter().map(|it| {
                    let path = self.variable(*anchor, it.name()).and_then(|root| self.path(root, &part[it.range]));
                    (it.parts, path.map(|path| path.last().object.ty.clone()))
                })
            })
        };
        let has_structure = || operands().any(|(_, ty)| matches!(ty, Some(Type::Derived { .. })));
        match alias.strip_prefix("operator(").and_then(|rest| rest.strip_suffix(')')) {
            Some(operator) => {
                let spellings = RELATIONS.into_iter().find(|it| it.contains(&operator)).unwrap_or([operator; 2]);
                spellings.iter().any(|it| code.contains(it)) && has_structure()
            }
            None if alias == "assignment(=)" => assignment(guarded(code).1).is_some() && has_structure(),
            None if !code.contains(alias) => false,
            None if alias.starts_with('.') => true,
            None => operands().any(|(parts, ty)| ty.is_none() && parts.iter().any(|part| part.name == alias)),
        }
    }

    /// Adds `id` and all that it stands for, unless it is there.
    pub fn add_specifics(&self, id: SymbolId, found: &mut Vec<SymbolId>) {
        if found.contains(&id) {
            return;
        }
        found.push(id);
        let Symbol { scope, specifics, entity, .. } = &self.all[id];
        // A specific binding names a procedure outside its type.
        let scope = self.scopes[*scope].parent.filter(|_| *entity != Entity::Procedure).unwrap_or(*scope);
        for specific in specifics.iter().filter_map(|name| self.look_up(scope, name)) {
            self.add_specifics(specific, found);
        }
    }
}
