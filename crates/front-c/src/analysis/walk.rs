//! One walk over the functions that hold directives, which finds each probe and each mention of a variable.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use super::{Construct, Mention, Storage, Var, Variable, VariableId, Written, inherited};
use crate::clang::{Cursor, Kind, Shape};
use crate::source::Source;

/// Statements and expressions may be nested this deep; a sum of this many terms is.
pub const MAX_DEPTH: usize = 10_000;

/// Each list is in the order of the text; `Program` describes them.
#[derive(Default)]
pub struct Found<'u> {
    pub constructs: Vec<Construct<'u>>,
    pub functions: Vec<Cursor<'u>>,
    pub mentions: Vec<Mention<'u>>,
    pub lambdas: Vec<Range<usize>>,
    pub made_static: Vec<usize>,
    /// The first node that lies past [`MAX_DEPTH`].
    pub too_deep: Option<Cursor<'u>>,
}

struct Walker<'u> {
    source: &'u Source,
    found: Found<'u>,
    /// By offset, because Clang shows some nodes twice.
    mentions: BTreeMap<usize, Mention<'u>>,
    /// Only a local variable is sure to be spelled and typed alike at each mention.
    locals: HashMap<VariableId, Var<'u>>,
    /// The numbers of the members of dependent bases, by class and name.
    inherited: HashMap<(usize, String), VariableId>,
    /// The class of `*this`, in a member function that has one.
    class: Option<Cursor<'u>>,
}

pub fn walk<'u>(source: &'u Source, root: Cursor<'u>, written: &'u [Written]) -> Found<'u> {
    let unplaced = |(index, written): (usize, &'u Written)| Construct {
        index,
        directive: &written.directive,
        written,
        statement: None,
        body: written.probe.range.end..written.probe.range.end,
        scope: root,
        function: None,
        class: None,
        probes: Vec::new(),
    };
    let found = Found { constructs: written.iter().enumerate().map(unplaced).collect(), ..Found::default() };
    let (mentions, locals, inherited) = Default::default();
    let mut walker = Walker { source, found, mentions, locals, inherited, class: None };
    walker.scope(root);
    walker.found.lambdas.sort_by_key(|lambda| lambda.start);
    walker.found.lambdas.dedup();
    Found { mentions: walker.mentions.into_values().collect(), ..walker.found }
}

fn at_depth(node: Cursor, depth: usize) -> Option<Cursor> {
    if depth == 0 { Some(node) } else { node.children().into_iter().find_map(|child| at_depth(child, depth - 1)) }
}

/// Whether `object` is `this` or `*this`.
fn is_this(object: Cursor) -> bool {
    let object = object.bare();
    match (object.kind(), &object.operands()[..]) {
        (Kind::Unary, &[pointer]) => object.operator() == "*" && pointer.bare().kind() == Kind::This,
        (kind, _) => kind == Kind::This,
    }
}

impl<'u> Walker<'u> {
    /// The constructs whose probes start in `range`.
    fn within(&mut self, range: &Range<usize>) -> &mut [Construct<'u>] {
        let before = |offset| self.found.constructs.partition_point(|it| it.written.probe.range.start < offset);
        let inside = before(range.start)..before(range.end);
        &mut self.found.constructs[inside]
    }

    fn scope(&mut self, scope: Cursor<'u>) {
        for child in scope.children() {
            let range = child.range();
            if self.probe_part(child) {
                self.code(child, scope);
            } else if self.within(&range).is_empty() {
            } else if matches!(child.kind(), Kind::Namespace | Kind::Record) {
                for construct in self.within(&range) {
                    construct.scope = child;
                }
                self.scope(child);
            } else if let Some(node) = at_depth(child, MAX_DEPTH) {
                self.found.too_deep.get_or_insert(node);
            } else {
                for construct in self.within(&range) {
                    construct.function = Some(child);
                }
                self.found.functions.push(child);
                self.code(child, scope);
            }
        }
    }

    /// Records `node` if it is one of the typedefs of a declarative directive's probe.
    fn probe_part(&mut self, node: Cursor<'u>) -> bool {
        if node.kind() != Kind::Typedef {
            return false;
        }
        let start = node.range().start;
        let last = self.within(&(0..start + 1)).last_mut();
        let Some(holder) = last.filter(|it| it.written.probe.range.contains(&start)) else { return false };
        holder.probes.push(node);
        true
    }

    fn code(&mut self, node: Cursor<'u>, parent: Cursor<'u>) {
        // Clang finds a range by descending the tree, so none is asked for without need.
        let (mut children, outer_class) = (node.children(), self.class);
        match node.kind() {
            // A local class's functions see none of the copies that regions around them make.
            Kind::Record if self.within(&node.range()).is_empty() => return,
            Kind::Compound | Kind::Record => {
                for construct in self.within(&node.range()) {
                    construct.scope = node;
                }
            }
            Kind::Function | Kind::Field => {
                self.class = node.parent().filter(|it| it.kind() == Kind::Record && !node.is_static_method());
            }
            Kind::Lambda => self.found.lambdas.push(node.range()),
            Kind::Capture => children.extend(node.initialised_capture().and_then(Cursor::initializer)),
            Kind::Declaration => self.constants(node, parent),
            Kind::Typedef if parent.kind() == Kind::Declaration => _ = self.probe_part(node),
            Kind::If => self.executable(node, &children, parent),
            Kind::Name | Kind::Member | Kind::This => self.mention(node),
            _ => {}
        }
        for child in children {
            self.code(child, node);
        }
        self.class = outer_class;
    }

    /// Places the construct, if any, whose probe is `statement`.
    fn executable(&mut self, statement: Cursor<'u>, children: &[Cursor<'u>], parent: Cursor<'u>) {
        let (source, class, start) = (self.source, self.class, statement.range().start);
        let (Some(construct), &[_, operands, governed]) = (self.within(&(start..start + 1)).last_mut(), children)
        else {
            return;
        };
        (construct.probes, construct.scope, construct.class) = (operands.children(), parent, class);
        if construct.written.probe.governs_statement {
            construct.statement = Some(governed);
            construct.body.end = source.statement_range(governed).end;
        }
    }

    /// Notes the variables of a local `constexpr` declaration. A copy of an array or a structure would be no constant,
    /// so the original is made static, and every region can use that. Only a lambda's list cannot name it then.
    fn constants(&mut self, declaration: Cursor<'u>, parent: Cursor<'u>) {
        let declared = declaration.children().into_iter().filter(|it| it.kind() == Kind::Variable);
        let variables: Vec<_> = declared.filter_map(|it| Variable::declared_by(it, self.source)).collect();
        if !variables.first().is_some_and(|first| first.is_constexpr && first.storage == Storage::Automatic) {
            return;
        }
        let is_scalar = |it: &Variable| it.shape.is_arithmetic() || it.shape == Shape::Pointer;
        let mut stays_local = parent.kind() != Kind::Compound || variables.iter().all(is_scalar);
        parent.visit(&mut |node| {
            if let Some(captured) = Some(node).filter(|it| it.kind() == Kind::Capture).and_then(Cursor::referenced) {
                stays_local |= variables.iter().any(|it| it.id == captured.entity());
            }
            !stays_local
        });
        if !stays_local {
            self.found.made_static.push(declaration.range().start);
        }
        let storage = if stays_local { Storage::Automatic } else { Storage::Static };
        for variable in variables {
            let is_constexpr = !variable.is_reference;
            self.locals.insert(variable.id, Rc::new(Variable { storage, is_constexpr, ..variable }));
        }
    }

    fn mention(&mut self, node: Cursor<'u>) {
        let range = node.range();
        if self.mentions.contains_key(&range.start) || range.is_empty() {
            return;
        }
        let words: Vec<_> = self.source.tokens(range.clone()).map(|token| token.text).collect();
        // What a lambda captures by default is shown as a name that stands where the default does.
        if let ["=" | "&" | "["] = words[..] {
            return;
        }
        let Some(mut variable) = self.variable(node, words.last().unwrap_or(&"")) else { return };
        match variable.storage {
            Storage::Member => {
                let name = words.iter().rposition(|word| matches!(*word, "->" | ".")).map_or(0, |object| object + 1);
                variable.spelling = format!("this->{}", words[name..].join(" "));
            }
            Storage::This => {}
            _ => variable.spelling = words.join(" "),
        }
        let variable = match self.locals.get(&variable.id) {
            Some(local) => local.clone(),
            None => Rc::new(variable),
        };
        if variable.storage == Storage::Automatic {
            self.locals.insert(variable.id, variable.clone());
        }
        self.mentions.insert(range.start, Mention { range, variable });
    }

    /// The variable that `node`, whose last word is `name`, stands for. A member function stands for `this`.
    fn variable(&mut self, node: Cursor<'u>, name: &str) -> Option<Variable<'u>> {
        let this = self.class.map(Variable::this);
        let declaration = node.referenced().filter(|it| it.kind() != Kind::Other);
        let declared = declaration.and_then(|it| Variable::declared_by(it, self.source));
        match (node.kind(), node.operands().first()) {
            (Kind::This, _) => this,
            (Kind::Name, _) if declaration.is_some() => declared.filter(|it| it.storage != Storage::Member),
            (Kind::Name, _) if inherited::is_qualified_by_base(self.class?, node, self.source) => {
                self.inherited_member(node, name)
            }
            (Kind::Name, _) => None,
            // The members of a local anonymous union are the variables that the program sees.
            (_, Some(&object)) if object.kind() == Kind::Name && object.range() == node.range() => {
                let storage = Variable::declared_by(object.referenced()?, self.source)?.storage;
                Some(Variable { storage, ..declared? })
            }
            (_, Some(&object)) if !is_this(object) => None,
            _ => match declaration {
                Some(function) if function.kind() == Kind::Function => this.filter(|_| !function.is_static_method()),
                Some(_) => declared,
                None => self.inherited_member(node, name),
            },
        }
    }

    /// The same for a member of `*this` that Clang has not resolved.
    fn inherited_member(&mut self, node: Cursor<'u>, name: &str) -> Option<Variable<'u>> {
        let class = self.class?;
        let (key, declaration) = ((class.entity(), name.to_owned()), inherited::declaration(class, name));
        let is_called = self.source.token_after(node.range().end).is_some_and(|next| next.text == "(");
        match declaration.map(Cursor::kind) {
            Some(Kind::Variable | Kind::Enumerator) => return None,
            Some(Kind::Function) if declaration.is_some_and(Cursor::is_static_method) => return None,
            Some(Kind::Function) => return Some(Variable::this(class)),
            None if is_called && !self.inherited.contains_key(&key) => return Some(Variable::this(class)),
            _ => {}
        }
        // A specialisation may give the member any other type, so that stays unknown.
        let unused = Variable::THIS - 1 - self.inherited.len();
        Some(Variable {
            id: *self.inherited.entry(key).or_insert(unused),
            name: name.to_owned(),
            declaration: declaration.unwrap_or(node),
            is_reference: declaration.is_some_and(|field| field.ty().is_reference()),
            ..Variable::new(node, Storage::Member)
        })
    }
}
