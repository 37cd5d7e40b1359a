//! What the program's names mean, as Flang's own analysis found.

mod dump;
mod probe;
mod procedures;
mod spelling;
mod variable;

use std::collections::HashMap;

pub use probe::{check_plain, probe};
pub use procedures::Specific;
pub use variable::{Bounds, Path, PathPart, Storage, Variable, real_bytes};

use crate::source::Statement;
use crate::source::text::{is_name, name};
use crate::syntax::Node;
use crate::syntax::statement::{assignment, is_specification};

pub type ScopeId = usize;
pub type SymbolId = usize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Integer(u8),
    Real(u8),
    Complex(u8),
    Logical(u8),
    /// The length is `None` unless it is constant.
    Character {
        kind: u8,
        length: Option<i64>,
        is_deferred: bool,
    },
    /// The name is as the declaration has it, with any parameters, or `*`.
    Derived {
        name: String,
        is_class: bool,
    },
    /// A procedure pointer's: what a `procedure(…)` statement would have in its parentheses.
    Procedure(String),
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entity {
    /// Each dimension is as Flang prints it, such as `0_8:n`, `1_8:*` or `:`.
    Object {
        ty: Type,
        shape: Vec<String>,
    },
    Use {
        original: String,
        module: String,
    },
    Common(Vec<String>),
    Procedure,
    Other,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub scope: ScopeId,
    /// Attributes such as `POINTER`, and Flang's flags such as `InCommonBlock`.
    attributes: Vec<String>,
    pub entity: Entity,
    /// Where a component lies in its type.
    pub offset: u64,
    pub bytes: u64,
    /// Its first or constant value.
    pub value: Option<String>,
    binding: Option<String>,
    /// The names of a procedure's dummy arguments, if its interface is known.
    pub dummies: Vec<String>,
    /// The names of what a generic name, an operator or a binding stands for.
    pub specifics: Vec<String>,
    /// A procedure's interface or type, as for [`Type::Procedure`].
    interface: String,
    /// A pointee's Cray pointer.
    cray_pointer: Option<SymbolId>,
    /// The dummy that a binding's `pass` attribute names.
    passed: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    kind: String,
    pub name: String,
    pub parent: Option<ScopeId>,
    children: Vec<ScopeId>,
    /// For a derived type, its size.
    pub bytes: u64,
    /// For a derived type, its name with the values of any parameters.
    instance: String,
    /// A common block's key is `/name/`.
    names: HashMap<String, SymbolId>,
}

#[derive(Default)]
pub struct Symbols {
    pub scopes: Vec<Scope>,
    pub all: Vec<Symbol>,
    modules: Vec<ScopeId>,
    /// Whether a `use` statement gives a variable another name.
    pub has_renames: bool,
    /// What Flang had to say of the program.
    pub warnings: Vec<ferry_diag::Diagnostic>,
    /// The scope of each anchor, where Flang kept it.
    anchors: Vec<Option<ScopeId>>,
    /// The kind of each type whose name stands alone, under the file's flags.
    default_kinds: HashMap<String, u8>,
}

impl Symbol {
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|own| own == attribute)
    }

    pub fn is_pure(&self) -> bool {
        self.has("PURE") || self.has("ELEMENTAL") && !self.has("IMPURE")
    }

    pub fn integer(&self) -> Option<i64> {
        dump::integer(self.value.as_deref().filter(|_| self.has("PARAMETER"))?)
    }

    pub fn truth(&self) -> Option<bool> {
        self.value.as_deref().filter(|_| self.has("PARAMETER"))?.split('.').nth(1)?.parse().ok()
    }
}

impl Scope {
    pub fn is_module(&self) -> bool {
        self.kind == "Module"
    }

    pub fn is_program(&self) -> bool {
        self.kind == "MainProgram"
    }

    pub fn is_procedure(&self) -> bool {
        self.kind == "Subprogram"
    }

    /// Whether it is that of a `block`, an `associate`, or a case of `select type` or `select rank`.
    pub fn is_construct(&self) -> bool {
        self.kind.ends_with("Construct")
    }
}

impl Symbols {
    pub fn scope_of(&self, anchor: usize) -> ScopeId {
        self.anchors.get(anchor).copied().flatten().unwrap_or(0)
    }

    /// The scope in which a probed anchor's own lies.
    pub fn scope_around(&self, anchor: usize) -> Option<ScopeId> {
        self.scopes[self.scope_of(anchor)].parent
    }

    /// Whether the symbol is an index of a `do concurrent` or a `forall`.
    pub fn is_concurrent_index(&self, id: SymbolId) -> bool {
        self.scopes[self.all[id].scope].kind == "Forall"
    }

    /// Whether it is such an index, or is declared inside such a loop.
    pub fn is_in_concurrent(&self, id: SymbolId) -> bool {
        self.around(self.all[id].scope).any(|scope| self.scopes[scope].kind == "Forall")
    }

    /// Some index of that name in the anchor's unit. Nothing shows which loop each belongs to.
    pub fn concurrent_index(&self, anchor: usize, name: &str) -> Option<Variable> {
        let mut pending: Vec<_> = self.unit_of(self.scope_of(anchor)).into_iter().collect();
        while let Some(scope) = pending.pop() {
            match self.scopes[scope].names.get(name) {
                Some(&id) if self.is_concurrent_index(id) => return self.object(id, name),
                _ => pending.extend(&self.scopes[scope].children),
            }
        }
        None
    }

    /// `scope`, and those around it from the innermost.
    pub fn around(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scopes.get(scope)?.parent).filter(|&it| it < self.scopes.len())
    }

    /// The procedure or main program that holds `scope`, or is it.
    pub fn unit_of(&self, scope: ScopeId) -> Option<ScopeId> {
        self.around(scope).find(|&it| self.scopes[it].is_procedure() || self.scopes[it].is_program())
    }

    /// The procedure whose scope this is.
    pub fn procedure_of(&self, scope: ScopeId) -> Option<SymbolId> {
        let scope = self.scopes.get(scope).filter(|scope| scope.is_procedure())?;
        self.look_up(scope.parent?, &scope.name)
    }

    pub fn child(&self, parent: ScopeId, wanted: impl Fn(&Scope) -> bool) -> Option<ScopeId> {
        self.scopes.get(parent)?.children.iter().copied().find(|&child| wanted(&self.scopes[child]))
    }

    pub fn members(&self, scope: ScopeId) -> Vec<SymbolId> {
        let mut members: Vec<_> = self.scopes[scope].names.values().copied().collect();
        members.sort_unstable();
        members
    }

    /// The entity that `name` stands for in `scope`, where it was first declared.
    pub fn look_up(&self, scope: ScopeId, name: &str) -> Option<SymbolId> {
        let found = *self.around(scope).find_map(|scope| self.scopes[scope].names.get(name))?;
        let Entity::Use { original, module } = &self.all[found].entity else { return Some(found) };
        let is_source = |&&id: &&ScopeId| {
            let it = &self.scopes[id];
            it.name == *module && it.names.contains_key(original) && id != self.all[found].scope
        };
        self.modules.iter().find(is_source).map_or(Some(found), |&scope| self.look_up(scope, original))
    }

    /// The same at an anchor.
    pub fn id_at(&self, anchor: usize, name: &str) -> Option<SymbolId> {
        self.look_up(self.scope_of(anchor), name)
    }

    /// Whether `scope` has the name itself, and not from a scope around it.
    pub fn declares(&self, scope: ScopeId, name: &str) -> bool {
        self.scopes[scope].names.contains_key(name)
    }

    pub fn find(&self, anchor: usize, name: &str) -> Option<&Symbol> {
        Some(&self.all[self.id_at(anchor, name)?])
    }

    /// Whether a reference to `name` that is no variable calls code of the program's.
    pub fn is_user_procedure(&self, anchor: usize, name: &str) -> bool {
        self.find(anchor, name).is_some_and(|it| it.entity == Entity::Procedure && !it.has("INTRINSIC"))
    }

    /// Whether `callee(…)` may call one of the program's procedures, which may be bound to a type.
    pub fn may_call(&self, anchor: usize, callee: &str) -> bool {
        if is_name(callee) {
            return self.is_user_procedure(anchor, callee) || self.find(anchor, callee).is_none();
        }
        let path = self.variable(anchor, name(callee).0).and_then(|root| self.path(root, callee));
        path.is_none_or(|path| path.last().object.rank == 0)
    }

    /// Whether the node belongs before the executable part of its scope.
    pub fn is_declaration(&self, node: &Node) -> bool {
        match node {
            Node::Statement(Statement { code, anchor, .. }) => {
                let is_function = || self.find(*anchor, name(code).0).is_some_and(|it| it.has("StmtFunction"));
                is_specification(code) || assignment(code).is_some() && is_function()
            }
            Node::Construct(construct) => construct.is_declarative(),
            node => matches!(node, Node::Declaration(_)),
        }
    }

    /// The symbol of the derived type that `name` stands for in `scope`, and the scope of its components.
    pub fn derived_type(&self, scope: ScopeId, name: &str) -> Option<(SymbolId, ScopeId)> {
        let id = self.look_up(scope, crate::source::text::name(name).0)?;
        Some((id, self.definition_of(id)?))
    }

    /// The symbol of an object's derived type.
    pub fn type_of(&self, object: SymbolId) -> Option<SymbolId> {
        let Symbol { entity: Entity::Object { ty: Type::Derived { name, .. }, .. }, scope, .. } = &self.all[object]
        else {
            return None;
        };
        let name = crate::source::text::name(name).0;
        let is_type = |&id: &SymbolId| self.definition_of(id).is_some();
        // An associate name has its selector's type, which need not be in sight.
        let anywhere = || (0..self.all.len()).filter(|&id| self.all[id].name == name).find(is_type);
        self.look_up(*scope, name).filter(is_type).or_else(anywhere)
    }

    /// The scope of a derived type's components.
    fn definition_of(&self, ty: SymbolId) -> Option<ScopeId> {
        let Symbol { scope, name, .. } = &self.all[ty];
        self.child(*scope, |it| it.kind == "DerivedType" && it.name == *name)
    }

    /// The scope of the components of an object's type.
    pub fn components(&self, object: SymbolId) -> Option<ScopeId> {
        self.instance_of(object).or_else(|| self.definition_of(self.type_of(object)?))
    }

    /// The same if the type has parameters, since each set of values has a layout of its own.
    fn instance_of(&self, object: SymbolId) -> Option<ScopeId> {
        let Symbol { entity: Entity::Object { ty: Type::Derived { name, .. }, .. }, scope, .. } = &self.all[object]
        else {
            return None;
        };
        if !name.ends_with(')') {
            return None;
        }
        let near = self.around(*scope).find_map(|outer| self.child(outer, |it| it.instance == *name));
        near.or_else(|| self.scopes.iter().position(|it| it.instance == *name))
    }

    /// A component of an object's type, or of a type that it extends.
    pub fn component(&self, object: SymbolId, name: &str) -> Option<SymbolId> {
        let scope = self.components(object)?;
        let parent = || self.members(scope).into_iter().find(|&member| self.all[member].has("ParentComp"));
        self.scopes[scope].names.get(name).copied().or_else(|| self.component(parent()?, name))
    }

    pub fn cray_pointer(&self, pointee: SymbolId) -> Option<SymbolId> {
        self.all[pointee].cray_pointer
    }

    /// The common block that holds a variable.
    pub fn common_block(&self, variable: SymbolId) -> Option<SymbolId> {
        let Symbol { name, scope, .. } = &self.all[variable];
        let holds =
            |&block: &SymbolId| matches!(&self.all[block].entity, Entity::Common(members) if members.contains(name));
        self.all[variable].has("InCommonBlock").then(|| self.members(*scope).into_iter().find(holds))?
    }

    /// The name that Flang gives a procedure, a static variable or a common block in IR.
    pub fn link_name(&self, id: SymbolId) -> String {
        let symbol = &self.all[self.common_block(id).unwrap_or(id)];
        let mut path: Vec<_> = self.around(symbol.scope).map(|scope| &self.scopes[scope]).collect();
        path.retain(|scope| scope.is_module() || scope.is_procedure() || scope.is_program());
        let prefix = path.iter().rev().enumerate().map(|(depth, scope)| match scope.is_module() {
            true => format!("{}{}", if depth == 0 { 'M' } else { 'S' }, scope.name),
            false => format!("F{}", if scope.is_program() { "" } else { &scope.name }),
        });
        let (prefix, name) = (prefix.collect::<String>(), &symbol.name);
        match (&symbol.binding, &symbol.entity) {
            (Some(binding), _) => binding.clone(),
            (_, Entity::Common(_)) if name.is_empty() => "__BLNK__".into(),
            (_, Entity::Common(_)) => format!("{name}_"),
            (_, Entity::Procedure) if symbol.has("POINTER") => format!("_Q{prefix}E{name}"),
            (_, Entity::Procedure) if prefix.is_empty() || symbol.has("EXTERNAL") => format!("{name}_"),
            (_, Entity::Procedure) => format!("_Q{prefix}P{name}"),
            _ => format!("_Q{prefix}E{name}"),
        }
    }
}
