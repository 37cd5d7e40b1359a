//! What is known of a specific procedure, even where a generic name hides it.

use std::mem::discriminant;

use super::{ScopeId, Storage, Symbol, SymbolId, Symbols, Type};
use crate::source::text::{parenthesised, split};
use crate::syntax::statement::procedure_prefixes;
use crate::syntax::{Node, descendants};

/// Starts the name of a module's constant that describes the procedure whose name follows. See [`Symbols::namesakes`].
const NAMESAKE: &str = "ferry_namesake_";

/// What a procedure's first statement says of it: its name in IR, if that is not a module's or a host's, and its dummies.
fn declared_by(code: &str, is_interface: bool) -> Option<(Option<String>, Vec<String>)> {
    let (prefixes, name) = procedure_prefixes(code)?;
    let rest = &code[crate::source::text::offset_in(code, name) + name.len()..];
    let (dummies, rest) = parenthesised(rest).unwrap_or(("", rest));
    let label = rest.split_once("bind(c").map(|(_, rest)| rest.split(['"', '\'']).nth(1).unwrap_or(name).trim().into());
    let is_external = is_interface && !prefixes.contains(&"module");
    let dummies = split(dummies, b',').into_iter().filter(|it| !it.is_empty()).map(str::to_owned).collect();
    Some((label.or_else(|| is_external.then(|| format!("{name}_"))), dummies))
}

impl Symbols {
    /// Flang prints only the generic name where a specific procedure has the same, so that symbol stands for both. This
    /// gives it the procedure's facts, from the file's text or from what [`Self::namesakes`] kept in a module.
    pub(super) fn reveal_namesakes(&mut self, nodes: &[Node]) {
        let mut found = Vec::new();
        for record in &self.all {
            let (Some(name), Some(value)) = (record.name.strip_prefix(NAMESAKE), &record.value) else { continue };
            let mut words = value.trim_matches('"').split(' ').map(str::to_owned);
            found.extend(self.look_up(record.scope, name).map(|id| (id, (words.next(), words.collect()))));
        }
        for parent in descendants(nodes) {
            for unit in parent.children().filter_map(|it| if let Node::Unit(unit) = it { Some(unit) } else { None }) {
                let id = self.procedure_of(self.scope_of(unit.anchor)).filter(|&id| self.is_generic(id));
                let is_interface = matches!(parent, Node::Declaration(_));
                found.extend(id.and_then(|id| Some((id, declared_by(&unit.head.as_ref()?.code, is_interface)?))));
            }
        }
        for (id, (binding, dummies)) in found {
            (self.all[id].binding, self.all[id].dummies) = (binding, dummies);
        }
    }

    /// The name and value of a constant for each of a module's procedures that has a generic name's name.
    pub fn namesakes(&self, module: ScopeId) -> Vec<(String, String)> {
        let own = self.members(module).into_iter().filter(|&id| self.is_generic(id) && self.interface_of(id).is_some());
        let words = |id: SymbolId| [&[self.link_name(id)], &self.all[id].dummies[..]].concat().join(" ");
        own.map(|id| (format!("{NAMESAKE}{}", self.all[id].name), words(id))).collect()
    }

    pub fn is_generic(&self, id: SymbolId) -> bool {
        !self.all[id].specifics.is_empty()
    }

    /// The procedure that `name` stands for in `scope`, even where it is also the name of a function's result.
    pub fn procedure(&self, scope: ScopeId, name: &str) -> Option<SymbolId> {
        let id = self.look_up(scope, name)?;
        if self.all[id].has("funcResult") { self.procedure_of(self.all[id].scope) } else { Some(id) }
    }

    /// The scope of a procedure's dummy arguments, if its interface is known.
    fn interface_of(&self, procedure: SymbolId) -> Option<ScopeId> {
        let Symbol { scope, name, .. } = &self.all[procedure];
        self.child(*scope, |it| it.is_procedure() && it.name == *name)
    }

    /// Whether the arguments that Flang makes for one procedure suit the other, as far as their interfaces are known.
    pub fn are_called_alike(&self, one: SymbolId, other: SymbolId) -> bool {
        let host = |id: SymbolId| self.unit_of(self.all[id].scope).filter(|_| self.link_name(id).starts_with("_Q"));
        let passing = |id: SymbolId| {
            let (scope, procedure) = (self.interface_of(id)?, &self.all[id]);
            let result = self.members(scope).into_iter().filter(|&it| self.all[it].has("funcResult"));
            let dummies = procedure.dummies.iter().filter_map(|name| self.look_up(scope, name));
            let describe = |id: SymbolId| {
                let it = self.object(id, "")?;
                let ty = match it.ty {
                    Type::Derived { .. } | Type::Character { .. } => Err((discriminant(&it.ty), it.ty.is_class())),
                    ty => Ok(ty),
                };
                let is_address = matches!(it.storage, Storage::Plain | Storage::AssumedSize);
                Some((ty, (!is_address).then_some((it.storage, it.rank)), self.all[id].has("VALUE")))
            };
            Some(dummies.chain(result).map(describe).collect::<Vec<_>>())
        };
        host(one) == host(other) && passing(one).zip(passing(other)).is_none_or(|(one, other)| one == other)
    }
}
